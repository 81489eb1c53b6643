import pytest
from helpers.corpus_examples import make_ace_pair
from helpers.format_examples import get_trigger_texts
from hypothesis import given
from hypothesis import strategies as st

from docevent.errors import InputError
from docevent.formats import read

BODY = '<TURN\n n="1">Zoë of Q&amp;Z was shot.\n</TURN>\nShe took\nover the café, said Bo.'
EVENTS = [("Business.Merge-Org", "took\nover"), ("Conflict.Attack", " shot"), ("Life.Die", "Raid")]
SGM, APF = make_ace_pair("EX_1.2", "Raid on Bo", BODY, EVENTS, [["She", "Zoë"], ["Q&amp;Z"], ["Bo"]])
EXPECTED_TRIGGERS = [("shot", "Conflict.Attack"), ("took\nover", "Business.Merge-Org")]


@pytest.fixture
def write_pair(write_file):
    def write_pair(sgm=SGM, apf=APF, name="EX_1.2"):
        write_file(f"{name}.apf.xml", apf)
        return write_file(f"{name}.sgm", sgm)

    return write_pair


def get_mention_texts(document):
    return [[document.text[start:end] for start, end in cluster] for cluster in document.entities]


def test_read_returns_body_events_and_entities(write_pair, caplog):
    [document] = read(write_pair())
    assert (document.id, get_trigger_texts(document)) == ("EX_1.2", EXPECTED_TRIGGERS)
    assert document.text == "\nZoë of Q&amp;Z was shot.\n\nShe took\nover the café, said Bo.\n\n\n\n"
    assert get_mention_texts(document) == [["Zoë", "She"], ["Q&amp;Z"]]
    assert "triggers before <TEXT> dropped (`ace_header=True` keeps them): 1" in caplog.text
    assert "entity mentions before <TEXT> dropped (`ace_header=True` keeps them): 1" in caplog.text


def test_read_applies_header_and_single_word_options(write_pair, caplog):
    [document] = read(write_pair(), ace_header=True, ace_single_words=True)
    assert get_trigger_texts(document) == [("Raid", "Life.Die"), EXPECTED_TRIGGERS[0]]
    assert f'START="{document.events[0].start}"' in APF
    assert "dropped by `ace_single_words=True`: 1" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_read_accepts_windows_encodings_and_line_endings(write_pair, encoding, line_end):
    [document] = read(write_pair(*(text.replace("\n", line_end).encode(encoding) for text in (SGM, APF))))
    assert get_trigger_texts(document) == [
        (text.replace("\n", line_end), event_type) for text, event_type in EXPECTED_TRIGGERS
    ]
    assert get_mention_texts(document) == [["Zoë", "She"], ["Q&amp;Z"]]


def test_read_accepts_double_escaped_ampersand_in_quote(write_pair):
    [document] = read(write_pair(apf=APF.replace("&amp;", "&amp;amp;")))
    assert get_mention_texts(document)[1] == ["Q&amp;Z"]


def test_read_keeps_two_types_on_one_span_and_counts_duplicates(write_pair, caplog):
    events = [("Conflict.Attack", "shot"), ("Life.Die", "shot"), ("Life.Die", "shot")]
    [document] = read(write_pair(*make_ace_pair("a", "", "Bo was shot.", events)))
    assert get_trigger_texts(document) == [("shot", "Conflict.Attack"), ("shot", "Life.Die")]
    assert "counted once: 1" in caplog.text


def test_read_drops_misaligned_mention_and_rejects_misaligned_trigger(write_pair, caplog):
    [document] = read(write_pair(apf=APF.replace(">She<", ">Him<")))
    assert (get_trigger_texts(document), get_mention_texts(document)) == (
        EXPECTED_TRIGGERS,
        [["Zoë"], ["Q&amp;Z"]],
    )
    assert "entity mentions that don't match the text, dropped: 1" in caplog.text
    with pytest.raises(InputError, match=r"apf\.xml:19: .* quotes ' shot'"):
        list(read(write_pair(sgm=SGM.replace("shot", "hurt"))))


