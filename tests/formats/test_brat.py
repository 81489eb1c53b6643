import contextlib
import gzip
import tempfile
from pathlib import Path

import pytest
from helpers.format_examples import draw_trimmed_document, get_trigger_spans, get_trigger_texts
from hypothesis import given
from hypothesis import strategies as st

from docevent.document import Document, Event
from docevent.errors import InputError
from docevent.formats import read, write

TEXT = "IL-2 induces\ngrowth."
ENTITY_LINE = "T1\tProtein 0 4\tIL-2\n"
EVENT_LINES = (
    "E2\tRegulation:T2 Theme:E1 Cause:T1 \nE3\tRegulation:T2\nT2\tRegulation 5 12\tinduces\n"
    "T3\tGrowth 13 19\tgrowth\nE1\tGrowth:T3\nT4\tProcess 13 19\tgrowth\nE4\tProcess:T4\n\n"
    "T5\tEntity 0 2\tIL\nM1\tSpeculation E2\nR1\tCoreference Subject:T5 Object:T1\n"
    "*\tEquiv T1 T5\n#1\tNote T1\ta\n"
)
EXPECTED_TRIGGERS = [("induces", "Regulation"), ("growth", "Growth"), ("growth", "Process")]


def test_read_yields_one_document_for_any_path_of_a_pair(write_file, tmp_path):
    text, ann = write_file("a.b.txt", TEXT), write_file("a.b.ANN", ENTITY_LINE + EVENT_LINES)
    for paths in (tmp_path, text, ann, [ann, text]):
        [document] = read(paths)
        assert (document.id, document.text, get_trigger_texts(document)) == ("a.b", TEXT, EXPECTED_TRIGGERS)


def test_read_joins_sections_of_a_paper(write_file, tmp_path):
    for stem in ("PMC-12-02-End", "PMC-12-01-Start", "PMC-123-01-Start", "PMID-1", "PMID-2"):
        write_file(f"{stem}.txt", TEXT)
        write_file(f"{stem}.a1", ENTITY_LINE)
        write_file(f"{stem}.a2", EVENT_LINES)
    for paths in (tmp_path, sorted(tmp_path.iterdir())):
        documents = list(read(paths))
        assert [document.id for document in documents] == ["PMC-12", "PMC-123", "PMID-1", "PMID-2"]
        assert documents[0].text == f"{TEXT}\n\n{TEXT}"
        assert get_trigger_texts(documents[0]) == EXPECTED_TRIGGERS * 2
        assert [event.start for event in documents[0].events] == [5, 13, 13, 27, 35, 35]
    (tmp_path / "PMC-12-02-End.a2").unlink()
    with pytest.raises(InputError, match=r"PMC-12-02-End\.txt: has no annotations"):
        list(read(tmp_path))


def test_read_distinguishes_unlabelled_from_event_free(write_file, tmp_path):
    for name, content in {
        "a.txt": TEXT,
        "a.a1": ENTITY_LINE,
        "b.txt": TEXT,
        "b.ann": "",
        "c.txt": TEXT,
    }.items():
        write_file(name, content)
    for format in (None, "brat"):
        assert [document.events for document in read(tmp_path, format=format)] == [None, [], None]


def test_read_selects_spans_without_event_lines_by_label(write_file, caplog):
    path = write_file("a.txt", TEXT)
    write_file("a.ann", ENTITY_LINE + "T2\tGrowth 13 19\tgrowth\n")
    assert [document.events for document in read(path)] == [[]]
    assert "`labels`" in caplog.text
    assert get_trigger_texts(next(read(path, labels={"events": ["Growth"]}))) == [("growth", "Growth")]
    write_file("a.ann", ENTITY_LINE + "T2\tEVENT 13 19\tgrowth\n")
    assert get_trigger_texts(next(read(path))) == [("growth", "EVENT")]


def test_read_repairs_offsets_after_crlf_conversion(write_file):
    write_file("a.ann", "T1\tDie 43 47\tdied\r\nE1\tDie:T1\r\n".encode("utf-16"))
    [document] = read(write_file("a.txt", ("a\r\n" * 20 + "He died.").encode("utf-8-sig")))
    assert get_trigger_spans(document) == [(63, 67, "Die")]


