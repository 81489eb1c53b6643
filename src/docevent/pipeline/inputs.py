"""Builds encoder inputs from a target and its context segments."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from docevent.pipeline.arrays import IntArray
from docevent.pipeline.tokenization import DocumentTokenizer, Segment, TokenizedDocument

_FIRST_TOKEN_SPAN: IntArray = np.array([[0, 1, 0]], dtype=np.int64)


@dataclass(frozen=True, slots=True, eq=False)
class EncoderInput:
    token_ids: IntArray
    """[token_count] Including special tokens."""
    pooling_spans: IntArray
    """[span_count, 3] As in `TokenizedDocument.word_tokens`: the first token, then each target word."""
    target: range
    """The indices of the segments whose words are tagged."""
    word_count: int
    """The number of target words. Any later pooling spans are context words."""
    context: Sequence[int] = ()
    """The indices of the other segments in the input, in document order."""


def find_segment(tokenized: TokenizedDocument, word_index: int) -> int:
    return bisect_right(tokenized.segments, word_index, key=lambda segment: segment.words.start) - 1


def get_context_capacity(tokenizer: DocumentTokenizer, tokenized: TokenizedDocument, target: int) -> int:
    """Return the number of context tokens that fit in an input with the segment `target`."""
    return tokenizer.available_length - len(tokenizer.suffix_ids) - len(tokenized.segments[target].tokens)


def build_input(
    tokenizer: DocumentTokenizer,
    tokenized: TokenizedDocument,
    target: range,
    context: Iterable[int] = (),
    pool_context: bool = False,
) -> EncoderInput:
    """Return `[CLS] left [SEP] target [SEP] right`, or `[CLS] target [SEP]` if `context` is empty."""
    target_segment, separator = tokenized.merge_segments(target), tokenizer.suffix_ids
    context = sorted(context)
    left = [tokenized.segments[index] for index in context if index < target.start]
    right = [tokenized.segments[index] for index in context[len(left) :]]
    parts: list[Segment | IntArray] = (
        [*left, separator, target_segment, separator, *right] if context else [target_segment, separator]
    )
    token_ids, pooling_spans = [tokenizer.prefix_ids], [_FIRST_TOKEN_SPAN]
    position = len(tokenizer.prefix_ids)
    for part in parts:
        if isinstance(part, Segment):
            if part is target_segment or pool_context:
                spans = tokenized.word_tokens[part.words.start : part.words.stop].copy()
                spans[:, :2] = np.minimum(spans[:, :2], part.tokens.stop) + (position - part.tokens.start)
                pooling_spans.insert(1 if part is target_segment else len(pooling_spans), spans)
            token_ids.append(tokenized.get_token_ids(part.tokens))
        else:
            token_ids.append(part)
        position += len(token_ids[-1])
    return EncoderInput(
        np.concatenate(token_ids), np.concatenate(pooling_spans), target, len(target_segment.words), context
    )


def build_segment_inputs(tokenizer: DocumentTokenizer, tokenized: TokenizedDocument) -> list[EncoderInput]:
    """Return one input without context for each segment."""
    return [build_input(tokenizer, tokenized, range(i, i + 1)) for i in range(len(tokenized.segments))]


def build_candidate_input(
    tokenizer: DocumentTokenizer, tokenized: TokenizedDocument, segment_indices: Sequence[int]
) -> EncoderInput:
    """Return `[CLS] segment [SEP]` or `[CLS] candidate [SEP] target [SEP]`, pooling only the first token.

    A candidate that is too long to be selected is truncated to the token budget.
    """
    parts, available_length = [], tokenizer.token_budget - len(tokenizer.prefix_ids)
    for index in reversed(segment_indices):
        tokens = tokenized.segments[index].tokens[: available_length - len(tokenizer.suffix_ids)]
        parts += [tokenizer.suffix_ids, tokenized.get_token_ids(tokens)]
        available_length -= len(tokens) + len(tokenizer.suffix_ids)
    token_ids = np.concatenate([tokenizer.prefix_ids, *reversed(parts)])
    return EncoderInput(token_ids, _FIRST_TOKEN_SPAN, range(0), 0)
