"""Reads documents from files, directories or standard input, in any format."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, cast

from docevent.document import Document
from docevent.errors import InputError, MissingExtraError, SettingError, suggest_name
from docevent.formats.context import (
    EARLIER_OUTPUTS,
    LABEL_MAP_SYNTAX,
    LabelMap,
    Options,
    ReadContext,
    ReadResult,
    add_error_location,
    format_examples,
    logger,
    normalize_id,
    wrap_os_error,
)
from docevent.formats.date_column import apply_date_column
from docevent.formats.entity_join import join_entities
from docevent.formats.file_discovery import DiscoveryResult, discover_files
from docevent.formats.format_detection import verify_native_format
from docevent.formats.json_records import JSON_SUFFIXES
from docevent.formats.parallel_reading import read_files
from docevent.formats.registry import DOCUMENT_FORMATS, TABLE_FORMATS, Format, get_format
from docevent.formats.source import Source
from docevent.formats.tables.columns import EventTableError
from docevent.paths import PathLike
from docevent.resource_limits import validate_counts
from docevent.toml_files import read_toml

Documents = PathLike | Iterable[PathLike] | Iterable[Document]
Ids = PathLike | Iterable[str | int]

_MAIN_INPUT_OPTIONS = (
    "entities",
    "encoding",
    "text_column",
    "id_column",
    "date_column",
    "date_format",
    "lines",
)
"""The options that don't apply to the files of `entities`."""


class _MissingReaderError(InputError, MissingExtraError):
    """A file's format needs an extra. As an `InputError`, it doesn't stop the reading of other files."""


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    format: str | None = None,
    ids: Ids | None = None,
    labels: PathLike | Mapping[str, Any] | None = None,
    on_error: Callable[[InputError], object] | None = None,
    on_note: Callable[[str, str], object] | None = None,
    workers: int | None = None,
    **format_options: Any,
) -> Iterator[Document]:
    """Return a lazy iterator over the documents in files, directories or `-` (standard input).

    Paths and options are validated eagerly. `ids` is a collection of ids or a file with one id per line; an
    id that matches no document is an error at the end of iteration. `labels` is a TOML file or a mapping
    with the keys `events`, `drop` and `rename`. `on_error` receives the error of each invalid document or
    file, and iteration continues. Warnings are aggregated and logged at the end, unless `on_note` receives
    each as `(category, location)`. `format_options` are the fields of `Options`. Many PDF, Word, HTML,
    Markdown or e-mail files are parsed in `workers` processes, by default one per core.
    """
    validate_counts(workers=workers)
    input_format = None if format is None else get_format(format, "read")
    path_list = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not path_list or path_list.count("-") > 1:
        raise SettingError("expected at least one file or directory, and '-' (standard input) at most once.")
    input_paths = [None if path == "-" else _require_path(path) for path in path_list]
    options = Options.from_keywords(format_options)
    context = ReadContext(options, _load_label_map(labels), read_id_list(ids), on_note)
    results = _iter_results(input_paths, input_format, context, workers)
    if options.entities is not None:
        entity_options = replace(options, **{name: getattr(Options, name) for name in _MAIN_INPUT_OPTIONS})
        entity_context = ReadContext(entity_options, on_warning=context.add_warning)
        entity_results = _iter_results([_require_path(options.entities)], None, entity_context, workers)
        results = join_entities(results, entity_results, context)
    ids_file = os.fspath(ids) if isinstance(ids, str | os.PathLike) else None
    return _filter_results(results, context, on_error or _raise_error, ids_file)


def iter_documents(source: Documents, ids: Ids | None = None, **read_options: Any) -> Iterator[Document]:
    """Iterate over `source`, either paths or documents. `ids` and `read_options` apply only to paths."""
    elements = iter([source] if isinstance(source, str | os.PathLike | Document) else source)
    first_element = next(elements, None)
    if isinstance(first_element, str | os.PathLike):
        return read(cast(Iterable[PathLike], chain([first_element], elements)), ids=ids, **read_options)
    for name, value in ({"ids": ids} | read_options).items():
        if value is not None and name != "on_error":
            raise SettingError(f"'{name}' applies when reading paths. Pass it to docevent.read instead.")
    return map(_require_document, [] if first_element is None else chain([first_element], elements))


def read_id_list(ids: Ids | None) -> dict[str, bool] | None:
    """Return a dict from each normalized id to False, or None if `ids` is None."""
    if isinstance(ids, str | os.PathLike):
        location = os.fspath(ids)
        try:
            lines = Source(_require_path(ids), ReadContext()).read_text().splitlines()
        except OSError as error:
            raise wrap_os_error(error, location) from None
        if not (ids := [line for line in lines if line.strip()]):
            raise InputError("lists no ids. Write one id per line.", location)
    return None if ids is None else dict.fromkeys(map(normalize_id, ids), False)


