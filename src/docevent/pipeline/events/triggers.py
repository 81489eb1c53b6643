"""Locates triggers in a tokenized document, and pools their vectors. Training and detection share this."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from docevent.event import Event
from docevent.pipeline.inputs import EncoderInput, find_segment
from docevent.pipeline.tokenization import TokenizedDocument
from docevent.segmentation import find_overlapping

UNKNOWN_TYPE_ID = 0


class Trigger(NamedTuple):
    event: Event
    type_id: int
    """1 plus the type's index among the model's types, or `UNKNOWN_TYPE_ID`."""
    segment: int
    words: range
    """Word indices in the document, all within `segment`."""


def covers_word(tokenized: TokenizedDocument, event: Event) -> bool:
    words = find_overlapping(tokenized.word_offsets, event.start, event.end)
    return bool(words.start < words.stop)


def locate_triggers(
    tokenized: TokenizedDocument, events: Iterable[Event], types: Sequence[str]
) -> list[Trigger]:
    """Each of `events` must cover a word."""
    triggers = []
    for event in events:
        words = find_overlapping(tokenized.word_offsets, event.start, event.end)
        segment = find_segment(tokenized, words.start)
        end = min(words.stop, tokenized.segments[segment].words.stop)
        type_id = 1 + types.index(event.type) if event.type in types else UNKNOWN_TYPE_ID
        triggers.append(Trigger(event, type_id, segment, range(words.start, end)))
    return triggers


def split_by_segment(
    tokenized: TokenizedDocument, encoder_input: EncoderInput, vectors: Any
) -> dict[int, Any]:
    """Return the word vectors of each target segment, given the input's NumPy or torch encoder output."""
    offset = 1 - tokenized.segments[encoder_input.target.start].words.start
    return {
        index: vectors[
            offset + tokenized.segments[index].words.start : offset + tokenized.segments[index].words.stop
        ]
        for index in encoder_input.target
    }


def pool_trigger(
    tokenized: TokenizedDocument, trigger: Trigger, vectors: Mapping[int, Any]
) -> tuple[Any, Any]:
    """Return the mean vector of the trigger's words, and that of its segment's words."""
    words, first_word = vectors[trigger.segment], tokenized.segments[trigger.segment].words.start
    return words[trigger.words.start - first_word : trigger.words.stop - first_word].mean(0), words.mean(0)
