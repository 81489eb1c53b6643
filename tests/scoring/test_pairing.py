from dataclasses import replace

import pytest
from helpers.scoring import BREACH, TEXT, THEFT, create_document

from docevent import Document, InputError
from docevent.scoring import Counts, score

DOCUMENT_A = create_document(BREACH, id="a", source="g:1")
DOCUMENT_B = create_document(id="b")


def test_score_pairs_by_id_and_counts_unpaired_documents(caplog):
    gold = [create_document(BREACH, id=1), *(create_document(THEFT, id=id) for id in ("2", 3, 4))]
    predicted = [
        create_document(id="x"),
        create_document(id="x"),
        create_document(THEFT, id=2),
        Document(TEXT, 4),
        create_document(BREACH, id="1"),
        create_document(id="y"),
    ]
    scores = score(iter(gold), iter(predicted))
    assert scores.classification == Counts(2, 2, 4)
    assert (scores.documents, scores.missing, scores.ignored) == (4, 2, 3)
    assert "lack 2 of 4 gold documents" in caplog.text
    assert "Ignored 3" in caplog.text


@pytest.mark.parametrize(
    ("gold_ids", "predicted_ids"),
    [((None, None), (None, None)), ("ab", (None, None)), ((None, None), "aa"), [(0, None)] * 2],
)
def test_score_pairs_by_position_without_ids(gold_ids, predicted_ids, caplog):
    gold, predicted = (
        [create_document(BREACH, id=first_id), create_document(THEFT, id=second_id)]
        for first_id, second_id in (gold_ids, predicted_ids)
    )
    assert score(gold, predicted).classification == Counts(2, 2, 2)
    assert not caplog.text


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        (
            [DOCUMENT_A],
            [create_document(id="a", text=TEXT.upper(), source="p:1")],
            "^p:1: the text .* differs .*g:1",
        ),
        ([create_document(BREACH)], [create_document(text="other")], "differs .* paired by position"),
        ([DOCUMENT_A, Document(TEXT, "b", source="g:2")], [DOCUMENT_A], "^g:2: .*unlabelled"),
        ([DOCUMENT_A], [Document(TEXT, "a", source="p:1")], "^p:1: .*have no 'events'"),
        ([create_document(source="g:1")], [create_document(BREACH)], "^g:1: no gold document has an event"),
        ([], [DOCUMENT_A], "gold contains no documents"),
        ([DOCUMENT_A], [], "predictions contain no documents"),
        ([DOCUMENT_A], [DOCUMENT_B], "share no id .*'b'.*'a'"),
        (
            [DOCUMENT_A, replace(DOCUMENT_A, source="g:2")],
            [DOCUMENT_A],
            "^g:2: the id 'a' occurs more than once in the gold",
        ),
        (
            [DOCUMENT_A],
            [DOCUMENT_A, replace(DOCUMENT_A, source="p:2")],
            "^p:2: .*more than once in the predictions",
        ),
        ([DOCUMENT_A, DOCUMENT_B], [DOCUMENT_A, DOCUMENT_A, DOCUMENT_B], "'a' occurs .* in the predictions"),
        ([DOCUMENT_B, DOCUMENT_A], [DOCUMENT_A, DOCUMENT_A, DOCUMENT_B], "'a' occurs .* in the predictions"),
    ],
)
def test_score_rejects_invalid_corpora(gold, predicted, message):
    with pytest.raises(InputError, match=message):
        score(gold, predicted)
