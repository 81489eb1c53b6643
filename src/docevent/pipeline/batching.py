"""Groups encoder inputs into padded batches, and lays out word vectors for a mixer and a head."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from docevent.pipeline.arrays import IntArray
from docevent.pipeline.inputs import EncoderInput


class WordLayout[Array](NamedTuple):
    """Maps concatenated word vectors to a padded grid with one row for each encoder input.

    The field names are the input names of exported graphs.
    """

    sentence_of: Array
    """[word_count] Each word's row among the sentence vectors."""
    grid: Array
    """[sentence_count, max_word_count] The word indices of each sentence, padded with -1."""
    places: Array
    """[word_count] Each word's index in the flattened grid."""


def build_word_layout(word_counts: Sequence[int], first_row: int = 0) -> WordLayout[IntArray]:
    """`first_row` is the index of the first sentence's vector among the window's sentence vectors."""
    mask = np.arange(max(word_counts)) < np.array(word_counts)[:, None]
    flat_indices = np.flatnonzero(mask)
    grid = np.full(mask.shape, -1)
    grid[mask] = np.arange(len(flat_indices))
    return WordLayout(first_row + flat_indices // mask.shape[1], grid, flat_indices)


def group_by_length(lengths: Sequence[int], max_tokens: int, max_padding_ratio: float) -> Iterator[list[int]]:
    """Yield batches of indices, longest first, each with at most `max_tokens` tokens after padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        max_length = lengths[batch[0]] if batch else 0
        if batch and (
            max_length * (len(batch) + 1) > max_tokens
            or lengths[index] < max_length * (1 - max_padding_ratio)
        ):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def collate_inputs(inputs: Sequence[EncoderInput]) -> dict[str, IntArray]:
    """Return the arrays of an encoder stage by input name. `mask` is present only if there is padding."""
    lengths = np.array([len(encoder_input.token_ids) for encoder_input in inputs])
    max_span_count = max(len(encoder_input.pooling_spans) for encoder_input in inputs)
    token_ids = np.zeros((len(inputs), lengths.max()), dtype=np.int64)
    spans = np.zeros((len(inputs), max_span_count, 3), dtype=np.int64)
    for row, encoder_input in enumerate(inputs):
        token_ids[row, : len(encoder_input.token_ids)] = encoder_input.token_ids
        spans[row, : len(encoder_input.pooling_spans)] = encoder_input.pooling_spans
    arrays: dict[str, IntArray] = {"ids": token_ids, "spans": spans}
    if lengths.min() < lengths.max():
        arrays["mask"] = (np.arange(token_ids.shape[1]) < lengths[:, None]).astype(np.int64)
    return arrays
