"""A cache of expensive values that all xdist workers of a test session share."""

import hashlib
import pickle

from filelock import FileLock

_directory = None


def set_cache_directory(directory):
    global _directory
    _directory = directory


def get_or_create(key, create_value):
    """Return the value for the string `key`. The first caller creates it with `create_value(directory)`."""
    directory = _directory / hashlib.sha256(key.encode()).hexdigest()[:16]
    directory.mkdir(parents=True, exist_ok=True)
    value_path = directory.with_suffix(".pickle")
    with FileLock(directory.with_suffix(".lock")):
        if not value_path.exists():
            value_path.write_bytes(pickle.dumps(create_value(directory)))
        return pickle.loads(value_path.read_bytes())
