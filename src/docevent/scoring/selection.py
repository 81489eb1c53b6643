"""Applies `only`, `realis` and `merge` to both the gold and the predictions."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from docevent.document import Document
from docevent.errors import InputError, SettingError, suggest_name
from docevent.event import Event, split_names
from docevent.models.options import TypeFilter, matches_type_filter, select_types
from docevent.pipeline.detector import Detector
from docevent.pipeline.events.output import merge_events
from docevent.scoring.alignment import expand_mentions

logger = logging.getLogger("docevent")


@dataclass(frozen=True)
class EventSelection:
    only: TypeFilter | None
    realis: str | Sequence[str] | None
    merge: bool

    def select_gold(self, gold: Iterable[Document], detectors: Sequence[Detector]) -> Iterable[Document]:
        """A name in a filter must occur in the gold or in one of `detectors`."""
        if self.only is not None or self.realis is not None:
            gold = self._filter_events(self._validate_filters(gold, detectors))
        return _map_events(gold, _pool_cluster_arguments) if self.merge else gold

    def select_predicted(self, predicted: Iterable[Document]) -> Iterable[Document]:
        if self.only is not None or self.realis is not None:
            predicted = self._filter_events(predicted)
        return _map_events(predicted, merge_events) if self.merge else _warn_if_merged(predicted)

    def _filter_events(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            events = [event for event in document.events or () if self._is_selected(event, document)]
            yield replace(document, events=None if document.events is None else events)

    def _is_selected(self, event: Event, document: Document) -> bool:
        if self.only is not None and not matches_type_filter(event.type, self.only):
            return False
        if self.realis is None:
            return True
        if event.realis is None:
            raise InputError(
                f"event [{event.start}, {event.end}) has no realis label, so it can't be filtered. "
                "Omit `realis`, or label every gold and predicted event.",
                document.location,
            )
        return event.realis.casefold() in map(str.casefold, split_names(self.realis, [event.realis]))

    def _validate_filters(
        self, gold: Iterable[Document], detectors: Sequence[Detector]
    ) -> Iterator[Document]:
        """Yield `gold`, then raise SettingError for a name that matches no type or label."""
        types = {name: None for detector in detectors for name in detector.types}
        labels = {label: None for detector in detectors for label in detector.realis_labels}
        for document in gold:
            types |= dict.fromkeys(event.type for event in document.events or ())
            labels |= dict.fromkeys(event.realis for event in document.events or () if event.realis)
            yield document
        if self.only is not None:
            select_types(self.only, types)
        for name in [] if self.realis is None else split_names(self.realis, list(labels)):
            if name.casefold() not in map(str.casefold, labels):
                raise SettingError(f"there is no realis label '{name}'. {suggest_name(name, list(labels))}")


def _map_events(
    documents: Iterable[Document], transform: Callable[[Sequence[Event]], list[Event]]
) -> Iterator[Document]:
    for document in map(expand_mentions, documents):
        yield replace(document, events=document.events and transform(document.events))


def _pool_cluster_arguments(events: Sequence[Event]) -> list[Event]:
    """Assign each mention the arguments of its whole cluster, and keep its type and realis."""
    arguments_by_cluster = {event.cluster_id: event.arguments for event in merge_events(events)}
    return [
        event
        if event.cluster_id is None
        else replace(event, arguments=arguments_by_cluster[event.cluster_id])
        for event in events
    ]


def _warn_if_merged(predicted: Iterable[Document]) -> Iterator[Document]:
    has_warned = False
    for document in predicted:
        if not has_warned and any(event.mentions and event.arguments for event in document.events or ()):
            has_warned = True
            logger.warning(
                "The predictions are merged, so each mention has the arguments of its whole cluster. "
                "Use `merge=True` to pool the gold arguments too."
            )
        yield document
