"""The record types of detection output. The OpenAPI and Arrow schemas are derived from these classes."""

from typing import NotRequired, TypedDict


class SpanRecord(TypedDict):
    start: int
    end: int
    text: str


class WeightedSpanRecord(SpanRecord):
    weight: float


class TypeScoreRecord(TypedDict):
    type: str
    score: float


class NearestExampleRecord(TypedDict):
    text: str
    similarity: float


class ArgumentRecord(SpanRecord):
    role: str
    score: NotRequired[float]
    value: NotRequired[str | int | float]


class EventDetailsRecord(TypedDict, total=False):
    """The keys that an event has if the model performs the task. `mentions` requires `merge=True`."""

    realis: str
    cluster_id: int | str
    arguments: list[ArgumentRecord]
    mentions: list[SpanRecord]


class EventRecord(SpanRecord):
    """`Event.to_dict()` of a detected event. `score` is absent only for a kept trigger that had none."""

    type: str
    score: NotRequired[float]


class ExplanationRecord(TypedDict, total=False):
    """The keys that `explain=True` adds to an event. Lists are in descending order of weight or score."""

    context: list[SpanRecord]
    attended_words: list[WeightedSpanRecord]
    attended_sentences: list[WeightedSpanRecord]
    other_types: list[TypeScoreRecord]
    nearest_example: NearestExampleRecord