def test_read_yields_each_document_of_ldc_layout_once(write_pair, write_file, tmp_path):
    for directory in ("English/nw/timex2norm", "English/nw/adj", "English/nw/fp1", "English/nw/fp2"):
        write_pair(name=f"data/{directory}/EX_1.2")
        write_file(f"data/{directory}/EX_1.2.ag.xml", "<AGSet/>")
        write_file(f"data/{directory}/EX_1.2.tab", "EX_1.2-E1\tPER\t3\n")
    for directory in ("adj", "fp1"):
        write_pair(
            *make_ace_pair("ZH", "", "他们袭击了城市。", [("Conflict.Attack", "袭击")]),
            f"data/Chinese/bn/{directory}/ZH",
        )
    write_file("data/English/nw/FileList", "DOCID\tSTATUS\nEX_1.2\ttimex2norm\n")
    write_file("index.html", "<html><body><p>About this corpus.</p></body></html>")
    write_file("docs/README", "About this corpus.")
    chinese, english = read(tmp_path)
    assert (get_trigger_texts(chinese), get_trigger_texts(english)) == (
        [("袭击", "Conflict.Attack")],
        EXPECTED_TRIGGERS,
    )
    assert "timex2norm" in english.source
    assert [d.id for d in read(tmp_path, ids=write_file("test.txt", "EX_1.2\n"), format="ace")] == ["EX_1.2"]
    assert [d.id for d in read(tmp_path / "data/English/nw/fp2")] == ["EX_1.2"]


def test_read_finds_pair_from_either_file_case_insensitively(write_file):
    write_file("A.1.SGM", SGM)
    [document] = read(write_file("A.1.APF.XML", APF))
    assert (document.id, get_trigger_texts(document)) == ("A.1", EXPECTED_TRIGGERS)


def test_read_handles_missing_companion_file(write_file, caplog):
    [document] = read(write_file("a.sgm", SGM))
    assert document.events is None
    assert "read as unlabelled: 1" in caplog.text
    with pytest.raises(InputError, match=r"Add b\.sgm to its directory"):
        list(read(write_file("b.apf.xml", APF)))


def test_read_does_not_load_dtd(write_pair, write_file):
    dtd = write_file("local.dtd", '<!ENTITY word "shot"> and what would be a syntax error')
    apf = APF.replace("apf.v5.1.1.dtd", dtd.as_uri())
    assert get_trigger_texts(next(read(write_pair(apf=apf)))) == EXPECTED_TRIGGERS


@pytest.mark.parametrize("kind", ["external", "bomb"])
def test_read_rejects_xml_entities(write_pair, write_file, kind):
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(12)) + '<!ENTITY e12 "ha">'
    external = f'<!ENTITY e0 SYSTEM "{write_file("word", "shot").as_uri()}">'
    apf = APF.replace('.dtd">', f'.dtd" [{levels if kind == "bomb" else external}]>').replace("shot", "&e0;")
    with pytest.raises(InputError, match=r"(?i)entit"):
        list(read(write_pair(apf=apf)))


@pytest.mark.parametrize(
    ("apf", "cause"),
    [
        (APF[:-30], r"xml:\d+: invalid XML"),
        ("", "invalid XML"),
        ("<a>" * 300 + "</a>" * 300, "depth"),
        ("<html/>", "has no <document>"),
        (APF.replace("anchor", "trigger"), "xml:14: this <event_mention> needs <anchor>"),
        (APF.replace('END="', 'END="x'), "integer START and END"),
        (APF.replace(' TYPE="Life"', ""), "has no TYPE"),
    ],
    ids=lambda value: value[-20:],
)
def test_read_rejects_invalid_apf(write_pair, apf, cause):
    with pytest.raises(InputError, match=cause):
        list(read(write_pair(apf=apf)))


def test_read_keeps_unclosed_angle_brackets(write_file):
    [document] = read(write_file("a.sgm", "<DOC>" + "<" * 500_000))
    assert len(document.text) == 500_000


@given(st.booleans(), st.integers(0, len(APF)), st.integers(0, 9), st.text('<>&;"/09 \n\0é😀', max_size=3))
def test_read_yields_documents_or_input_errors_for_mutated_files(
    write_pair, in_text, start, length, inserted_text
):
    original = SGM if in_text else APF
    start %= len(original)
    mutated = original[:start] + inserted_text + original[start + length :]
    for document in read(write_pair(sgm=mutated) if in_text else write_pair(apf=mutated), on_error=str):
        assert all(event.text == event.text.strip() for event in document.events)
