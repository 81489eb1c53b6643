"""TOML loading for recipes, types files and label maps."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from docevent.errors import SettingError
from docevent.paths import PathLike
from docevent.text_encoding import read_text


def read_toml(path: PathLike, syntax_hint: str) -> dict[str, Any]:
    """Parse a TOML file. `syntax_hint` is appended to the message of a syntax error."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingError(f"is not valid TOML: {error}. {syntax_hint}", os.fspath(path)) from None


def flatten_tables(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each non-table value with its dotted key. TOML parses the bare key `a.b` as nested tables."""
    for key, value in tables.items():
        if isinstance(value, Mapping):
            yield from flatten_tables(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
