"""Selects a bundled, event-trained encoder as the start for a small corpus."""

import logging
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from docevent import defaults
from docevent.config import Settings
from docevent.models.directory import ModelDirectory
from docevent.models.lookup import find_model
from docevent.paths import PathLike
from docevent.pipeline.language import identify_languages
from docevent.segmentation import split_sentences
from docevent.toml_files import flatten_tables
from docevent.training.corpus import Corpus
from docevent.training.settings import DEFAULT_RECIPE

logger = logging.getLogger("docevent")

_MAX_TRIGGER_COUNT = 500
_SMALL_DATA_SETTINGS = {
    "head.kind": "crf",
    "head.dropout": 0.3,
    "train.learning_rate": 4e-4,
    "train.quiet_share": 0.4,  # with few triggers, recall is far below precision
    "encoder.freeze_layers": 0,
}


def has_encoder_choice(recipe: PathLike | None, overrides: Iterable[Mapping[str, Any]]) -> bool:
    """Return whether the arguments of `train` select an encoder, or a setting of one."""
    keys = (key for tables in overrides for key, _ in flatten_tables(tables))
    return recipe not in (None, DEFAULT_RECIPE) or any(key.startswith("encoder.") for key in keys)


def select_small_data_model(corpus: Corpus) -> ModelDirectory | None:
    """Return None if the corpus is large enough for a pretrained encoder, or isn't all English."""
    sentences = (entry.text[start:end] for entry in corpus.train for start, end in split_sentences(entry))
    if corpus.trigger_counts.total() > _MAX_TRIGGER_COUNT or identify_languages(sentences) != ["en"]:
        return None
    logger.info(
        "The training set has at most %d triggers, so it starts from the encoder of '%s'. "
        "Set `encoder` to use another.",
        _MAX_TRIGGER_COUNT,
        defaults.MODEL_FOR_TYPES,
    )
    return find_model(defaults.MODEL_FOR_TYPES)


def apply_small_data_settings(
    settings: Settings, model: ModelDirectory, overrides: Iterable[Mapping[str, Any]]
) -> Settings:
    """Return `settings` for the encoder of `model`. The user's `overrides` keep their precedence."""
    settings = settings.model_copy(update={"encoder": model.manifest.settings.encoder})
    return reduce(Settings.with_overrides, [_SMALL_DATA_SETTINGS, *overrides], settings)
