"""The document type shared by the readers, the detector and the scorer."""

import datetime
import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

from docevent.column_names import find_date_key
from docevent.dataclass_fields import get_field_values, set_field_values
from docevent.errors import InputError
from docevent.event import Argument, Mention, Task, is_argument_value, merge_record
from docevent.event import Event as Event
from docevent.syntax import SYNTAX_CLASSES, Dependency, EntityMention, parse_syntax_field

SURROGATE = re.compile("[\ud800-\udfff]")
NATIVE_KEYS = ("text", "id", "events", "sentences", "entities")
"""The keys of a native record that are not metadata."""
PARTIAL_TRIGGERS_KEY = "partial_triggers"
"""A metadata key. True means that only some triggers are annotated, so they can't be trained or scored."""

Span = tuple[int, int]
"""A half-open range of code point offsets into a text."""


@dataclass(frozen=True, slots=True)
class Document:
    """A text and its annotations, validated on construction.

    `events` is None for an unlabelled text and empty for a text without events. `entities` holds coreference
    clusters. `meta` holds user metadata. `source` (a file, or `file:line`) is used only in messages.
    `dependencies` and `entity_mentions` are the inputs of the syntactic recipes.
    """

    text: str
    id: str | int | None = None
    events: Sequence[Event] | None = None
    sentences: Sequence[Span] | None = None
    entities: Sequence[Sequence[Span]] | None = None
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    source: str | None = field(default=None, compare=False, repr=False)
    dependencies: Sequence[Dependency] | None = field(default=None, kw_only=True, repr=False)
    entity_mentions: Sequence[EntityMention] | None = field(default=None, kw_only=True, repr=False)

    __getstate__ = get_field_values
    __setstate__ = set_field_values

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise self._create_error(f"'text' must be a string, but is {reprlib.repr(self.text)}.")
        if self.id is not None and type(self.id) not in (str, int):
            raise self._create_error(f"'id' must be a string or an integer, but is {reprlib.repr(self.id)}.")
        if self.events is not None:
            events = [self._validate_event(event) for event in self._validate_list(self.events, "'events'")]
            object.__setattr__(self, "events", events)
        if self.sentences is not None:
            object.__setattr__(self, "sentences", self._validate_sentences(self.sentences))
        if self.entities is not None:
            object.__setattr__(self, "entities", self._validate_entities(self.entities))
        for key, element_class in SYNTAX_CLASSES.items():
            if (value := getattr(self, key)) is not None:
                if (elements := parse_syntax_field(key, value, len(self.text))) is None:
                    raise self._create_error(
                        f"'{key}' must list ({', '.join(element_class._fields)}) in the text, but is "
                        f"{reprlib.repr(value)}. Tokens are in text order, and a head is a token's index."
                    )
                object.__setattr__(self, key, elements)

    @classmethod
    def from_dict(cls, record: Any, source: str | None = None) -> Self:
        """Create a document from a record in the native format."""
        if not isinstance(record, dict) or "text" not in record:
            raise InputError(f"expected an object with a 'text' key, but got {reprlib.repr(record)}.", source)
        meta = dict(record)
        fields = {key: meta.pop(key, None) for key in NATIVE_KEYS}
        if isinstance(fields["events"], list):
            try:
                fields["events"] = [Event.from_dict(event) for event in fields["events"]]
            except InputError as error:
                raise InputError(error.message, source) from None
        for key in SYNTAX_CLASSES:  # a value of another shape stays metadata
            # An empty list can state that a text has no mentions, but it is no tree.
            if isinstance(fields["text"], str) and key in meta and (meta[key] or key != "dependencies"):
                fields[key] = parse_syntax_field(key, meta[key], len(fields["text"]))
                if fields[key] is not None:
                    del meta[key]
        return cls(**fields, meta=meta, source=source)

    def to_dict(self) -> dict[str, Any]:
        """Return the document as a record in the native format."""
        record: dict[str, Any] = {} if self.id is None else {"id": self.id}
        record["text"] = self.text
        if self.events is not None:
            record["events"] = [event.to_dict() for event in self.events]
        if self.sentences is not None:
            record["sentences"] = [list(span) for span in self.sentences]
        if self.entities is not None:
            record["entities"] = [[list(span) for span in cluster] for cluster in self.entities]
        for key in SYNTAX_CLASSES:
            if (elements := getattr(self, key)) is not None:
                record[key] = [element._asdict() for element in elements]
        return merge_record(record, {}, self.meta)

    def to_viewer_dict(self, sentences: Sequence[Span] | None = None) -> dict[str, Any]:
        """Return the input of `docevent.rendering`. Of the document's metadata, it has only `date`.

        Unlike `to_dict`, this keeps event metadata nested, so that it is never read as a missing score.
        """
        events = None if self.events is None else list(map(_create_viewer_event, self.events))
        record = {"id": self.source if self.id is None else self.id, "text": self.text, "events": events}
        date = self.meta.get(find_date_key(self.meta))
        date_text = str(date) if isinstance(date, str | int | datetime.date) else None
        return merge_record(record, {"date": date_text or None, "sentences": sentences}, {})

    @property
    def location(self) -> str | None:
        """The source or id that identifies this document in messages."""
        return self.source or (None if self.id is None else f"document {self.id}")

    @property
    def has_partial_triggers(self) -> bool:
        return self.meta.get(PARTIAL_TRIGGERS_KEY) is True

    @property
    def annotated_tasks(self) -> set[Task]:
        """The tasks for which this document has labels."""
        events = self.events or ()
        has_labels: dict[Task, bool] = {
            "triggers": self.events is not None and not self.has_partial_triggers,
            "arguments": any(event.arguments is not None for event in events),
            "realis": any(event.realis is not None for event in events),
            "coreference": any(event.cluster_id is not None for event in events),
        }
        return {task for task, is_annotated in has_labels.items() if is_annotated}

    def _repr_html_(self) -> str:
        """Return the HTML that Jupyter displays."""
        from docevent.rendering import render_notebook_frame

        return render_notebook_frame(self.to_viewer_dict())

    def _create_error(self, message: str) -> InputError:
        return InputError(message, self.location)

    def _validate_list(self, value: Any, name: str) -> Sequence[Any]:
        if not isinstance(value, list | tuple):
            raise self._create_error(f"{name} must be a list, but is {reprlib.repr(value)}.")
        return value

    def _validate_span(self, span: Any, name: str) -> Span:
        if (
            not isinstance(span, list | tuple)
            or len(span) != 2
            or any(type(offset) is not int for offset in span)
        ):
            raise self._create_error(
                f"{name} {reprlib.repr(span)} must have a start and an end, both integers."
            )
        start, end = span
        if not 0 <= start < end <= len(self.text):
            cause = "is empty or reversed" if start >= end else "lies outside the text"
            raise self._create_error(
                f"{name} [{start}, {end}) {cause}. Offsets count code points, with "
                f"0 <= start < end <= {len(self.text)}, the length of this text."
            )
        return start, end

    def _validate_event(self, event: object) -> Event:
        """Return `event` with its `text` filled in."""
        if not isinstance(event, Event):
            raise self._create_error(
                f"'events' must contain Event objects, but contains {reprlib.repr(event)}."
            )
        event = self._validate_annotation(event, "event")
        self._validate_label(event.type, "type", "event", event)
        if event.realis is not None:
            self._validate_label(event.realis, "realis", "event", event)
        if event.cluster_id is not None and type(event.cluster_id) not in (int, str):
            raise self._create_error(
                f"the 'cluster_id' of event [{event.start}, {event.end}) must be an integer or a string, "
                f"but is {reprlib.repr(event.cluster_id)}."
            )
        if event.arguments is not None:
            arguments = self._validate_annotations(event.arguments, Argument, "argument")
            for argument in arguments:
                self._validate_label(argument.role, "role", "argument", argument)
                if argument.value is not None and not is_argument_value(argument.value):
                    raise self._create_error(
                        f"the 'value' of argument [{argument.start}, {argument.end}) must be a string or a "
                        f"finite number, but is {reprlib.repr(argument.value)}."
                    )
            event = replace(event, arguments=arguments)
        if event.mentions is not None:
            event = replace(event, mentions=self._validate_annotations(event.mentions, Mention, "mention"))
        return event

    def _validate_annotations[Annotation: (Argument, Mention)](
        self, values: Any, expected_class: type[Annotation], name: str
    ) -> list[Annotation]:
        for value in self._validate_list(values, f"'{name}s'"):
            if not isinstance(value, expected_class):
                raise self._create_error(
                    f"'{name}s' must contain {expected_class.__name__} objects, but contains "
                    f"{reprlib.repr(value)}."
                )
        return [self._validate_annotation(value, name) for value in values]

    def _validate_annotation[Annotation: (Event, Argument, Mention)](
        self, annotation: Annotation, name: str
    ) -> Annotation:
        """Validate the offsets, text and score, and return `annotation` with its `text` filled in."""
        start, end = self._validate_span((annotation.start, annotation.end), name)
        score = getattr(annotation, "score", None)
        if score is not None and not (isinstance(score, int | float) and abs(score) < 1e308):
            raise self._create_error(
                f"the 'score' of {name} [{start}, {end}) must be a finite number, but is {score!r}."
            )
        span_text = self.text[start:end]
        if not annotation.text:
            return replace(annotation, text=span_text)
        if annotation.text != span_text:
            raise self._create_error(
                f"{name} [{start}, {end}) has the 'text' {reprlib.repr(annotation.text)}, but the text at "
                f"those offsets is {reprlib.repr(span_text)}. Offsets count code points, including line "
                "endings, and the end is exclusive."
            )
        return annotation

    def _validate_label(self, label: Any, key: str, name: str, annotation: Event | Argument) -> None:
        if not isinstance(label, str) or not label.strip() or SURROGATE.search(label):
            raise self._create_error(
                f"the '{key}' of {name} [{annotation.start}, {annotation.end}) must be a non-blank string of "
                f"valid Unicode, but is {label!r}."
            )

    def _validate_sentences(self, sentences: Any) -> list[Span]:
        spans = [
            self._validate_span(span, "sentence") for span in self._validate_list(sentences, "'sentences'")
        ]
        for previous, current in pairwise(spans):
            if current[0] < previous[1]:
                raise self._create_error(
                    f"sentence {list(current)} starts before the end of {list(previous)}. "
                    "List sentences in order and without overlap, or omit 'sentences'."
                )
        return spans

    def _validate_entities(self, entities: Any) -> list[list[Span]]:
        return [
            [self._validate_span(span, "entity mention") for span in self._validate_list(entity, "an entity")]
            for entity in self._validate_list(entities, "'entities'")
        ]


