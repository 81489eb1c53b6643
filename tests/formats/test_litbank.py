import gzip

import pytest
from helpers.format_examples import get_trigger_texts

from docevent.errors import InputError
from docevent.formats import read

TABLE = 'Old\tO\nAnn\tO\nwoke\tEVENT\nyawning\tEVENT\n\n"\tO\nShe\tO\nsaw\tEVENT\nBo\tO\n\n'
TEXT = 'Old Ann woke yawning\n" She saw Bo'
COREF = (
    "MENTION\tT1\t0\t0\t0\t1\tOld Ann\tPER\tPROP\nMENTION\tT2\t1\t1\t1\t1\tShe\tPER\tPRON\n"
    "MENTION\tT3\t1\t3\t1\t3\tBo\tPER\tPROP\nCOREF\tT2\tAnn-0\nCOREF\tT1\tAnn-0\nCOP\tT1\tT2\n"
)
EXPECTED_TRIGGERS = [("woke", "EVENT"), ("yawning", "EVENT"), ("saw", "EVENT")]


@pytest.fixture
def corpus(write_file, tmp_path):
    write_file("events/tsv/1_tale.tsv", TABLE)
    write_file("events/brat/1_tale.txt", TEXT)
    write_file("events/brat/1_tale.ann", "T1\tEVENT 8 12\twoke\n")
    write_file("coref/tsv/1_tale.txt", TEXT)
    write_file("coref/tsv/1_tale.ann", COREF)
    write_file("original/1_tale.txt", "The whole book.")
    return tmp_path


@pytest.mark.parametrize("path", ["", "events", "events/tsv", "events/tsv/1_tale.tsv", "coref", "coref/tsv"])
@pytest.mark.parametrize("format", [None, "litbank"])
def test_read_yields_book_once_with_coreference(corpus, path, format):
    [document] = read(corpus / path, format=format)
    assert (document.id, document.text, get_trigger_texts(document)) == ("1_tale", TEXT, EXPECTED_TRIGGERS)
    assert document.sentences == [(0, 20), (21, 33)]
    assert document.entities == [[(0, 7), (23, 26)], [(31, 33)]]


def test_read_treats_coreference_without_events_as_unlabelled(corpus):
    (corpus / "events/tsv/1_tale.tsv").unlink()
    [document] = read(corpus / "coref")
    assert (document.text, document.events, len(document.entities)) == (TEXT, None, 2)


def test_read_accepts_event_table_on_stdin(set_stdin):
    set_stdin(gzip.compress(TABLE.replace("\n", "\r\n").encode("utf-16")))
    [document] = read("-")
    assert (document.text, get_trigger_texts(document), document.entities) == (TEXT, EXPECTED_TRIGGERS, None)


def test_read_reports_line_of_invalid_row(write_file):
    with pytest.raises(InputError, match=r"a\.tsv:3: expected a token"):
        list(read(write_file("a.tsv", TABLE.replace("woke\tEVENT", "woke"))))


@pytest.mark.parametrize(
    ("cells", "cause"), [("1\t2\t1\t2", "quotes 'She'"), ("1\t9\t1\t9", "4 tokens"), ("x", "column")]
)
def test_read_rejects_coreference_of_another_text(corpus, write_file, cells, cause):
    write_file("coref/tsv/1_tale.ann", COREF.replace("1\t1\t1\t1", cells))
    with pytest.raises(InputError, match=rf"1_tale\.ann:2: .*{cause}"):
        list(read(corpus))
