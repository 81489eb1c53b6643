"""Training of a learned context."""

import random

import pytest
from helpers import tiny
from helpers.training import build_gold_examples

import docevent
from docevent import Document, Event
from docevent.training.initialization import initialize_model
from docevent.training.reinforce import ReinforceObjective
from docevent.training.settings import resolve_settings

pytestmark = pytest.mark.usefixtures("no_export")

TYPE_BY_CUE = {"Prices rose.": "Buy", "It rained.": "Meet", "Nobody knew.": "Attack"}
DISTRACTORS = ["Ada was quiet.", "Bo was in the town.", "That day was quiet."]


def generate_cued_documents(count, seed):
    """Yield documents in which one of eleven context sentences determines the type of "met"."""
    rng = random.Random(seed)
    for cue in rng.choices(list(TYPE_BY_CUE), k=count):
        context = [cue, *rng.choices(DISTRACTORS, k=10)]
        text = " ".join(["Ada met Bo.", *rng.sample(context, len(context))])
        yield Document(text, events=[Event(4, 7, TYPE_BY_CUE[cue])], meta={"cue": cue})


def test_objective_updates_predictor_and_selector_in_separate_phases(encoder):
    settings = resolve_settings("ed3c-paper", [{"encoder.name": str(encoder)}])
    model = initialize_model(settings, ["Attack", "Buy", "Meet"])
    examples = build_gold_examples(model, tiny.generate_corpus(4))
    objective = ReinforceObjective(model, examples)
    for phase, expected_stages in enumerate([{"encoder", "tagger"}, {"scout", "selector"}]):
        objective.zero_grad()
        objective(examples, phase).backward()
        names = {name for name, parameter in model.network.named_parameters() if parameter.grad is not None}
        assert {name.partition(".")[0] for name in names} == expected_stages


def test_pairwise_recipe_logs_its_cost_before_training(encoder, tmp_path, caplog):
    caplog.set_level("INFO", "docevent")
    document = Document("Ada met Bo. " * 10, events=[Event(4, 7, "Meet")])
    record = docevent.train([document], tmp_path / "m", recipe="ed3c-paper", encoder=encoder, epochs=1)
    assert caplog.text.index("encodes 90 sentence pairs") < caplog.text.index("Epoch 1")
    assert record.entities == {"names": 1}


def test_selector_learns_to_select_the_sentence_that_determines_the_type(encoder, tmp_path):
    settings = tiny.FAST_SETTINGS | {
        "train.batch_pieces": 256,
        "train.batch_size": 32,
        "train.new_learning_rate": 0.003,
    }
    settings |= {"context.budget": 16, "selector.practice": 2}
    documents = generate_cued_documents(100, seed=0)
    docevent.train(documents, tmp_path / "m", recipe="ed3c", encoder=encoder, epochs=6, settings=settings)
    predicted = docevent.load(tmp_path / "m").detect_many(generate_cued_documents(30, seed=1), explain=True)
    selected_cue_count = sum(
        any(
            sentence["text"] == document.meta["cue"]
            for event in document.events
            for sentence in event.meta["context"]
        )
        for document in predicted
    )
    assert selected_cue_count >= 15  # two random selections among eleven would give five or six
