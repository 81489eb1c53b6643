import pytest
from helpers.format_examples import (
    assert_documents_or_errors,
    draw_labelled_document,
    get_trigger_spans,
    get_trigger_texts,
    write_and_read,
)
from hypothesis import given
from hypothesis import strategies as st

from docevent.document import Document, Event
from docevent.errors import InputError
from docevent.formats import read, write

WORDS = "They shut it down , hit # once".split()
BIO = "O B-Close I-Close I-Close O B-Attack O O"
EXPECTED_TRIGGERS = [("shut it down", "Close"), ("hit", "Attack")]


def make_columns(tags=BIO, row="{word}\t{tag}\n"):
    pairs = enumerate(zip(WORDS, tags.split(), strict=True), 1)
    return "".join(row.format(number=number, word=word, tag=tag) for number, (word, tag) in pairs)


@pytest.mark.parametrize(
    "content",
    [
        make_columns(),
        make_columns("O I-Close I-Close I-Close O I-Attack O O"),
        make_columns("O B-Close I-Close E-Close O S-Attack O O"),
        make_columns("O B-Close I-Close L-Close O U-Attack O O"),
        make_columns("O Close Close Close O Attack O O"),
        make_columns(row="{word}  {tag} \r\n").encode("utf-16"),
        make_columns(row="{word} NN B-NP {tag}\n"),
        "# sent_id = 1\n" + make_columns(row="{number}\t{word}\t{tag}\n"),
        "\ufeffToken\tNER_Tag\n\t\n" + make_columns() + "\n\n",
    ],
    ids=range(9),
)
@pytest.mark.parametrize("name", ["a.CONLL", "a.txt", "a.tsv", "a"])
def test_read_accepts_every_scheme_and_layout(write_file, content, name):
    [document] = read(write_file(name, content))
    assert (document.id, document.text, get_trigger_texts(document)) == (
        "a",
        " ".join(WORDS),
        EXPECTED_TRIGGERS,
    )


def test_read_splits_documents_sentences_and_adjacent_events(write_file, caplog):
    content = "-DOCSTART- -X- O\n\na I-A\nb B-A\nc E-A\nd I-A\n  O\ne I-B\n\nf I-B\n"
    content += "-DOCSTART-\n-DOCSTART- O\nform B-Owner"
    first, empty, last = read(write_file("a.txt", content))
    assert (first.id, first.text, first.sentences) == ("a-1", "a b c d e\nf", [(0, 9), (10, 11)])
    assert get_trigger_texts(first) == [("a", "A"), ("b c", "A"), ("d", "A"), ("e", "B"), ("f", "B")]
    assert (empty.events, get_trigger_texts(last)) == ([], [("form", "Owner")])
    assert "blank tokens dropped: 1" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("word", "has 1 columns"),
        ("My export", "has no prefix"),
        ("a\t?", "is not a token followed by a tag"),
    ],
)
def test_read_continues_after_document_with_invalid_line(write_file, line, cause):
    errors = []
    path = write_file("a.txt", f"{make_columns()}{line}\n-DOCSTART-\n{make_columns()}")
    assert [get_trigger_texts(document) for document in read(path, on_error=errors.append)] == [
        EXPECTED_TRIGGERS
    ]
    [error] = errors
    assert error.location == f"{path}:9"
    assert cause in error.message


@pytest.mark.parametrize("text", ["We saw a B-52\nand an I-16\n", "Plan O\n", "Say O\nto me\nand you\n"])
def test_matches_rejects_prose(write_file, text):
    assert [(document.text, document.events) for document in read(write_file("a.txt", text))] == [
        (text, None)
    ]


def test_matches_rejects_table(write_file):
    path = write_file("a.tsv", "text\tgroup\nHe died.\tO\nShe won.\tO\nIt fell.\tB-1\n")
    assert [document.text for document in read(path)] == ["He died.", "She won.", "It fell."]


def test_write_output_can_be_edited_and_read(tmp_path, caplog):
    write(Document("He died.  Shut down!", "a", [Event(10, 19, "End org")]), path := tmp_path / "a.conll")
    docstart_line = '-DOCSTART-\t{"id": "a", "text": "He died.  Shut down!"}\tO\n\n'
    content = docstart_line + "He\tO\ndied\tO\n.\tO\n\nShut\tB-End%20org\ndown\tI-End%20org\n!\tO\n\n"
    assert path.read_text() == content
    path.write_text(content.replace("died\tO", "died\tB-Die"))
    assert get_trigger_spans(next(read(path))) == [(3, 7, "Die"), (10, 19, "End org")]
    path.write_text(content.replace("!\tO\n", ""))
    [document] = read(path)
    assert (document.text, get_trigger_texts(document)) == (
        "He died .\nShut down",
        [("Shut down", "End org")],
    )
    assert "texts rebuilt" in caplog.text
    path.write_text(content.replace('"a",', '"a"'))
    with pytest.raises(InputError, match=r"a\.conll:1: the JSON"):
        list(read(path))


def test_write_counts_losses():
    events = [Event(0, 3, "A"), Event(2, 3, "B"), Event(3, 4, "C"), Event(5, 7, "D")]
    [restored], losses = write_and_read(Document("a b c d", None, events, [(0, 1), (2, 7)]), "conll", "a")
    assert (restored.id, get_trigger_spans(restored)) == (None, [(0, 3, "A"), (6, 7, "D")])
    assert losses == {
        "triggers that overlap another": 1,
        "whitespace-only triggers": 1,
        "triggers trimmed of whitespace": 1,
        "sentence boundaries inside a trigger": 1,
    }


@given(st.lists(draw_labelled_document(), min_size=1, max_size=2))
def test_write_round_trips(documents):
    restored, losses = write_and_read(documents, "conll", "a.txt")
    assert [(document.id, document.text) for document in restored] == [
        (document.id, document.text) for document in documents
    ]
    changed = sum(
        len({*get_trigger_spans(original)} - {*get_trigger_spans(result)})
        for original, result in zip(documents, restored, strict=True)
    )
    assert changed <= losses.total()
    dropped = losses.total() - losses["triggers trimmed of whitespace"]
    assert (
        sum(len(document.events) for document in restored)
        == sum(len(document.events) for document in documents) - dropped
    )


FRAGMENTS = [
    "-DOCSTART-",
    '{"text": "a b"}',
    '{"text": 1}',
    '{"id": []}',
    "a",
    "1",
    "O",
    "B-",
    "# a = ",
    *"\t \n\n\r%",
]


@given(st.lists(st.sampled_from([*FRAGMENTS, "a\tO\n", "b\tI-A\n"]), max_size=16))
def test_read_yields_documents_or_input_errors_for_arbitrary_lines(fragments):
    assert_documents_or_errors("a.txt", "".join(fragments), [None, "conll"])


@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", '"{word}"\t"{tag}"\n'),
        ('"token"\t"label"\n', '"{word}"\t"{tag}"\n'),
        ("", "{word} {tag} NN\n"),
        ("word\ttag\tlemma\n", "{word}\t{tag}\t{word}\n"),
    ],
)
def test_read_accepts_quoted_cells_and_inner_tag_column(write_file, name, header, row):
    [document] = read(write_file(name, header + make_columns(row=row)))
    assert (document.text.split(), get_trigger_texts(document)) == (WORDS, EXPECTED_TRIGGERS)


def test_read_rejects_part_of_speech_column(write_file):
    with pytest.raises(InputError, match=r"a\.conll:1: has no column of event tags"):
        list(read(write_file("a.conll", "Bo NNP\nfled VBD\n\n" * 11)))