def _require_document(value: object) -> Document:
    if not isinstance(value, Document):
        raise InputError(
            f"expected paths or Document objects, but got a {type(value).__name__}. "
            "Document.from_dict converts a record."
        )
    return value


def _require_path(path: PathLike) -> Path:
    try:
        os.stat(path)  # noqa: PTH116 (Path("") is the current directory)
    except FileNotFoundError, NotADirectoryError, ValueError:
        raise InputError("no such file or directory. Check the path.", os.fspath(path) or "''") from None
    except OSError as error:
        raise wrap_os_error(error, os.fspath(path)) from None
    return Path(path)


def _load_label_map(labels: PathLike | Mapping[str, Any] | None) -> LabelMap:
    if isinstance(labels, str | os.PathLike):
        return LabelMap.from_dict(read_toml(labels, LABEL_MAP_SYNTAX), os.fspath(labels))
    return LabelMap.from_dict(labels or {})


def _iter_results(
    paths: list[Path | None], explicit_format: Format | None, context: ReadContext, workers: int | None
) -> Iterator[ReadResult]:
    files = _group_sections(discover_files(paths, explicit_format, context))
    return read_files(files, partial(_read_file, is_detected=explicit_format is None), context, workers)


def _group_sections(files: Iterator[DiscoveryResult]) -> Iterator[DiscoveryResult]:
    """Yield the first file of each document, with any others as its `sections`."""
    for _, group in groupby(files, _get_document_key):
        if not isinstance(first_file := next(group), InputError) and first_file[1].get_parent_id:
            first_file[0].sections = [file[0] for file in group if not isinstance(file, InputError)]
        yield first_file


def _read_file(source: Source, format: Format, is_detected: bool) -> Iterator[ReadResult]:
    source.stop_buffering()
    try:
        yield from _start_reader(source, format, is_detected)
    except InputError as error:
        if isinstance(error, EventTableError) and source.is_from_directory:
            source.context.add_warning(EARLIER_OUTPUTS, source.name)
        else:
            yield add_error_location(error, source.name)
    except OSError as error:
        yield wrap_os_error(error, source.name)
    except MemoryError:
        yield InputError("is too large for the available memory. Split it into smaller files.", source.name)
    except MissingExtraError as error:
        yield _MissingReaderError(error.message, source.name)


def _start_reader(source: Source, format: Format, is_detected: bool) -> Iterator[ReadResult]:
    context, results = source.context, format.reader(source)
    if is_detected and format.name == "jsonl":
        results = verify_native_format(results)
    if context.options.date_column and (format in TABLE_FORMATS or format.suffixes == JSON_SUFFIXES):
        results = apply_date_column(results, source)
    if context.options.lines and format in DOCUMENT_FORMATS and format.name != "text":
        context.add_warning("files read whole, because `lines` applies only to plain text", source.name)
    return results


def _get_document_key(file: DiscoveryResult) -> object:
    """Return a key that is equal only for the sections of one multi-file document."""
    if not isinstance(file, InputError):
        source, format = file
        if source.path and format.get_parent_id and (parent_id := format.get_parent_id(source.stem)):
            return source.path.parent, parent_id
    return object()


def _raise_error(error: InputError) -> None:
    raise error


def _filter_results(
    results: Iterator[ReadResult],
    context: ReadContext,
    on_error: Callable[[InputError], object],
    ids_file: str | None,
) -> Iterator[Document]:
    """Apply the `ids` filter and the label map, and report errors and warnings."""
    label_map, seen_labels = context.label_map, set[str]()
    has_label_map = label_map != LabelMap()
    try:
        for result in results:
            if isinstance(result, InputError):
                on_error(result)
            elif not context.is_requested(result.id):
                continue
            elif has_label_map:
                for event in result.events or ():
                    seen_labels.add(event.type)
                    if not label_map.keeps_label(event.type):
                        category = f"annotations labelled '{event.type}' dropped by `labels`"
                        context.add_warning(category, str(result.location))
                yield label_map.relabel_document(result)
            else:
                yield result
    finally:
        context.log_warnings()
    for label in sorted(label_map.referenced_labels - seen_labels):
        hint = suggest_name(label, seen_labels) if seen_labels else ""
        logger.warning("`labels` lists '%s', which no document has. %s", label, hint)
    if missing_ids := [key for key, is_matched in (context.requested_ids or {}).items() if not is_matched]:
        examples = format_examples(missing_ids, len(missing_ids))
        message = f"no document has {len(missing_ids):,} of the requested ids ({examples})."
        on_error(InputError(f"{message} Check that the list belongs to this corpus.", ids_file))