def _create_viewer_event(event: Event) -> dict[str, Any]:
    record = {"start": event.start, "end": event.end, "type": event.type, "score": event.score}
    details = {
        "realis": event.realis,
        "cluster_id": None if event.cluster_id is None else str(event.cluster_id),
        "arguments": None if event.arguments is None else list(map(_create_viewer_argument, event.arguments)),
        "mentions": [{"start": span.start, "end": span.end} for span in event.mentions or ()] or None,
    }
    return merge_record(record, details, {"meta": event.meta})


def _create_viewer_argument(argument: Argument) -> dict[str, Any]:
    record = {"start": argument.start, "end": argument.end, "role": argument.role}
    return merge_record(record, {"score": argument.score, "value": argument.value}, {})


def deduplicate_events(events: Iterable[Event]) -> list[Event]:
    """Return the first event of each span and type, in input order."""
    first_events: dict[tuple[int, int, str], Event] = {}
    for event in events:
        first_events.setdefault((event.start, event.end, event.type), event)
    return list(first_events.values())


def get_distinct_events(document: Document) -> list[Event]:
    """Return the last event of each span and type, sorted by start offset and then longest first."""
    events = deduplicate_events(reversed(document.events or ()))
    return sorted(events, key=lambda event: (event.start, -event.end, event.type))
