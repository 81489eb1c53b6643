"""Keeps the user's keys and column names distinct from those that docevent defines."""

from collections import Counter
from collections.abc import Iterable
from typing import Any


def displace_key(fields: dict[str, Any], key: str) -> None:
    """Move the value of `key`, if any, to `original_KEY`, with a numeric suffix if that key is in use."""
    if key in fields:
        fields[make_names_unique([key, *fields], [key])[0]] = fields[key]
        del fields[key]


def make_names_unique(names: Iterable[str], reserved_names: Iterable[str]) -> list[str]:
    """Rename a reserved name to `original_NAME`, and a duplicate to `NAME_2`, `NAME_3` and so on."""
    names, reserved_names = list(names), set(reserved_names)
    used_names = {*names, *reserved_names}
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        unique_name = base_name = f"original_{name}" if name in reserved_names else name
        counts[name] += 1
        if counts[name] > 1 or name in reserved_names:
            while unique_name in used_names:
                unique_name = f"{base_name}_{max(counts[name], 2)}"
                counts[name] += unique_name in used_names
            used_names.add(unique_name)
        unique_names.append(unique_name)
    return unique_names
