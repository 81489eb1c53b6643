"""Path predicates that distinguish streams and inaccessible paths from missing files."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_accessible(path: Path) -> Path:
    """Return `path`, or raise PermissionError where `Path.exists` would report it as missing."""
    try:
        path.stat()
    except PermissionError:
        raise
    except OSError, ValueError:
        pass
    return path


def is_stream(path: Path) -> bool:
    """Return whether `path` is a device or a named pipe, which has no contents to preserve."""
    return path.exists() and not (path.is_file() or path.is_dir())
