"""The options of `evaluate` and `compare` for arguments, realis and coreference."""

from dataclasses import replace

import pytest
from helpers.event_corpus import generate_documents, remove_annotations
from helpers.scoring import ATTACKED, RAID, create_corpus

import docevent
from docevent import InputError, SettingError
from docevent.pipeline.events.output import merge_events
from docevent.scoring import Counts, score

GOLD = generate_documents(8, seed=2)


def test_evaluate_with_gold_triggers_scores_only_other_tasks(event_model):
    predicted = docevent.load(event_model).detect_many(map(remove_annotations, GOLD), keep_triggers=True)
    scores = docevent.evaluate(GOLD, model=event_model, keep_triggers=True)
    assert scores == replace(score(GOLD, predicted), gold_triggers=True)
    assert list(scores.headline_scores) == ["arguments", "realis", "coreference"]


def test_evaluate_hides_gold_annotations_from_model(event_model):
    detector = docevent.load(event_model, tasks="realis", keep_triggers=True)
    assert list(docevent.evaluate(GOLD, model=detector).headline_scores) == ["realis"]


def test_compare_gives_both_detectors_all_gold_triggers(event_model):
    detector = docevent.load(event_model)
    comparison = docevent.compare(GOLD, detector, detector, keep_triggers=True, only="Attack")
    assert comparison.first == comparison.second
    assert comparison.arguments.interval == (0, 0)


def test_evaluate_filters_both_sides_by_realis():
    gold = create_corpus([ATTACKED, replace(RAID, realis="generic")])
    predicted = create_corpus([ATTACKED, RAID])
    assert docevent.evaluate(gold, predictions=predicted, realis="Actual").classification == Counts(1, 2, 1)
    with pytest.raises(SettingError, match="no realis label 'actul'"):
        docevent.evaluate(gold, predictions=predicted, realis="actul")
    with pytest.raises(InputError, match="has no realis label"):
        docevent.evaluate(gold, predictions=map(remove_annotations, predicted), realis="actual")


def test_evaluate_with_merge_pools_arguments_on_both_sides(caplog):
    gold, merged = create_corpus([ATTACKED, RAID]), create_corpus(merge_events([ATTACKED, RAID]))
    for predicted in gold, merged:
        scores = docevent.evaluate(gold, predictions=predicted, merge=True)
        assert (scores.classification, scores.arguments.headline) == (Counts(2, 2, 2), Counts(6, 6, 6))
    assert not caplog.messages
    assert docevent.evaluate(gold, predictions=merged).arguments.headline == Counts(4, 6, 4)
    assert "Use `merge=True`" in caplog.text


def test_evaluate_raises_if_no_task_can_be_scored(event_model):
    triggers = list(map(remove_annotations, GOLD))
    with pytest.raises(InputError, match="nothing to score: `keep_triggers` is set"):
        docevent.evaluate(triggers, model=event_model, keep_triggers=True)
    partial_gold = [replace(document, meta={"partial_triggers": True}) for document in GOLD]
    with pytest.raises(InputError, match="nothing to score: the gold annotates only some triggers"):
        docevent.evaluate(partial_gold, predictions=triggers)


@pytest.mark.parametrize("options", [{"keep_triggers": True}, {"tasks": "realis"}])
def test_evaluate_rejects_model_option_with_predictions(options):
    with pytest.raises(SettingError, match=f"`{next(iter(options))}` appl"):
        docevent.evaluate(GOLD, predictions=GOLD, **options)
