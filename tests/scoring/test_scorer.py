import json
import random
import subprocess
import sys
import tracemalloc
from dataclasses import astuple

import pytest
from helpers.scoring import BREACH, TEXT, create_corpora, create_document
from nervaluate import Evaluator

from docevent.errors import SettingError
from docevent.scoring import Confusion, Counts, score


def test_score_matches_precomputed_metrics():
    gold = [
        create_document((0, 1, "A"), (2, 3, "A"), (4, 5, "A"), (6, 7, "B")),
        create_document((0, 1, "A"), (2, 3, "B")),
    ]
    predicted = [
        create_document((0, 1, "A"), (2, 3, "B"), (6, 7, "B"), (8, 9, "C")),
        create_document((0, 1, "B")),
    ]
    scores = score(gold, predicted)
    assert scores.classification == Counts(correct=2, predicted=5, gold=6)
    assert scores.identification == Counts(correct=4, predicted=5, gold=6)
    assert scores.types == {"A": Counts(1, 1, 4), "B": Counts(1, 3, 2), "C": Counts(0, 1, 0)}
    assert astuple(scores.macro) == pytest.approx((4 / 9, 1 / 4, 4 / 15))
    assert [astuple(confusion) for confusion in scores.confusions] == [
        ("A", "B", 2),
        (None, "C", 1),
        ("A", None, 1),
        ("B", None, 1),
    ]
    record = scores.to_dict()
    assert json.loads(json.dumps(record)) == record
    assert record["classification"] == pytest.approx(
        {"precision": 2 / 5, "recall": 1 / 3, "f1": 4 / 11, "correct": 2, "predicted": 5, "gold": 6}
    )


def test_score_deduplicates_events_by_span_and_type():
    scores = score([create_document(BREACH, BREACH, (2, 13, "Theft"))], [create_document(BREACH, BREACH)])
    assert (scores.classification, scores.identification) == (Counts(1, 1, 2), Counts(1, 1, 1))
    assert scores.confusions == [Confusion("Theft", None, 1)]


def convert_to_nervaluate(document):
    return [{"label": event.type, "start": event.start, "end": event.end - 1} for event in document.events]


@pytest.mark.parametrize("seed", range(20))
def test_score_agrees_with_nervaluate(seed):
    # nervaluate matches greedily, which is optimal only if no trigger overlaps two others.
    # Each trigger therefore stays inside one of seven disjoint ranges.
    rng = random.Random(seed)

    def sample_events():
        starts = [start for start in range(0, 28, 4) if rng.random() < 0.7]
        return [
            (start + rng.randrange(2), start + rng.randrange(2, 4), rng.choice("ABC")) for start in starts
        ]

    gold, predicted = ([create_document(*sample_events()) for _ in range(15)] for _ in range(2))
    records = (list(map(convert_to_nervaluate, corpus)) for corpus in (gold, predicted))
    reference = Evaluator(*records, tags=list("ABC"), loader="dict").evaluate()
    exact, overlap = (score(gold, predicted, match=match, resamples=0) for match in ("exact", "overlap"))
    for counts, expected in [
        (exact.classification, reference["overall"]["strict"]),
        (exact.identification, reference["overall"]["exact"]),
        (overlap.classification, reference["overall"]["ent_type"]),
        *((exact.types[name], reference["entities"][name]["strict"]) for name in "ABC"),
    ]:
        assert counts == Counts(expected.correct, expected.actual, expected.possible)
        assert (counts.precision, counts.recall, counts.f1) == pytest.approx(
            (expected.precision, expected.recall, expected.f1)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"match": "overlaps"}, "Did you mean 'overlap'"),
        ({"resamples": -1}, "resamples"),
        ({"seed": -1}, "seed"),
    ],
)
def test_score_rejects_invalid_options(options, message):
    with pytest.raises(SettingError, match=message):
        score([create_document(BREACH)], [create_document(BREACH)], **options)


def test_score_warns_about_disjoint_types_but_not_about_empty_predictions(caplog):
    gold = [create_document(BREACH)]
    assert score(gold, [create_document()]).classification.f1 == 0
    assert not caplog.text
    assert score(gold, [create_document((2, 13, "Attack"))]).identification.f1 == 1
    assert "share no type" in caplog.text


def test_score_does_not_retain_streamed_documents():
    def iter_documents():  # 11 MB of text
        return (create_document(BREACH, id=index, text=TEXT * 200 + str(index)) for index in range(2000))

    score(*create_corpora((1, 1), (1, 0)))  # triggers NumPy's lazy imports before memory is traced
    tracemalloc.start()
    scores = score(iter_documents(), iter_documents())
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scores.classification.correct == 2000
    assert peak_bytes < 1_000_000


def test_scoring_import_loads_no_models_or_formats():
    script = "import sys, docevent.scoring; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    modules = set(process.stdout.split())
    assert "docevent.scoring.scorer" in modules
    assert not modules & {"docevent.formats", "docevent.models", "docevent.pipeline"}
