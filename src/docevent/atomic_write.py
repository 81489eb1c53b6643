"""Atomic file and directory output: an interrupted write leaves the previous contents intact."""

import glob
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from docevent.paths import is_stream

_MAX_NAME_BYTES = 200
"""Longer names are shortened in sidecar paths, so that a suffix fits within the usual limit of 255 bytes."""
_RANDOM_ID_BYTES = 4
_TEMPORARY_SUFFIX = "partial"
_BACKUP_SUFFIX = "earlier"


@contextmanager
def write_file_atomically(path: Path, get_destination: Callable[[Path], Path] = Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path`, with the same permissions, unless the block raises.

    `get_destination` is called with the resolved `path` after the block and may redirect the output.
    Devices and named pipes are written directly.
    """
    if is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = _make_unique_sidecar_path(path, _TEMPORARY_SUFFIX)
    try:
        with temporary_path.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, temporary_path)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(get_destination(path))
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def write_directory_atomically(path: Path, get_destination: Callable[[Path], Path] = Path) -> Iterator[Path]:
    """Yield a temporary directory that replaces `path` and all its contents unless the block raises.

    `get_destination` is called with the resolved `path` after the block and may redirect the output.
    """
    path = path.resolve()
    temporary_path = _make_unique_sidecar_path(path, _TEMPORARY_SUFFIX)
    temporary_path.mkdir(parents=True)
    try:
        yield temporary_path
        destination = get_destination(path)
        backup_path = _make_unique_sidecar_path(destination, _BACKUP_SUFFIX)
        if destination.exists():
            destination.rename(backup_path)
        try:
            temporary_path.rename(destination)
        except BaseException:
            if backup_path.exists():
                backup_path.rename(destination)
            raise
        shutil.rmtree(backup_path, ignore_errors=True)
    finally:
        shutil.rmtree(temporary_path, ignore_errors=True)


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on the output `path`, and clean up after writers that were killed.

    Raises OSError without blocking if the lock is already held.
    """
    if is_stream(path):
        yield
        return
    resolved_path = path.resolve()
    lock_path = get_sidecar_path(resolved_path, "lock")
    try:
        lock_file = _acquire_lock(lock_path)
    except OSError as error:
        raise OSError(f"{path}: can't be written: {error.strerror or error}.") from None
    if lock_file is None:
        raise OSError(f"{path}: another run is writing it. Wait for it to exit, or use another output path.")
    with lock_file:
        try:
            _recover_interrupted_writes(resolved_path)
            yield
        finally:
            # On POSIX the file must be unlinked while it is locked. Windows can't unlink an open file.
            if sys.platform == "win32":
                lock_file.close()
            with suppress(OSError):
                lock_path.unlink()


def get_sidecar_path(path: Path, suffix: str) -> Path:
    """Return the hidden sibling `.NAME.SUFFIX` of `path`."""
    name = path.name
    if len(encoded_name := os.fsencode(name)) > _MAX_NAME_BYTES:
        name = f"{name[:20]}{zlib.crc32(encoded_name):08x}{name[-20:]}"
    return path.parent / f".{name}.{suffix}"


def _make_unique_sidecar_path(path: Path, suffix: str) -> Path:
    return get_sidecar_path(path, f"{secrets.token_hex(_RANDOM_ID_BYTES)}.{suffix}")


def _acquire_lock(lock_path: Path) -> BinaryIO | None:
    """Return the locked file, or None if the lock is held. Closing the file or exiting releases the lock."""
    # `filelock.FileLock` would install a permanent audit hook, which runs on every `id()` in the process.
    from filelock import lock_descriptor

    if not lock_path.parent.exists():
        lock_path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        lock_file = lock_path.open("ab")
        try:
            is_acquired = lock_descriptor(lock_file.fileno(), blocking=False)
        except OSError:  # The file system doesn't support locks, so the write proceeds unlocked.
            return lock_file
        with suppress(FileNotFoundError):  # The previous holder may have unlinked the file after `open`.
            if is_acquired and os.path.samestat(os.fstat(lock_file.fileno()), lock_path.stat()):
                return lock_file
        lock_file.close()
        if not is_acquired:
            return None


def _recover_interrupted_writes(path: Path) -> None:
    """Delete the temporary files and backups of `path`. If `path` is missing, restore it from its backup."""
    prefix_pattern = glob.escape(get_sidecar_path(path, "").name) + "[0-9a-f]" * 2 * _RANDOM_ID_BYTES
    for backup_path in path.parent.glob(f"{prefix_pattern}.{_BACKUP_SUFFIX}"):
        if path.exists():
            shutil.rmtree(backup_path)
        else:  # The writer was killed between the two renames in `write_directory_atomically`.
            backup_path.rename(path)
    for temporary_path in path.parent.glob(f"{prefix_pattern}.{_TEMPORARY_SUFFIX}"):
        if temporary_path.is_dir():
            shutil.rmtree(temporary_path)
        else:
            temporary_path.unlink()
