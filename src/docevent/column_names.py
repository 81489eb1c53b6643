"""Matches the names of columns and metadata keys, for files and for in-memory tables."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

type Field = Literal["text", "id", "date"]

_CONVENTIONAL_NAMES = {
    "text": ("text", "body", "content", "fulltext", "articletext", "article", "message", "sentence"),
    "id": ("id", "docid", "documentid"),
}
_NAME_SEPARATORS = re.compile(r"[\s_-]+")


def find_columns(names: Sequence[str], field: Field, requested_name: str | None) -> list[int]:
    """Return the candidate column indices for `field`. Case and separators only break ties."""
    target_name = requested_name or field
    if exact_matches := [index for index, name in enumerate(names) if name == target_name]:
        return exact_matches
    normalized_target = normalize_name(target_name)
    normalized_names = [normalize_name(name) if len(name) < 1000 else name for name in names]
    conventional_names = () if requested_name else _CONVENTIONAL_NAMES[field]
    return [index for index, name in enumerate(normalized_names) if name == normalized_target] or [
        index for index, name in enumerate(normalized_names) if name in conventional_names
    ]


def find_date_key(keys: Collection[str]) -> str:
    """Return the metadata key of the publication date: the first match for `date`, or else `date`."""
    if "date" in keys:  # avoids a scan of every key for each document
        return "date"
    names = list(map(str, keys))
    return next((names[index] for index in find_columns(names, "date", "date")), "date")


def normalize_name(name: str) -> str:
    return _NAME_SEPARATORS.sub("", name).casefold()
