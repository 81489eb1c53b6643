"""The sentence filter: a small network that skips the segments that are unlikely to contain a trigger."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from docevent.pipeline.arrays import FloatArray, IntArray
from docevent.pipeline.runtime import Runtime
from docevent.pipeline.tokenization import TokenizedDocument

FILTER_STAGE = "screen"
CONVOLUTION_RADIUS = 2
_SPECIAL_TOKEN_COUNT = 2
_PADDING: IntArray = np.zeros(CONVOLUTION_RADIUS, np.int64)


def pack_segments(segment_token_ids: Sequence[IntArray]) -> dict[str, IntArray]:
    """Return the filter stage's inputs by name.

    `ids` concatenates the segments, each padded on both sides so that the convolution doesn't cross segments.
    A row of `grid` lists one segment's indices in `ids`, padded by repeating the last.
    """
    lengths = np.array([len(token_ids) for token_ids in segment_token_ids]) + 2 * CONVOLUTION_RADIUS
    ends = lengths.cumsum()[:, None]
    positions = np.arange(CONVOLUTION_RADIUS, lengths.max() - CONVOLUTION_RADIUS)
    return {
        "ids": np.concatenate([part for ids in segment_token_ids for part in (_PADDING, ids, _PADDING)]),
        "sentence_of": np.arange(len(lengths)).repeat(lengths),
        "grid": np.minimum(ends - lengths[:, None] + positions, ends - CONVOLUTION_RADIUS - 1),
    }


@dataclass(frozen=True)
class SentenceFilter:
    runtime: Runtime
    min_logit: float
    reference_length: int = 1
    """Shorter segments need a proportionally lower probability to be kept, since skipping them saves less."""

    def compute_logits(self, segment_token_ids: Sequence[IntArray]) -> FloatArray:
        """Return each segment's maximum token logit."""
        return self.runtime.run_stage(FILTER_STAGE, **pack_segments(segment_token_ids))[1]

    def compute_adjusted_logits(self, segment_token_ids: Sequence[IntArray]) -> FloatArray:
        """Return `compute_logits`, raised for the segments under `reference_length` tokens."""
        lengths = (
            np.array([len(token_ids) for token_ids in segment_token_ids], np.float32) + _SPECIAL_TOKEN_COUNT
        )
        adjustments: FloatArray = np.log(np.maximum(1, self.reference_length / lengths))
        return self.compute_logits(segment_token_ids) + adjustments

    def filter_targets(self, tokenized: TokenizedDocument, targets: Sequence[range]) -> list[range]:
        """Return those of a window's consecutive `targets` in which a segment reaches `min_logit`."""
        start = targets[0].start
        segments = tokenized.segments[start : targets[-1].stop]
        logits = self.compute_adjusted_logits(
            [tokenized.get_token_ids(segment.tokens) for segment in segments]
        )
        is_kept = (logits >= self.min_logit).tolist()
        return [target for target in targets if any(is_kept[target.start - start : target.stop - start])]
