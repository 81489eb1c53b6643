"""Conversion between the Arrow blocks of a Ray Data Dataset and documents."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Union, get_args, get_origin, get_type_hints

from docevent.column_names import find_date_key
from docevent.document import Document, Event
from docevent.errors import InputError, require_extra
from docevent.models.manifest import Manifest
from docevent.schema import EventDetailsRecord, EventRecord, ExplanationRecord

with require_extra("ray", "Running on Ray"):
    import pyarrow as pa

log = logging.getLogger("docevent")

_INPUT_COLUMNS = "text", "sentences", "entities", "dependencies", "entity_mentions"
_SCALAR_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}


def add_events_column(
    table: pa.Table,
    detect_events: Callable[[Iterable[Document]], Iterable[Sequence[Event]]],
    manifest: Manifest,
    explain: bool,
) -> pa.Table:
    """Return `table` with its `events` column added or replaced. Invalid rows get null.

    The column's type is explicit, so that it is the same in blocks that have no events.
    """
    column_names = table.column_names
    if "text" not in column_names:
        raise InputError(
            f"the Dataset has no 'text' column, only {', '.join(column_names)}. Use Dataset.rename_columns."
        )
    keep_triggers = manifest.output.keep_triggers
    if keep_triggers and "events" not in column_names:
        raise InputError(
            "`keep_triggers` requires an 'events' column in the Dataset. Use Dataset.rename_columns."
        )
    input_columns = [*_INPUT_COLUMNS, find_date_key(column_names), *(["events"] if keep_triggers else [])]
    rows = table.select([name for name in input_columns if name in column_names]).to_pylist()
    documents = [_parse_row(row) for row in rows]
    event_lists = iter(detect_events(filter(None, documents)))
    values = [
        [_serialize_event(event, manifest) for event in next(event_lists)] if document else None
        for document in documents
    ]
    fields = _select_event_fields(manifest, explain)
    if keep_triggers:
        fields |= {name: value for name, value in _get_input_fields(table).items() if name not in fields}
    column = pa.array(values, pa.list_(pa.struct(fields)))
    return table.select([name for name in column_names if name != "events"]).append_column("events", column)


def _select_event_fields(manifest: Manifest, explain: bool) -> dict[str, pa.DataType]:
    has_field = {
        "realis": "realis" in manifest.tasks,
        "cluster_id": "coreference" in manifest.tasks,
        "arguments": "arguments" in manifest.tasks,
        "mentions": manifest.output.merge,
    }
    details = {name: value for name, value in _derive_fields(EventDetailsRecord).items() if has_field[name]}
    return _derive_fields(EventRecord) | details | (_derive_fields(ExplanationRecord) if explain else {})


def _get_input_fields(table: pa.Table) -> dict[str, pa.DataType]:
    """Return the fields of the existing `events` column, if it is a list of structs."""
    event_type = getattr(table["events"].type, "value_type", pa.null())
    return {field.name: field.type for field in event_type} if pa.types.is_struct(event_type) else {}


def _derive_fields(record_type: type) -> dict[str, pa.DataType]:
    return {name: _derive_arrow_type(annotation) for name, annotation in get_type_hints(record_type).items()}


def _derive_arrow_type(annotation: Any) -> pa.DataType:
    """Return the Arrow type of a scalar type, a `list[...]`, a TypedDict, or a union's first member."""
    if get_origin(annotation) is Union:
        annotation = get_args(annotation)[0]
    if annotation in _SCALAR_TYPES:
        return _SCALAR_TYPES[annotation]
    if get_origin(annotation) is list:
        return pa.list_(_derive_arrow_type(*get_args(annotation)))
    return pa.struct(_derive_fields(annotation))


def _serialize_event(event: Event, manifest: Manifest) -> Any:
    """The `value` of a predicted argument becomes a string, since an Arrow field has one type."""
    record = event.to_dict()
    if event.arguments and "arguments" in manifest.tasks:
        for argument in record["arguments"]:
            if argument.get("value") is not None:
                argument["value"] = str(argument["value"])
    return _replace_surrogates(record)


def _replace_surrogates(value: Any) -> Any:
    """Replace each lone surrogate with "?", since Arrow strings are UTF-8."""
    if isinstance(value, dict):
        return {key: _replace_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_replace_surrogates, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _parse_row(row: dict[str, Any]) -> Document | None:
    try:
        return Document.from_dict(row)
    except InputError as error:
        log.warning("Setting 'events' to null for an invalid row: %s", error)
        return None
