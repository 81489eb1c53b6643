import json
from itertools import product

import pytest
from helpers.scoring import create_corpora

from docevent.scoring import compare, score


def test_interval_matches_binomial_quantiles():
    # Recall R is Binomial(100, 1/2) / 100, with the 95% interval [0.4, 0.6], and F1 is 2R / (1 + R).
    gold, predicted = create_corpora(*[(1, 1), (1, 0)] * 50)
    scores = score(gold, predicted, resamples=4000)
    assert scores.interval == pytest.approx((0.8 / 1.4, 1.2 / 1.6), abs=0.011)
    assert scores == score(gold[::-1], predicted[::-1], resamples=4000)
    assert len({score(gold, predicted, resamples=20, seed=seed).interval for seed in range(3)}) == 3


def test_interval_resamples_documents_not_events():
    assert score(*create_corpora((20, 20), (20, 0))).interval == (0, 1)
    assert score(*create_corpora((20, 10), (20, 10))).interval == pytest.approx((2 / 3, 2 / 3))
    assert score(*create_corpora((1, 1), (0, 0), (0, 0))).interval == (1, 1)


def test_interval_is_none_for_one_document_or_zero_resamples():
    assert score(*create_corpora((2, 1))).interval is None
    assert score(*create_corpora((2, 1), (2, 2)), resamples=0).interval is None


def test_p_value_matches_enumeration():
    rows = [(5, 5, 1), (3, 2, 3), (4, 4, 2), (4, 4, 2), (2, 1, 1), (6, 3, 0), (0, 0, 2)]

    def compute_difference(swap_mask):
        permuted_rows = [
            (gold, second, first) if is_swapped else (gold, first, second)
            for (gold, first, second), is_swapped in zip(rows, swap_mask, strict=True)
        ]
        gold, *systems = create_corpora(*permuted_rows)
        first_f1, second_f1 = (score(gold, system, resamples=0).classification.f1 for system in systems)
        return first_f1 - second_f1

    differences = [compute_difference(mask) for mask in product([False, True], repeat=len(rows))]
    observed = differences[0]
    expected = sum(abs(difference) >= observed - 1e-9 for difference in differences) / len(differences)
    comparison = compare(*map(iter, create_corpora(*rows)), resamples=5000)
    assert comparison.difference == pytest.approx(38 / 43 - 18 / 35)
    assert comparison.p_value == pytest.approx(expected, abs=0.015)


def test_p_value_is_two_sided():
    # Of the 8 permutations of three documents, only the identity and the full swap are as extreme.
    comparison = compare(*create_corpora(*[(1, 1, 0)] * 3), resamples=5000)
    assert comparison.p_value == pytest.approx(2 / 8, abs=0.02)


def test_compare_returns_minimum_p_value_for_maximum_difference():
    gold, first, second = create_corpora(*[(1, 0, 1)] * 40)
    comparison = compare(gold, first, second)
    assert (comparison.difference, comparison.interval, comparison.p_value) == (-1, (-1, -1), 1 / 1001)
    assert json.loads(json.dumps(comparison.to_dict()))["second"] == score(gold, second).to_dict()


def test_compare_returns_p_value_one_for_identical_systems():
    comparison = compare(*create_corpora((3, 3, 3), (3, 0, 0), (2, 1, 1)))
    assert (comparison.difference, comparison.interval, comparison.p_value) == (0, (0, 0), 1)


def test_compare_skips_significance_test_with_zero_resamples():
    comparison = compare(*create_corpora(*[(1, 0, 1)] * 40), resamples=0)
    assert (comparison.interval, comparison.p_value) == (None, None)
