"""The table of events as a pandas or Polars DataFrame."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, Literal

from docevent.document import Document
from docevent.errors import InputError, MissingExtraError, SettingError, suggest_name
from docevent.formats.context import Options, WriteContext
from docevent.formats.tables.columns import EVENT_COLUMNS
from docevent.formats.tables.event_table import open_event_table
from docevent.unique_names import make_names_unique

_DTYPES_BY_LIBRARY: dict[str, dict[type, Any]] = {
    "pandas": {str: "str", int: "int64", float: "float64", bool: "bool"},
    "polars": {str: str, int: int, float: float, bool: bool},
}


def to_dataframe(
    documents: Document | Iterable[Document], *, library: Literal["pandas", "polars"] = "pandas"
) -> Any:
    """Return a DataFrame with one row for each event, and the columns of a CSV table of events.

    Integer ids and the documents' metadata keep their Python types, so the result can be joined with the
    input of `Detector.detect_many`. A document without events has no row.
    """
    if library not in _DTYPES_BY_LIBRARY:
        raise SettingError(f"unknown `library` {library!r}. {suggest_name(str(library), _DTYPES_BY_LIBRARY)}")
    try:
        module = import_module(library)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"to_dataframe needs {library}. Run: pip install {library}") from error
    columns, column_types = _create_columns([documents] if isinstance(documents, Document) else documents)
    series = {}
    for name, values in columns.items():
        column_type: Any = column_types.get(name)
        dtype = _DTYPES_BY_LIBRARY[library].get(column_type)
        if library == "polars":
            series[name] = module.Series(values=values, dtype=dtype, strict=False)
            continue
        value_types = set(map(type, values))
        if value_types in ({int, type(None)}, {bool, type(None)}):  # NumPy's types have no missing value
            series[name] = module.array(values)
        else:
            series[name] = module.Series(values, dtype=None if value_types == {type(None)} else dtype)
    return module.DataFrame(series)


def _create_columns(documents: Iterable[Document]) -> tuple[dict[str, list[Any]], dict[str, type]]:
    """Return the values of each column, and the types of those that aren't document metadata."""
    row_ids: list[str | int | None] = []
    row_metadata: list[Mapping[str, Any]] = []
    meta_keys: dict[str, None] = {}

    def iter_without_metadata() -> Iterator[Document]:
        for document in documents:
            if not isinstance(document, Document):
                raise InputError(
                    f"to_dataframe takes Document objects, but got a {type(document).__name__}. "
                    "Pass the result of detect_many."
                )
            event_count = len(document.events or ())
            row_ids.extend([document.id] * event_count)
            row_metadata.extend([document.meta] * event_count)
            meta_keys.update(dict.fromkeys(document.meta))
            yield replace(document, meta={})

    with open_event_table(iter_without_metadata(), WriteContext(Options(), Counter(), None)) as table:
        column_types, rows = table[0], list(table[1])
    columns = {name: [row[index] for row in rows] for index, name in enumerate(column_types)}
    if row_ids and all(type(row_id) is int and abs(row_id) < 2**63 for row_id in row_ids):
        columns["id"], column_types["id"] = row_ids, int
    meta_names = make_names_unique(map(str, meta_keys), column_types)
    meta_columns = {
        name: [meta.get(key) for meta in row_metadata]
        for name, key in zip(meta_names, meta_keys, strict=True)
    }
    return {name: columns[name] for name in EVENT_COLUMNS} | meta_columns | columns, column_types
