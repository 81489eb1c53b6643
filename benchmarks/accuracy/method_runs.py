"""Compares each published method with a control that has the same encoder, head and number of updates."""

from collections.abc import Iterator
from typing import Any

from benchmarks.accuracy.run import SMALL_ENCODER, Run

COMMON_SETTINGS = {
    "encoder.name": SMALL_ENCODER,
    "encoder.freeze_embeddings": True,
    "context.budget": 128,
    "export.weights": "torch",
}
SHALLOW_SETTINGS = COMMON_SETTINGS | {"encoder.layers": 2}
UPDATE_COUNTS = {"casie": 3400, "genia2013": 1500, "mlee": 1500}
NO_MIXER = {"mixer.kind": "none"}
NO_CONTEXT = {"context.kind": "none"}
DENSS_ABLATIONS = {
    "no-type-names": {"space.names": False},
    "no-sentence-attention": {"gated.sentence": False},
    "no-document-attention": {"gated.document": False},
    "no-gate": {"gated.gate": False},
    "no-lstm": {"gated.lstm": False},
}
SENTENCE_CACHE = {"remember": {"mixer.remember": True}}
PUBLISHED_TRIGGER_WEIGHT = {"weight-5": {"head.trigger_weight": 5}}
MIXER_ABLATIONS = {  # by corpus, then by recipe
    "mlee-methods": {"denss-paper": {}, "hbtngma": PUBLISHED_TRIGGER_WEIGHT},
    "casie-shallow": {"denss-paper": SENTENCE_CACHE, "hbtngma": PUBLISHED_TRIGGER_WEIGHT},
    "genia2013-shallow": {"denss-paper": SENTENCE_CACHE, "hbtngma": {}},
    "mlee-shallow": {"denss-paper": SENTENCE_CACHE | DENSS_ABLATIONS},
}
ED3C_ABLATIONS = {
    "top-k": {"selector.sequential": False},
    "no-task": {"reward.task": 0},
    "no-similarity": {"reward.similarity": 0},
    "no-discourse": {"reward.discourse": 0},
}


def iter_method_runs() -> Iterator[Run]:
    yield from _iter_mixer_runs()
    yield from _iter_selector_runs()
    yield from _iter_maven_runs()
    yield from _iter_paper_size_runs()


def _iter_with_control(
    corpus: str, recipe: str, settings: dict[str, Any], control_overrides: dict[str, Any]
) -> Iterator[Run]:
    yield Run(corpus, f"{recipe}-control", recipe, 0, settings | control_overrides)
    yield Run(corpus, recipe, recipe, 0, settings, f"{recipe}-control")


def _iter_ablations(
    corpus: str, recipe: str, settings: dict[str, Any], ablations: dict[str, dict[str, Any]]
) -> Iterator[Run]:
    for name, overrides in ablations.items():
        yield Run(corpus, f"{recipe}-{name}", recipe, 0, settings | overrides, recipe)


def _iter_mixer_runs() -> Iterator[Run]:
    for corpus, ablations_by_recipe in MIXER_ABLATIONS.items():
        name, _, variant = corpus.partition("-")
        settings = SHALLOW_SETTINGS if variant == "shallow" else COMMON_SETTINGS
        settings = settings | {"train.min_updates": UPDATE_COUNTS[name]}
        for recipe, ablations in ablations_by_recipe.items():
            yield from _iter_with_control(corpus, recipe, settings, NO_MIXER)
            yield from _iter_ablations(corpus, recipe, settings, ablations)


def _iter_selector_runs() -> Iterator[Run]:
    """An MLEE sentence has about 35 tokens, so about two of a passage's four candidates fit."""
    settings = SHALLOW_SETTINGS | {"context.budget": 112, "train.batch_size": 8, "train.epochs": 5}
    yield from _iter_with_control("mlee-passages", "ed3c-paper", settings, NO_CONTEXT)
    yield from _iter_ablations("mlee-passages", "ed3c-paper", settings, ED3C_ABLATIONS)


def _iter_maven_runs() -> Iterator[Run]:
    settings = COMMON_SETTINGS | {"train.epochs": 5, "train.batch_pieces": 2048}
    # A `neighbors` input is about four times as long as its target.
    batch_settings = {"neighbors": {"train.batch_pieces": 7168}}
    yield Run("maven-methods", "sentence", "sentence", 0, settings)
    for recipe in "packed", "neighbors", "ed3c", "denss":
        yield Run("maven-methods", recipe, recipe, 0, settings | batch_settings.get(recipe, {}), "sentence")
    yield from _iter_with_control("maven-methods", "denss-paper", settings, NO_MIXER)


def _iter_paper_size_runs() -> Iterator[Run]:
    """BERT-base with 512 tokens, as the recipes have them."""
    settings: dict[str, Any] = {"train.epochs": 4, "export.weights": "torch"}
    yield from _iter_with_control("casie-paper", "denss-paper", settings, NO_MIXER)
    settings = settings | {"train.epochs": 3, "train.quiet_share": 0.4}
    yield from _iter_with_control("casie-paper", "ed3c-paper", settings, NO_CONTEXT)
