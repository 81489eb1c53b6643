"""Resolves a run's settings from a recipe, which is a TOML file of settings, and from overrides."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from docevent.config import Settings, get_section_keys
from docevent.errors import SettingError, suggest_name
from docevent.event import parse_tasks
from docevent.nn.base import NetworkComponent
from docevent.nn.heads import HEADS
from docevent.nn.mixers import MIXERS
from docevent.paths import PathLike, check_accessible
from docevent.pipeline.context import CONTEXTS, Context
from docevent.toml_files import flatten_tables, read_toml

logger = logging.getLogger("docevent")

DEFAULT_RECIPE = "balanced"
_RECIPE_DIRECTORY = Path(__file__).with_name("recipes")
_COMPONENT_KEYS = get_section_keys("context", "selector", "reward", "mixer", "gated", "head", "space")


def list_recipes() -> list[str]:
    return sorted(path.stem for path in _RECIPE_DIRECTORY.glob("*.toml"))


def resolve_settings(
    recipe: PathLike | None, overrides: Iterable[Mapping[str, Any]] = (), initial: Settings | None = None
) -> Settings:
    """Return validated settings in which every key without effect has its default value.

    `initial` is the settings of the model that training continues from. It supplies the architecture, but
    not the optimization, export or decoding settings.
    """
    settings = Settings() if initial is None else _inherit_settings(initial, has_recipe=recipe is not None)
    explicit_keys: set[str] = set()
    if recipe is not None or initial is None:
        path = _find_recipe(recipe or DEFAULT_RECIPE)
        tables = read_toml(path, 'Write lines such as context.kind = "packed".')
        settings = settings.with_overrides(tables, str(path))
        if initial is not None:
            settings = settings.with_overrides({"encoder.name": initial.encoder.name})
        if path.parent != _RECIPE_DIRECTORY:
            explicit_keys.update(dict(flatten_tables(tables)))
    for tables in map(dict, overrides):
        settings = settings.with_overrides(tables)
        explicit_keys.update(dict(flatten_tables(tables)))
    for component in _get_components(settings):
        component.validate_settings(settings)
    if settings.train.tasks != "auto":
        parse_tasks(settings.train.tasks)
    unused_keys = _get_unused_keys(settings)
    if ignored_keys := sorted(unused_keys & explicit_keys):
        logger.warning(
            "These settings have no effect with the chosen context, mixer and head: %s.",
            ", ".join(ignored_keys),
        )
    return settings.with_defaults(unused_keys)


def _inherit_settings(initial: Settings, has_recipe: bool) -> Settings:
    reset_keys = get_section_keys("train", "export", "decoder") | {"encoder.freeze_layers"}
    if has_recipe:
        # A recipe lists only its differences from the default components, so the other keys are reset.
        reset_keys |= get_section_keys("mixer") | _get_unused_keys(Settings())
        reset_keys -= {"context.entities"}
        if HEADS[initial.head.kind] is not HEADS[Settings().head.kind]:
            reset_keys |= get_section_keys("head")
    # Without a recipe, training continues as under the default recipe, which learns every annotated task.
    return initial.with_defaults(reset_keys).with_overrides({} if has_recipe else {"train.tasks": "auto"})


def _find_recipe(recipe: PathLike) -> Path:
    path = _RECIPE_DIRECTORY / f"{recipe}.toml" if recipe in list_recipes() else Path(recipe)
    if not check_accessible(path).is_file():
        hint = suggest_name(str(recipe), list_recipes())
        raise SettingError(f"'{recipe}' is neither a file nor a bundled recipe. {hint}")
    return path


def _get_components(settings: Settings) -> list[type[Context | NetworkComponent]]:
    return [CONTEXTS[settings.context.kind], MIXERS[settings.mixer.kind], HEADS[settings.head.kind]]


def _get_unused_keys(settings: Settings) -> set[str]:
    return _COMPONENT_KEYS.difference(
        *(part.get_setting_keys(settings) for part in _get_components(settings))
    )
