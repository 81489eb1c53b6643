"""Applies `ModelOptions` to a manifest, so that saved and pickled copies keep them."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypedDict, Unpack

import regex

from docevent import defaults
from docevent.errors import SettingError, suggest_name
from docevent.event import split_names
from docevent.models.directory import BUNDLED_DIRECTORY, ModelDirectory
from docevent.models.lookup import ModelSource, find_model
from docevent.models.manifest import MATCHER_FILE
from docevent.paths import PathLike
from docevent.pipeline.events.output import OutputOptions, select_tasks
from docevent.pipeline.language import identify_languages
from docevent.pipeline.type_examples import (
    TypeExamples,
    TypesSource,
    add_corrections,
    parse_example,
    read_types,
)

TypeFilter = str | Sequence[str]
"""Type names, or parents such as `Justice` for every `Justice.*`. A string may list several with commas.

A name in lower case ignores case and may omit parents, so `attack` matches `Conflict.Attack`.
"""

_WORD_SEPARATOR = regex.compile(r"[\W_]+")
_NON_LATIN_LETTER = regex.compile(r"(?=\p{L})\P{Latin}")


class ModelOptions(TypedDict, total=False):
    """The keyword arguments that change which events a model returns."""

    types: TypesSource | None
    """A TOML file, or a mapping of that shape, that defines event types by examples."""
    corrections: PathLike | Sequence[PathLike] | None
    """Marked tables from `docevent.review`, which refine `types` or a model that was saved with types."""
    threshold: float | None
    """The minimum event score."""
    only: TypeFilter | None
    """The event types to keep."""
    tasks: str | Sequence[str] | None
    """The tasks to perform. The default is all of the model's."""
    keep_triggers: bool | None
    """Annotate the documents' existing triggers instead of detecting triggers."""
    realis: str | Sequence[str] | None
    """The realis labels of the events to keep."""
    merge: bool | None
    """Return one event for each coreference cluster."""


def resolve_model(model: ModelSource | None = None, **options: Unpack[ModelOptions]) -> ModelDirectory:
    for name in options.keys() - ModelOptions.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument '{name}'")
    types = options.get("types")
    if model is None:
        model = defaults.MODEL if types is None else defaults.MODEL_FOR_TYPES
    directory = find_model(model)
    if types is not None:
        examples = read_types(types)
        if directory.path.parent == BUNDLED_DIRECTORY:
            _validate_script(examples, directory.path.name)
        # A sentence filter is calibrated only for the model's types and default threshold.
        directory = directory.without_filter().with_threshold(None)
        directory = directory.with_manifest(
            examples=examples, only=None, selected_tasks=None, output=OutputOptions()
        )
        directory = _add_example_languages(directory, examples)
    if directory.manifest.examples and MATCHER_FILE not in directory.manifest.files:
        matcher = find_model(defaults.MODEL_FOR_TYPES).read_file(MATCHER_FILE)
        directory = directory.with_files({MATCHER_FILE: matcher})
    if corrections := options.get("corrections"):
        directory = _add_corrections(directory, corrections)
    if (threshold := options.get("threshold")) is not None:
        if not 0 <= threshold <= 1:
            raise SettingError(f"`threshold` must be between 0 and 1, but is {threshold}.")
        default_threshold = directory.manifest.settings.decoder.threshold
        if threshold < (0.5 if default_threshold is None else default_threshold):
            directory = directory.without_filter()
        directory = directory.with_threshold(threshold)
    if (only := options.get("only")) is not None:
        directory = directory.with_manifest(only=select_types(only, directory.manifest.output_types))
    if (tasks := options.get("tasks")) is not None:
        directory = directory.with_manifest(
            selected_tasks=select_tasks(directory.manifest.active_labels, tasks).tasks
        )
    manifest = directory.manifest
    output = manifest.output.with_overrides(
        manifest.active_labels, options.get("keep_triggers"), options.get("realis"), options.get("merge")
    )
    return directory if output == manifest.output else directory.with_manifest(output=output)


def pop_model_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove the keys of `ModelOptions` from `keywords`, and return them with their values."""
    return {name: keywords.pop(name) for name in ModelOptions.__optional_keys__ & keywords.keys()}


def matches_type_filter(event_type: str, type_filter: TypeFilter) -> bool:
    """The result doesn't depend on the other types, so a stream of documents can be filtered."""
    return any(_matches_name(event_type, name) for name in split_names(type_filter, [event_type]))


def select_types(type_filter: TypeFilter, types: Iterable[str]) -> list[str]:
    """Return the `types` that match. Raise SettingError for a name that matches none."""
    known_types = list(types)
    for name in split_names(type_filter, known_types) or [""]:
        if not any(_matches_name(event_type, name) for event_type in known_types):
            raise SettingError(f"there is no type '{name}'. {_suggest_types(name, known_types)}")
    return [event_type for event_type in known_types if matches_type_filter(event_type, type_filter)]


def _add_corrections(directory: ModelDirectory, source: PathLike | Sequence[PathLike]) -> ModelDirectory:
    from docevent.formats.tables.corrections import read_corrections

    if not (types := directory.manifest.examples):
        raise SettingError(
            "`corrections` refines types that are defined by examples. Add `types`, or pass the table to "
            "`docevent train` to correct a trained model."
        )
    # A sentence filter is calibrated only for the uncorrected predictions.
    examples = add_corrections(types, read_corrections(source, types))
    return directory.without_filter().with_manifest(examples=examples)


def _add_example_languages(directory: ModelDirectory, types: Mapping[str, TypeExamples]) -> ModelDirectory:
    if not (languages := directory.manifest.languages):
        return directory
    texts = (parse_example(text, name).text for name, entry in types.items() for text in entry.examples)
    return directory.with_manifest(
        languages=list(dict.fromkeys(languages + (identify_languages(texts) or [])))
    )


def _validate_script(types: Mapping[str, TypeExamples], model_name: str) -> None:
    """An English encoder splits other scripts into single letters, and would produce false positives."""
    for name, definition in types.items():
        for example in definition.examples or [definition.description]:
            if len(_NON_LATIN_LETTER.findall(example)) > sum(map(str.isalpha, example)) / 2:
                raise SettingError(
                    f"the text {example!r} of '{name}' is not in Latin script, and '{model_name}' "
                    "supports only English. Set `model` to a model with a multilingual encoder."
                )


def _matches_name(event_type: str, name: str) -> bool:
    """A name with a capital letter is exact, so it can tell `Attack` from `Conflict.Attack`."""
    if name.islower():
        return f".{name}." in f".{event_type.lower()}."
    return event_type == name or event_type.startswith(f"{name}.")


def _suggest_types(name: str, types: Sequence[str]) -> str:
    """Suggest the types that contain `name`, or else those with a similar word, or else the closest name."""
    key = name.lower()
    similar = [event_type for event_type in types if key and key in event_type.lower()] or [
        event_type
        for event_type in types
        if get_close_matches(key, _WORD_SEPARATOR.split(event_type.lower()), cutoff=0.75)
    ]
    return f"Did you mean {' or '.join(map(repr, similar))}?" if similar else suggest_name(name, types)
