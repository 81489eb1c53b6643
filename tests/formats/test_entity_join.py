"""The CoreNLP reader and the `entities` option."""

import json
import re

import pytest
from helpers.format_examples import (
    assert_documents_or_errors,
    count_utf16_units,
    draw_mutated_json,
    to_json_lines,
)
from hypothesis import given

from docevent.errors import InputError
from docevent.formats import read

SENTENCES = ["😀 Ann Lee left the old town at dawn .", "She fell & hurt herself on the road ."]
TEXT = "\r\n".join(SENTENCES)
CLUSTERS = [["Ann Lee", "She", "herself"]]


def make_corenlp_record(text=TEXT):
    sentences = [[]]
    for match in re.finditer(r"(\s*)(\S+)", text):
        sentences[-1].append(
            {"word": match[2], "originalText": match[2], "before": match[1]}
            | {"characterOffsetBegin": count_utf16_units(text[: match.start(2)])}
            | {"characterOffsetEnd": count_utf16_units(text[: match.end()])}
        )
        sentences += [[]] * (match[2] == ".")
    positions = [(1, 2, 4), (2, 1, 2), (2, 5, 6)]
    chain = [{"sentNum": number, "startIndex": start, "endIndex": end} for number, start, end in positions]
    return {"sentences": [{"tokens": tokens} for tokens in sentences[:-1]], "corefs": {"7": chain}}


def get_mention_texts(document):
    return [[document.text[start:end] for start, end in cluster] for cluster in document.entities]


@pytest.mark.parametrize("extra_fields", [{}, {"text": TEXT, "docId": "a.1.txt"}])
def test_corenlp_read_returns_text_sentences_and_clusters(write_file, extra_fields):
    [document] = read(write_file("a.1.txt.json", json.dumps(make_corenlp_record() | extra_fields, indent=2)))
    assert (document.id, document.text, document.events) == ("a.1", TEXT, None)
    assert [TEXT[start:end] for start, end in document.sentences] == SENTENCES
    assert get_mention_texts(document) == CLUSTERS


def test_corenlp_read_rejects_out_of_range_mention(write_file):
    record = make_corenlp_record()
    record["corefs"]["7"][0]["sentNum"] = 0
    with pytest.raises(InputError, match="sentence 0"):
        list(read(write_file("a.json", record)))


@given(draw_mutated_json(make_corenlp_record()) | draw_mutated_json(make_corenlp_record() | {"text": TEXT}))
def test_corenlp_read_yields_document_or_input_error_for_mutated_record(record):
    assert_documents_or_errors("a.json", json.dumps(record), [None, "corenlp"])


@pytest.mark.parametrize(
    ("text", "clusters"),
    [
        (TEXT, CLUSTERS),
        ("A title\n\n" + TEXT.replace(" .", ".\u200b").replace("\r", ""), CLUSTERS),
        (TEXT.replace("\r\n", " Photo by Bo. "), CLUSTERS),
        (SENTENCES[1], [["She", "herself"]]),
        (TEXT.replace("😀", "&#x1f600;") + " It rained.", [["She", "herself"]]),
    ],
)
def test_join_entities_projects_clusters_onto_same_words(write_file, tmp_path, caplog, text, clusters):
    write_file("coref/nw/a.sgm.json", make_corenlp_record())
    events = [{"start": 0, "end": 1, "type": "A"}]
    [document] = read(
        write_file("gold.jsonl", {"id": "a", "text": text, "events": events}), entities=tmp_path / "coref"
    )
    assert (document.text, len(document.events), get_mention_texts(document)) == (text, 1, clusters)
    assert ("the texts differ at their span: 1" in caplog.text) == (clusters != CLUSTERS)


def test_join_entities_counts_unmatched_documents(write_file, caplog):
    clusters = write_file(
        "c.jsonl", to_json_lines(*({"id": id, "text": "He", "entities": [[[0, 2]]]} for id in (1, 3)))
    )
    documents = read(
        write_file("a.jsonl", to_json_lines(*({"id": id, "text": "He"} for id in "12"))), entities=clusters
    )
    assert [document.entities for document in documents] == [[[(0, 2)]], None]
    assert "`entities` has no clusters: 1" in caplog.text
    assert "whose id no document has: 1" in caplog.text


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"id": "b", "text": TEXT, "entities": []}], 'ids such as "b", and the input has "a"'),
        ([{"id": "a", "text": TEXT}], "no document with an id and clusters"),
        ([{"id": "a", "text": "Quite another story.", "entities": []}], r"differs from that of .*c\.jsonl:1"),
        ([{"id": "a", "text": TEXT, "entities": match} for match in ([], [[[0, 1]]])], "twice"),
    ],
)
def test_join_entities_rejects_inconsistent_clusters(write_file, records, cause):
    with pytest.raises(InputError, match=cause):
        list(
            read(
                write_file("a.jsonl", {"id": "a", "text": TEXT}),
                entities=write_file("c.jsonl", to_json_lines(*records)),
            )
        )
