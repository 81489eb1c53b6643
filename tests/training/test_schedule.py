import pytest

from docevent.training.schedule import get_default_epoch_count


@pytest.mark.parametrize(
    ("updates_per_epoch", "expected"),
    [(1, 50), (20, 30), (119, 6), (120, 5), (499, 5), (500, 4), (755, 3), (50_000, 3)],
)
def test_default_epoch_count_decreases_with_corpus_size(updates_per_epoch, expected):
    assert get_default_epoch_count(updates_per_epoch, min_updates=600) == expected
