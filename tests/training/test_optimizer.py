"""The learning rate, weight decay and frozen state of each parameter."""

import pytest
from helpers import tiny

from docevent.training.initialization import initialize_model
from docevent.training.optimizer import create_optimizer
from docevent.training.settings import resolve_settings

ENCODER_RATE, NEW_RATE, OUTPUT_RATE, DECAY = 1e-4, 2e-3, 2e-2, 0.01


@pytest.fixture(scope="module")
def two_layer_encoder(tmp_path_factory):
    return tiny.save_encoder(tmp_path_factory.mktemp("encoder"), num_hidden_layers=2)


def get_hyperparameters(encoder, recipe, overrides):
    """Return (learning rate, weight decay) by parameter name, or None for a frozen parameter."""
    rates = {"train.learning_rate": ENCODER_RATE, "train.new_learning_rate": NEW_RATE}
    settings = resolve_settings(recipe, [{"encoder.name": str(encoder)} | rates | overrides])
    network = initialize_model(settings, ["Attack"]).network
    by_identity = {
        id(parameter): (pytest.approx(group["lr"]), group["weight_decay"])
        for group in create_optimizer(network, settings.train).param_groups
        for parameter in group["params"]
    }
    return {name: by_identity.get(id(parameter)) for name, parameter in network.named_parameters()}


EMBEDDINGS = "transformer.embeddings.word_embeddings.weight"
POSITIONS = "transformer.embeddings.position_embeddings.weight"
LAYER_0, LAYER_1 = (f"transformer.encoder.layer.{index}.output.dense" for index in range(2))


@pytest.mark.parametrize(
    ("recipe", "overrides", "expected"),
    [
        (
            "sentence",
            {},
            {
                f"encoder.{EMBEDDINGS}": None,
                f"encoder.{POSITIONS}": (ENCODER_RATE, DECAY),
                f"encoder.{LAYER_0}.weight": (ENCODER_RATE, DECAY),
                f"encoder.{LAYER_0}.bias": (ENCODER_RATE, 0),
                "encoder.rank.weight": (NEW_RATE, DECAY),
                "tagger.head.output.weight": (OUTPUT_RATE, DECAY),
                "tagger.head.output.bias": (OUTPUT_RATE, 0),
            },
        ),
        (
            "sentence",
            {"encoder.freeze_layers": 1, "encoder.freeze_embeddings": False},
            {
                f"encoder.{EMBEDDINGS}": None,
                f"encoder.{POSITIONS}": None,
                f"encoder.{LAYER_0}.weight": None,
                f"encoder.{LAYER_1}.weight": (ENCODER_RATE, DECAY),
            },
        ),
        (
            "ed3c-paper",
            {},
            {
                f"encoder.{EMBEDDINGS}": (ENCODER_RATE, DECAY),
                f"scout.{LAYER_0}.weight": (ENCODER_RATE, DECAY),
                "scout.rank.weight": (NEW_RATE, DECAY),
                "selector.score.weight": (NEW_RATE, DECAY),
                "tagger.head.hidden.0.weight": (NEW_RATE, DECAY),
                "tagger.head.output.weight": (OUTPUT_RATE, DECAY),
            },
        ),
        ("ed3c", {}, {"scout.table.weight": None, "scout.detectors.weight": (NEW_RATE, DECAY)}),
        ("similar", {}, {f"scout.{LAYER_1}.weight": None, "scout.rank.weight": None}),
        (
            "denss-paper",
            {},
            {"tagger.mixer.gate.weight": (NEW_RATE, DECAY), "tagger.head.identify.bias": (NEW_RATE, 0)},
        ),
        (
            "hbtngma",
            {},
            {
                "tagger.head.first_tags.weight": (NEW_RATE, DECAY),
                "tagger.head.output.weight": (OUTPUT_RATE, DECAY),
            },
        ),
    ],
)
def test_optimizer_assigns_rate_and_decay_per_parameter(two_layer_encoder, recipe, overrides, expected):
    hyperparameters = get_hyperparameters(two_layer_encoder, recipe, overrides)
    assert {name: hyperparameters[name] for name in expected} == expected