def test_read_widens_discontinuous_trigger_with_warning(write_file, caplog):
    write_file("a.ann", "T1\tClose 3 7;11 15\tshut down\nE1\tClose:T1\n")
    [document] = read(write_file("a.txt", "He shut it down."))
    assert get_trigger_texts(document) == [("shut it down", "Close")]
    assert "discontinuous triggers widened to one span: 1" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("T2\tGrowth x 19\tgrowth", "not a brat annotation"),
        ("T1\tGrowth 13 19\tgrowth", "T1 is already defined"),
        ("E1\tGrowth:T9", "T9 is not defined"),
        ("T2\tEVENT 13 19\tdecline", "quotes 'decline'"),
        ("T2\tEVENT 13 99", "outside the text"),
    ],
)
def test_read_reports_line_of_invalid_annotation(write_file, line, cause):
    write_file("a.ann", ENTITY_LINE + line)
    with pytest.raises(InputError, match=rf"a\.ann:2: .*{cause}"):
        list(read(write_file("a.txt", TEXT)))


def test_read_rejects_annotations_without_text(write_file, tmp_path):
    for path in (write_file("a.ann", ENTITY_LINE), tmp_path):
        with pytest.raises(InputError, match=r"Add a\.txt to its directory"):
            list(read(path))


def test_write_produces_text_annotations_and_config(tmp_path):
    write(Document(TEXT, "a", [Event(5, 19, "Cell growth")]), tmp_path, format="brat")
    assert (tmp_path / "a.txt").read_bytes() == TEXT.encode()
    lines = "T1\tCell_growth 5 12;13 19\tinduces growth\nE1\tCell_growth:T1\n"
    assert (tmp_path / "a.ann").read_text() == lines
    assert "[events]\nCell_growth\n" in (tmp_path / "annotation.conf").read_text()


def test_read_restores_type_from_brat_storage_form(tmp_path):
    write(Document(TEXT, "a", [Event(5, 12, "Life.Grow"), Event(0, 4, "A:B")]), tmp_path, format="brat")
    with (tmp_path / "a.ann").open("a") as ann:
        ann.write("T3\tLife_Grow 13 19\tgrowth\nE3\tLife_Grow:T3\nT4\tA_B 0 2\tIL\nE4\tA_B:T4\n")
    assert [event.type for event in next(read(tmp_path)).events] == ["A:B"] * 2 + ["Life.Grow"] * 2


def test_write_keeps_file_names_unique_and_inside_directory(tmp_path):
    ids = ["../../up", str(tmp_path / "absolute"), "..", "a", "a", None, None, "", "袭" * 300, "\ud800\0"]
    write(
        [Document(str(index), id, []) for index, id in enumerate(ids)], tmp_path / "in" / "out", format="brat"
    )
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / "in" / "out"}
    assert sorted(document.text for document in read(tmp_path)) == list("0123456789")


@given(draw_trimmed_document())
def test_write_round_trips(document):
    with tempfile.TemporaryDirectory() as directory:
        assert not write(document, directory, format="brat").lost
        [restored] = read(directory)
    assert (restored.id, restored.text, get_trigger_spans(restored)) == (
        document.id,
        document.text,
        get_trigger_spans(document),
    )


@given(
    st.lists(st.tuples(st.integers(0, len(EVENT_LINES)), st.sampled_from(["", *"\t\n ;:09T"])), max_size=4)
)
def test_read_yields_document_or_input_error_for_mutated_annotations(edits):
    ann = EVENT_LINES
    for position, character in edits:
        ann = ann[:position] + character + ann[position + 1 :]
    with tempfile.TemporaryDirectory() as directory, contextlib.suppress(InputError):
        Path(directory, "a.txt").write_bytes(TEXT.encode())
        Path(directory, "a.ann").write_bytes(ann.encode())
        list(read(directory))


def test_read_prefixes_ids_with_directory_only_to_disambiguate(write_file, tmp_path):
    write_file("corpus/a/1.txt", TEXT), write_file("corpus/a/1.ann", ENTITY_LINE + EVENT_LINES)
    assert [document.id for document in read(tmp_path)] == ["1"]
    write_file("corpus/b/1.txt", TEXT), write_file("corpus/b/1.ann", ENTITY_LINE)
    for paths in (tmp_path, sorted(tmp_path.glob("corpus/*")), sorted(tmp_path.rglob("*.ann"))):
        assert [document.id for document in read(paths)] == ["a/1", "b/1"]
    assert [document.events for document in read(tmp_path, ids=["b/1"])] == [[]]


def test_read_finds_compressed_annotations_of_compressed_text(write_file, tmp_path):
    write_file("1.txt.gz", gzip.compress(TEXT.encode()))
    ann = write_file("1.ann.gz", gzip.compress((ENTITY_LINE + EVENT_LINES).encode()))
    for path in (tmp_path, ann):
        assert [(document.id, get_trigger_texts(document)) for document in read(path)] == [
            ("1", EXPECTED_TRIGGERS)
        ]
