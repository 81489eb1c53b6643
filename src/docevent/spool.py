"""A temporary on-disk multimap, for joins and grouping in memory that is independent of the input size."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any


class Spool:
    """Maps JSON keys to lists of JSON values. SQLite deletes the file on `close`."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE entries (key, value)")
        self._database.execute("CREATE INDEX entries_by_key ON entries (key)")

    def add_value(self, key: Any, value: Any) -> None:
        self._database.execute("INSERT INTO entries VALUES (?, ?)", (json.dumps(key), json.dumps(value)))

    def get_values(self, key: Any) -> list[Any]:
        """Return the values of `key` in insertion order."""
        query = "SELECT value FROM entries WHERE key = ? ORDER BY rowid"
        return [json.loads(value) for (value,) in self._database.execute(query, (json.dumps(key),))]

    def iter_groups(self) -> Iterator[tuple[Any, list[Any]]]:
        """Yield each key with its values, in the order of each key's first insertion."""
        query = "SELECT key, value FROM entries ORDER BY min(rowid) OVER (PARTITION BY key), rowid"
        for key, rows in groupby(self._database.execute(query), itemgetter(0)):
            yield json.loads(key), [json.loads(value) for _, value in rows]

    def close(self) -> None:
        self._database.close()
