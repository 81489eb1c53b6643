"""Confidence intervals and p-values for micro F1, with the document as the resampling unit.

Documents with equal counts are exchangeable, so a resample draws only the frequency of each distinct tuple
of counts. The result is invariant to document order, and the cost depends only on the number of such tuples.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from docevent.scoring.results import Counts, Interval

CountsHistogram = Counter[tuple[Counts, ...]]
"""Maps a tuple with one `Counts` per system to the number of documents that have those counts."""

_F1Terms = NDArray[np.int64]
"""The numerator and the denominator of F1, shape [..., system_count, 2]."""

_TIE_TOLERANCE = 1e-12


def compute_f1_interval(
    histogram: CountsHistogram, system_index: int, resamples: int, seed: int
) -> Interval | None:
    marginal: CountsHistogram = Counter()
    for system_counts, frequency in histogram.items():
        marginal[system_counts[system_index],] += frequency
    return _bootstrap_interval(marginal, lambda totals: _compute_f1(totals)[..., 0], resamples, seed)


def compute_difference_interval(histogram: CountsHistogram, resamples: int, seed: int) -> Interval | None:
    return _bootstrap_interval(histogram, _compute_f1_difference, resamples, seed)


def compute_p_value(histogram: CountsHistogram, resamples: int, seed: int) -> float | None:
    """Return the two-sided p-value of a permutation test that swaps the two systems in random documents."""
    if not resamples or not histogram:
        return None
    terms, frequencies = _convert_to_arrays(histogram)
    totals, swap_deltas = np.tensordot(frequencies, terms, 1), terms[:, ::-1] - terms
    rng = np.random.default_rng(seed)
    permuted_totals = np.stack(
        [totals + np.tensordot(rng.binomial(frequencies, 0.5), swap_deltas, 1) for _ in range(resamples)]
    )
    observed_difference = np.abs(_compute_f1_difference(totals))
    is_as_extreme = np.abs(_compute_f1_difference(permuted_totals)) >= observed_difference - _TIE_TOLERANCE
    # The observed assignment is one of the permutations, so the p-value is never 0.
    return (int(is_as_extreme.sum()) + 1) / (resamples + 1)


def _bootstrap_interval(
    histogram: CountsHistogram,
    compute_statistic: Callable[[_F1Terms], NDArray[np.float64]],
    resamples: int,
    seed: int,
) -> Interval | None:
    document_count = histogram.total()
    if not resamples or document_count < 2:
        return None
    terms, frequencies = _convert_to_arrays(histogram)
    probabilities, rng = frequencies / document_count, np.random.default_rng(seed)
    totals = np.stack(
        [np.tensordot(rng.multinomial(document_count, probabilities), terms, 1) for _ in range(resamples)]
    )
    totals = totals[totals.any(axis=(1, 2))]  # F1 is undefined for a resample without events.
    if not len(totals):
        return None
    lower_bound, upper_bound = np.quantile(compute_statistic(totals), [0.025, 0.975])
    return float(lower_bound), float(upper_bound)


def _convert_to_arrays(histogram: CountsHistogram) -> tuple[_F1Terms, NDArray[np.int64]]:
    """Return the F1 terms and the frequency of each histogram entry, in sorted order."""
    rows = sorted(
        ([(2 * counts.correct, counts.gold + counts.predicted) for counts in system_counts], frequency)
        for system_counts, frequency in histogram.items()
    )
    return np.array([terms for terms, _ in rows]), np.array([frequency for _, frequency in rows])


def _compute_f1(totals: _F1Terms) -> NDArray[np.float64]:
    return np.asarray(totals[..., 0] / np.maximum(totals[..., 1], 1))


def _compute_f1_difference(totals: _F1Terms) -> NDArray[np.float64]:
    f1 = _compute_f1(totals)
    return f1[..., 0] - f1[..., 1]
