from contextlib import closing

import pytest

from docevent.spool import Spool


@pytest.fixture
def spool():
    with closing(Spool()) as spool:
        yield spool


def test_get_returns_values_in_insertion_order(spool):
    spool.add_value("a", {"text": "\ud83d"})
    spool.add_value("b", None)
    spool.add_value("a", [1, 2.5])
    assert spool.get_values("a") == [{"text": "\ud83d"}, [1, 2.5]]
    assert spool.get_values("missing") == []


def test_get_distinguishes_integer_and_string_keys(spool):
    spool.add_value(1, "integer")
    spool.add_value("1", "string")
    assert (spool.get_values(1), spool.get_values("1")) == (["integer"], ["string"])


def test_iter_groups_orders_keys_by_first_insertion(spool):
    for index, key in enumerate("bacab"):
        spool.add_value(key, index)
    assert list(spool.iter_groups()) == [("b", [0, 4]), ("a", [1, 3]), ("c", [2])]
