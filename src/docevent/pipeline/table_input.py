"""Converts DataFrames, Series, Hugging Face datasets and dicts to documents, without importing a library."""

import math
import reprlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from docevent.column_names import find_columns
from docevent.document import NATIVE_KEYS, Document
from docevent.errors import InputError
from docevent.unique_names import displace_key, make_names_unique

type _LabelledRows = Iterable[tuple[Any, Sequence[Any]]]


def iter_texts(texts: Any, text_column: str = "text") -> Iterable[Any]:
    """Return the items of `texts`, with each row or dict as a `Document`. An invalid table raises at once."""
    if isinstance(texts, Mapping):
        raise InputError(
            f"detect_many takes an iterable of texts, but got a {type(texts).__name__}, whose keys are not "
            "texts. Pass one of its values, or a list of dicts with the key 'text'."
        )
    if table := _open_table(texts):
        return _convert_table(*table, text_column)
    if _is_instance(texts, "pandas", "Series"):
        return _convert_table(["text"], zip(texts.index, zip(texts), strict=True), "text")
    if _is_instance(texts, "polars", "Series") or _is_instance(texts, "datasets", "Column"):
        return _convert_table(["text"], enumerate(zip(texts)), "text")
    if _is_instance(texts, "datasets", "IterableDataset"):
        texts = texts.with_format(None)
    elif hasattr(texts, "columns"):
        raise InputError(
            f"detect_many can't read a {type(texts).__name__}. Convert it to a pandas or Polars DataFrame, "
            "or pass its text column."
        )
    return (
        _convert_record(item, text_column, index) if isinstance(item, Mapping) else item
        for index, item in enumerate(texts)
    )


def _is_instance(value: object, module_name: str, class_name: str) -> bool:
    """If a module hasn't been imported, no instance of its classes exists."""
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


def _open_table(table: Any) -> tuple[Sequence[Any], _LabelledRows] | None:
    """Return the column names, and the rows with their labels: pandas' index, or else the row index."""
    if _is_instance(table, "pandas", "DataFrame"):
        labels = table.index
        if levels := [level for level, name in enumerate(labels.names) if name not in (None, *table.columns)]:
            table = table.reset_index(levels, allow_duplicates=True)
        return list(table.columns), zip(labels, table.itertuples(index=False, name=None), strict=True)
    if _is_instance(table, "polars", "LazyFrame"):
        table = table.collect()
    if _is_instance(table, "polars", "DataFrame"):
        return table.columns, enumerate(table.iter_rows())
    if _is_instance(table, "datasets", "Dataset"):
        names = table.column_names
        return names, enumerate([row[name] for name in names] for row in table.with_format(None))
    return None


def _convert_table(columns: Sequence[Any], rows: _LabelledRows, text_column: str) -> Iterator[Document]:
    names = list(map(str, columns))
    text_indices = find_columns(names, "text", text_column)
    if len(text_indices) != 1:
        raise InputError(
            f"the table has {len(text_indices) or 'no'} columns named '{text_column}'. "
            f"Set `text_column` to one of: {', '.join(map(repr, names[:30]))}."
        )
    text_index, id_index = text_indices[0], next(iter(find_columns(names, "id", None)), None)
    meta_names = {index: name for index, name in enumerate(names) if index not in (text_index, id_index)}
    meta_indices = dict(zip(make_names_unique(meta_names.values(), NATIVE_KEYS), meta_names, strict=True))

    def convert_row(label: Any, cells: Sequence[Any]) -> Document:
        text = _convert_text(cells[text_index], f"row {label}")
        meta = {name: _convert_value(cells[index]) for name, index in meta_indices.items()}
        return Document(text, _convert_id(label if id_index is None else cells[id_index]), meta=meta)

    return (convert_row(label, cells) for label, cells in rows)


def _convert_record(item: Mapping[str, Any], text_column: str, index: int) -> Document:
    """A dict is a record in the native format."""
    location = f"item {index}"
    record = {key: _convert_value(value) for key, value in item.items()}
    if text_column not in record:
        keys = reprlib.repr(list(record))
        raise InputError(f"has no key '{text_column}'. Set `text_column` to one of {keys}.", location)
    text = _convert_text(record.pop(text_column), location)
    displace_key(record, "text")
    try:
        return Document.from_dict(record | {"text": text, "id": _convert_id(record.get("id"))})
    except InputError as error:
        raise InputError(error.message, location) from None


def _convert_text(value: Any, location: str) -> str:
    text = _convert_value(value)
    if not isinstance(text, str | None):
        raise InputError(f"the text must be a string or missing, but is {reprlib.repr(text)}.", location)
    return text or ""


def _convert_id(value: Any) -> str | int | None:
    value = _convert_value(value)
    if isinstance(value, float) and value.is_integer():  # an integer column with missing values
        return int(value)
    return value if value is None or type(value) is int else str(value)


def _convert_value(value: Any) -> Any:
    """Return None for a missing value, and a Python value for a NumPy array or number."""
    if any(_is_instance(value, "numpy", name) for name in ("ndarray", "number", "bool_")):
        value = value.tolist()
    pandas = sys.modules.get("pandas")
    is_pandas_missing = pandas is not None and (value is pandas.NA or value is pandas.NaT)
    return None if is_pandas_missing or (isinstance(value, float) and math.isnan(value)) else value
