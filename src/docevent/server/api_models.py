"""The types from which the OpenAPI schemas are derived. Class names and docstrings appear in the schemas.

Only `DetectQuery` is used for validation. Documents are validated by `docevent.Document.from_dict`.
"""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict, Field, JsonValue, NonNegativeInt, with_config

from docevent.event import Task
from docevent.schema import EventDetailsRecord, EventRecord, ExplanationRecord

SKIPPED_DOCUMENTS_HEADER = "Docevent-Skipped-Documents"
SKIPPED_LANGUAGES_HEADER = "Docevent-Skipped-Languages"

type Span = Annotated[
    list[NonNegativeInt],
    Field(min_length=2, max_length=2, description="A half-open range of code point offsets into the text."),
]
_Sentences = Annotated[list[Span], Field(description="Sorted and non-overlapping.")]
_Entities = Annotated[list[list[Span]], Field(description="Coreference clusters.")]
_EXAMPLE: JsonValue = {"id": "a1", "text": "Two suspects were arrested after the attack."}


class DetectQuery(BaseModel, extra="forbid"):
    """The keyword arguments of `Detector.detect_many`. None selects the server's default."""

    explain: bool = Field(False, description="Add an explanation to each event.")
    keep_triggers: bool | None = Field(
        None, description="Annotate the documents' own events instead of detecting triggers."
    )
    realis: list[str] | None = Field(None, description="Keep only the events with these realis labels.")
    merge: bool | None = Field(None, description="Return one event for each coreference cluster.")


class InputEvent(TypedDict):
    """An event in a request. It is validated, and then replaced unless `keep_triggers` is true."""

    start: NonNegativeInt
    end: NonNegativeInt
    type: str
    text: NotRequired[str | None]
    score: NotRequired[float | None]


@with_config(ConfigDict(extra="allow", json_schema_extra={"examples": [_EXAMPLE]}))
class Document(TypedDict):
    """Additional keys are copied to the response. Every span satisfies 0 <= start < end <= len(text)."""

    text: str
    id: NotRequired[str | int | None]
    sentences: NotRequired[_Sentences | None]
    entities: NotRequired[_Entities | None]
    events: NotRequired[list[InputEvent] | None]


class Event(EventRecord, EventDetailsRecord, ExplanationRecord):
    """A detected event. The optional keys depend on the model's tasks and on the query parameters."""


@with_config(ConfigDict(extra="allow"))
class DetectedDocument(TypedDict):
    """The input document with its detected events."""

    text: str
    events: list[Event]
    id: NotRequired[str | int]
    sentences: NotRequired[_Sentences]
    entities: NotRequired[_Entities]


class EventType(TypedDict):
    name: str
    description: str | None


class Model(TypedDict):
    """`languages` has ISO 639 codes. Text in other languages is skipped, unless it is null."""

    name: str | None
    purpose: str | None
    languages: list[str] | None
    tasks: list[Task]
    types: list[EventType]
    roles: list[str]
    realis: list[str]


class Health(TypedDict):
    status: Literal["ok"]
    version: str


class Error(TypedDict):
    detail: str
