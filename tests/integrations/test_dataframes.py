"""Tables as the input of `detect_many`, and `to_dataframe`."""

import datetime
import sys

import datasets
import pandas
import polars
import pytest
from helpers.browser import STORIES

import docevent
from docevent import InputError

COLUMNS = {"id": [7, 8, 9], "text": ["Ada met Bo.", None, "It rained. Ada met Bo."], "pages": [1, None, 3]}
TABLE_FACTORIES = {
    "pandas": pandas.DataFrame,
    "pandas nullable": lambda columns: pandas.DataFrame(columns).convert_dtypes(),
    "pandas records": lambda columns: pandas.DataFrame(columns).to_dict("records"),
    "polars": polars.DataFrame,
    "polars lazy": polars.LazyFrame,
    "dataset": datasets.Dataset.from_dict,
    "formatted dataset": lambda columns: datasets.Dataset.from_dict(columns).with_format("pandas"),
    "iterable dataset": lambda columns: datasets.Dataset.from_dict(columns).to_iterable_dataset(),
}


@pytest.fixture(scope="module")
def detector(model):
    return docevent.load(model)


@pytest.mark.parametrize("kind", TABLE_FACTORIES)
def test_detect_many_reads_rows_with_ids_metadata_and_missing_values(detector, kind):
    documents = list(detector.detect_many(TABLE_FACTORIES[kind](COLUMNS)))
    assert [(document.id, len(document.events), document.meta) for document in documents] == [
        (7, 1, {"pages": 1}),
        (8, 0, {"pages": None}),
        (9, 1, {"pages": 3}),
    ]
    assert documents[1].text == ""


@pytest.mark.parametrize("kind", ["pandas", "pandas nullable", "polars", "dataset"])
def test_detect_many_reads_one_column_with_row_labels_as_ids(detector, kind):
    documents = detector.detect_many(TABLE_FACTORIES[kind](COLUMNS)["text"])
    assert [(document.id, len(document.events)) for document in documents] == [(0, 1), (1, 0), (2, 1)]


def test_detect_many_keeps_index_and_renames_reserved_columns(detector):
    columns = {"body": ["Ada met Bo."], "text": ["teaser"], "events": [3], 5: [True]}
    table = pandas.DataFrame(columns, index=pandas.Index(["a"], name="url"))
    [document] = detector.detect_many(table, text_column="body")
    assert (document.id, document.text) == ("a", "Ada met Bo.")
    assert document.meta == {"url": "a", "original_text": "teaser", "original_events": 3, "5": True}


def test_detect_many_matches_column_names_as_in_files(detector):
    [document] = detector.detect_many(pandas.DataFrame({"Doc ID": ["a"], "Text": ["Ada met Bo."]}))
    assert (document.id, document.text, document.meta) == ("a", "Ada met Bo.", {})


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (COLUMNS, "got a dict, whose keys are not texts"),
        (pandas.DataFrame({"body": ["x"]}), "no columns named 'text'. Set `text_column` to one of: 'body'"),
        (pandas.Series(["x", 5], index=["a", "b"]), "row b: the text must be a string or missing, but is 5"),
        ([{"text": "x"}, {"body": "x"}], "item 1: has no key 'text'"),
        ([{"text": "x", "sentences": [[0, 9]]}], "item 0: sentence"),
    ],
)
def test_detect_many_rejects_invalid_table(detector, texts, message):
    with pytest.raises(InputError, match=message):
        list(detector.detect_many(texts))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_to_dataframe_has_the_columns_and_values_of_the_written_table(library, tmp_path):
    docevent.write(STORIES, tmp_path / "events.parquet")
    table = docevent.to_dataframe(iter(STORIES), library=library)
    assert table.equals(sys.modules[library].read_parquet(tmp_path / "events.parquet"))
    assert docevent.to_dataframe([], library=library).shape == (0, 8)


def test_to_dataframe_preserves_ids_and_metadata_of_the_input(detector):
    columns = {
        "when": [datetime.datetime(2027, 1, 5)] * 3,
        "type": ["long " * 999] * 3,
        "big": [2**60 + 1, 0, None],
    }
    articles = pandas.DataFrame(
        COLUMNS | {"text": ["Ada met Bo. Ada met Bo.", None, "Ada met Bo."]} | columns, dtype=object
    )
    events = docevent.to_dataframe(detector.detect_many(articles))
    assert events["id"].tolist() == [7, 7, 9]
    assert events["when"].dt.year.tolist() == [2027] * 3
    assert events["original_type"].tolist() == columns["type"]
    assert events["big"].tolist()[:2] == [2**60 + 1] * 2


def test_to_dataframe_names_the_missing_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(docevent.MissingExtraError, match="pip install pandas"):
        docevent.to_dataframe(STORIES)
