"""Infers from all of an export's annotations which labels are event types, and what its relations mean."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from docevent.errors import InputError
from docevent.event import Task
from docevent.formats.annotation.graph import ARGUMENT_LABEL, Links, Relation, is_coreference_label
from docevent.formats.offsets import RawSpan

_ENTITY_LABEL = re.compile(
    r"arg(ument)?|entity|participant|per(son)?|org(ani[sz]ation)?|gpe|loc(ation)?|place|fac(ility)?|norp"
    r"|veh(icle)?|wea(pon)?|date|time(x\d?)?|money|value|quantity|cardinal|product|misc",
    re.IGNORECASE,
)
_EVENT_RELATION = re.compile(
    r"causes|caus(ed.?by|al\w*)|leads?.?to|results?.?in|before|after|precedes|follows|overlaps?|simultaneous"
    r"|during|contains|precondition|sub.?event(.?of)?",
    re.IGNORECASE,
)
_REALIS_ATTRIBUTE = re.compile(r"realis|factual|modality", re.IGNORECASE)
_REALIS_VALUES = {"actual", "negated", "hypothetical", "generic"}
_MIN_REVERSAL_EVIDENCE = 3


class LabelledSpan(NamedTuple):
    """A span as a tool stores it. `is_argument` is true if the tool's layout shows that it is no trigger."""

    raw_span: RawSpan
    label: str
    score: float | None = None
    id: Hashable = None
    attributes: Mapping[str, str] = {}
    is_argument: bool = False


@dataclass(frozen=True)
class LabelSchema:
    argument_labels: frozenset[str]
    realis_attributes: frozenset[str]
    tasks: frozenset[Task]
    """The tasks for which some document of the export has a relation."""

    def is_trigger(self, span: LabelledSpan) -> bool:
        return not span.is_argument and span.label not in self.argument_labels

    def classify_relations(
        self, spans: Sequence[LabelledSpan], relations: Iterable[Relation]
    ) -> tuple[Links, int]:
        """Return the links, oriented from trigger to argument, and the number of other relations."""
        labels = {span.id: span.label for span in spans if span.id is not None}
        trigger_ids = {span.id for span in spans if self.is_trigger(span)} - {None}
        links, other_count = Links([], []), 0
        for source_id, target_id, label, score in relations:
            if source_id not in trigger_ids:
                source_id, target_id = target_id, source_id
            if source_id not in trigger_ids or target_id not in labels:
                other_count += 1
            elif target_id not in trigger_ids and (
                labels[target_id] == ARGUMENT_LABEL or not is_coreference_label(label)
            ):
                # An unlabelled relation takes the role from the argument's label.
                span_label = None if labels[target_id] == ARGUMENT_LABEL else labels[target_id]
                links.arguments.append(Relation(source_id, target_id, label or span_label, score))
            elif is_coreference_label(label) and target_id in trigger_ids:
                links.coreference.append(Relation(source_id, target_id, label))
            elif label and _is_role(label):
                links.arguments.append(Relation(source_id, target_id, label, score))
            else:
                other_count += 1
        return links, other_count


def _is_role(label: Any) -> bool:
    return not (is_coreference_label(label) or _EVENT_RELATION.fullmatch(str(label)))


class LabelStatistics:
    """Collects the evidence for a `LabelSchema`, in memory that depends only on the number of labels."""

    def __init__(self) -> None:
        self._labels: set[str] = set()
        self._labels_by_attribute: dict[str, set[str]] = {}
        self._realis_attributes: set[str] = set()
        self._role_triples: set[tuple[str, str, str]] = set()
        """The source label, the target label and the label of each argument relation."""
        self._coreferent_labels: set[tuple[str, str]] = set()
        self._hub_counts: Counter[str] = Counter()
        """The number of spans that are the source, and the target, of relations with different roles."""

    def add_document(self, spans: Sequence[LabelledSpan], relations: Iterable[Relation]) -> None:
        labels_by_id: dict[Hashable, list[str]] = {}
        for span in spans:
            self._labels.add(span.label)
            labels_by_id.setdefault(span.id, []).append(ARGUMENT_LABEL if span.is_argument else span.label)
            for name, value in span.attributes.items():
                self._labels_by_attribute.setdefault(name, set()).add(span.label)
                if _REALIS_ATTRIBUTE.search(name) or value.casefold() in _REALIS_VALUES:
                    self._realis_attributes.add(name)
        labels_by_id.pop(None, None)
        roles_by_endpoint: dict[tuple[str, Hashable], set[str]] = {}
        for source_id, target_id, label, _ in relations:
            role = str(label or "")
            for source_label in labels_by_id.get(source_id, ()):
                for target_label in labels_by_id.get(target_id, ()):
                    if _is_role(role) or target_label == ARGUMENT_LABEL:
                        self._role_triples.add((source_label, target_label, role))
                        roles_by_endpoint.setdefault(("source", source_id), set()).add(role)
                        roles_by_endpoint.setdefault(("target", target_id), set()).add(role)
                    elif is_coreference_label(role):
                        self._coreferent_labels.add((source_label, target_label))
        self._hub_counts.update(end for (end, _), roles in roles_by_endpoint.items() if len(roles) > 1)

    def infer_schema(self, selected_labels: frozenset[str] | None) -> LabelSchema:
        """A label that only receives argument relations is no event type. `selected_labels` always are."""
        event_labels = set(selected_labels or ()).union(
            *(self._labels_by_attribute[name] for name in self._realis_attributes)
        )
        entity_labels = self._find_entity_labels() - event_labels | {ARGUMENT_LABEL}
        governing_labels = {source for source, target, _ in self._role_triples if target not in event_labels}
        governed_labels = {target for source, target, _ in self._role_triples if source not in entity_labels}
        sources, targets, is_direction_known = set(), set(), bool(event_labels)
        for source, target, role in self._role_triples:
            if source in entity_labels and target in governed_labels:  # a relation between entities
                continue
            is_direction_known |= (source in entity_labels) != (target in entity_labels)
            if source in entity_labels or (
                target in event_labels and source not in event_labels and source not in governing_labels
            ):
                source, target = target, source
            sources.add(source)
            if role.casefold() != "cause":  # which also links two events
                targets.add(target)
        if not is_direction_known:
            self._check_direction(sources - targets, targets - sources)
        argument_labels = frozenset(targets - sources - event_labels | entity_labels)
        has_relations: dict[Task, bool] = {
            "arguments": bool(sources - argument_labels),
            "coreference": any(map(argument_labels.isdisjoint, self._coreferent_labels)),
        }
        tasks = frozenset(task for task, is_annotated in has_relations.items() if is_annotated)
        return LabelSchema(argument_labels, frozenset(self._realis_attributes), tasks)

    def _find_entity_labels(self) -> set[str]:
        """Return the labels named like an entity type or like their role, if some relation has a role."""
        if ARGUMENT_LABEL in self._labels or not self._role_triples:
            return set()
        role_labels = {role for source, target, role in self._role_triples if role in (source, target)}
        return role_labels | set(filter(_ENTITY_LABEL.fullmatch, self._labels))

    def _check_direction(self, source_labels: set[str], target_labels: set[str]) -> None:
        """An event has several roles far more often than a span fills several."""
        target_count = self._hub_counts["target"]
        if target_labels and target_count >= max(_MIN_REVERSAL_EVIDENCE, 2 * self._hub_counts["source"] + 1):
            raise InputError(
                "its relations seem to point from arguments to triggers, so the event types are either "
                f"{', '.join(sorted(target_labels))} or {', '.join(sorted(source_labels))}. "
                "List them under 'events' in `labels`."
            )
