"""The start of a default run on a small corpus."""

import pytest
from helpers import tiny

import docevent
from docevent import Document, Event
from docevent.models.lookup import find_model
from docevent.training.corpus import Corpus
from docevent.training.small_data import has_encoder_choice, select_small_data_model

ENGLISH = Document("The police arrested a man at the station.", events=[Event(11, 19, "Arrest")])
GERMAN = Document("Die Polizei verhaftete gestern einen Mann am Bahnhof.", events=[Event(12, 22, "Arrest")])


def test_train_starts_from_the_bundled_encoder_without_its_types(tmp_path):
    documents = tiny.generate_corpus(10)
    record = docevent.train(
        documents, tmp_path / "m", epochs=1, settings={"export.weights": "torch", "head.dropout": 0.2}
    )
    manifest = find_model(record.path).manifest
    assert manifest.architecture == find_model("frames").manifest.architecture
    assert set(manifest.types) == {event.type for document in documents for event in document.events}
    assert (manifest.settings.head.scheme, manifest.settings.encoder.freeze_layers) == ("bioes", 0)
    assert (manifest.settings.head.kind, manifest.settings.head.dropout) == ("crf", 0.2)
    assert (manifest.settings.train.learning_rate, manifest.settings.train.quiet_share) == (4e-4, 0.4)
    assert not manifest.is_few_shot


@pytest.mark.parametrize(
    ("documents", "is_selected"),
    [([ENGLISH] * 500, True), ([ENGLISH] * 501, False), ([GERMAN], False), ([ENGLISH, GERMAN], False)],
)
def test_select_small_data_model_requires_a_small_english_corpus(documents, is_selected):
    assert bool(select_small_data_model(Corpus(documents, [], False, []))) == is_selected


@pytest.mark.parametrize(
    ("recipe", "overrides", "expected"),
    [
        (None, {"train.epochs": 2}, False),
        ("balanced", {}, False),
        ("sentence", {}, True),
        (None, {"encoder": {"layers": 2}}, True),
    ],
)
def test_has_encoder_choice_detects_recipes_and_encoder_settings(recipe, overrides, expected):
    assert has_encoder_choice(recipe, [overrides]) == expected
