import tracemalloc

import pytest

from docevent.document import Document, Event
from docevent.event import Argument, Mention
from docevent.formats import read, write

TEXT = "Ada and Bo fled on Sunday. They left."
ARGUMENTS = [
    Argument(0, 3, "Person"),
    Argument(8, 10, "Person"),
    Argument(19, 25, "Time", value="2024-03-03"),
    Argument(27, 31, "Sentence"),
    Argument(0, 3, "town"),
]
MERGED_EVENT = Event(
    11,
    15,
    "Flee",
    arguments=ARGUMENTS,
    realis="actual",
    cluster_id=0,
    mentions=[Mention(11, 15), Mention(32, 36)],
)


def read_rows(path):
    """Return the cells after `sentence_start` as strings."""
    rows = [list(document.meta.items())[6:] for document in read(path, text_column="sentence")]
    return [[(key, "" if value is None else str(value)) for key, value in row] for row in rows]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.parquet", "a.xlsx"])
def test_write_appends_columns_for_whole_events(tmp_path, caplog, name):
    meta = {"town": "Lowick", "realis": "mine"}
    documents = [
        Document(TEXT, "a", [Event(32, 36, "Flee")], meta=meta),
        Document(TEXT, "b", [MERGED_EVENT], sentences=[(0, 26)], meta=meta),
        Document("Calm.", "c", []),
    ]
    written = write(documents, tmp_path / name)
    metadata = [("town", "Lowick"), ("original_realis", "mine")]
    details = {"realis": "actual", "cluster_id": "0", "event_date": "2024-03-03", "mentions": "2"}
    details |= {"Person": "Ada; Bo", "role_Sentence": "They", "Time": "Sunday", "role_town": "Ada"}
    assert read_rows(written.path) == [
        metadata + [(key, "") for key in details],
        [*metadata, *details.items()],
    ]
    assert written.lost["arguments, written without their offsets, scores and values"] == 5
    assert not caplog.messages


def test_write_omits_mentions_column_for_unmerged_events(tmp_path):
    written = write(Document(TEXT, "a", [Event(11, 15, "Flee", arguments=[])]), tmp_path / "a.csv")
    assert read_rows(written.path) == [[("realis", ""), ("cluster_id", ""), ("event_date", "")]]


def test_write_keeps_names_of_metadata_for_plain_triggers(tmp_path):
    written = write(Document(TEXT, "a", [Event(11, 15, "Flee", meta={"realis": 1})]), tmp_path / "a.csv")
    assert read_rows(written.path) == [[("realis", "1")]]


def test_write_warns_about_further_dates_and_unlabelled_documents(tmp_path, caplog):
    arguments = [Argument(0, 3, "Time-Within", value="2024-03"), Argument(19, 25, "Time", value="2024-04-01")]
    documents = [Document(TEXT, "a", [Event(11, 15, "Flee", arguments=arguments)]), Document(TEXT)]
    assert dict(read_rows(write(documents, tmp_path / "a.csv").path)[0])["event_date"] == "2024-03"
    assert "which 'event_date' omits: 1; unlabelled documents, which get no row: 1" in caplog.text


def test_write_emits_long_document_metadata_once(tmp_path):
    meta = {"page": "x" * 2001, "lead": "y" * 2000}
    document = Document(TEXT, "a", [Event(11, 15, "Flee"), Event(32, 36, "Flee")], meta=meta)
    written = write(document, tmp_path / "a.csv")
    assert [dict(row) for row in read_rows(written.path)] == [meta, meta | {"page": ""}]
    assert written.lost == {"long metadata values, written only in their document's first row": 1}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_write_uses_bounded_memory(tmp_path, name):
    write(Document(TEXT, "a", [MERGED_EVENT]), tmp_path / name)  # imports the libraries
    documents = (
        Document(TEXT, index, [MERGED_EVENT], meta={"page": f"{index:20000}"}) for index in range(200)
    )
    tracemalloc.start()
    write(documents, tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21


def test_write_keeps_most_specific_date_and_distinct_texts(tmp_path):
    arguments = [Argument(0, 3, "Time", value="2024-03"), Argument(4, 7, "Time", value="2024-03-03")]
    document = Document("May MAY fled", "a", [Event(8, 12, "Flee", arguments=arguments)])
    row = dict(read_rows(write(document, tmp_path / "a.csv").path)[0])
    assert (row["event_date"], row["Time"]) == ("2024-03-03", "May")


def test_write_keeps_date_with_highest_score(tmp_path):
    arguments = [
        Argument(0, 3, "Time", score=0.4, value="2024-03-03"),
        Argument(19, 25, "Time", score=0.9, value="2024-04-01"),
    ]
    document = Document(TEXT, "a", [Event(11, 15, "Flee", arguments=arguments)])
    assert dict(read_rows(write(document, tmp_path / "a.csv").path)[0])["event_date"] == "2024-04-01"
