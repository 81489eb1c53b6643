import errno
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import pytest

from docevent.atomic_write import (
    get_sidecar_path,
    lock_output,
    write_directory_atomically,
    write_file_atomically,
)

KILL_AT_RENAME_SCRIPT = """
import itertools, os, signal, sys
from pathlib import Path
from docevent.atomic_write import lock_output, write_directory_atomically

path, fatal_rename_number = Path(sys.argv[1]), int(sys.argv[2])
rename_numbers = itertools.count(1)

def kill_at_rename(event, _):
    if event == "os.rename" and next(rename_numbers) == fatal_rename_number:
        os.kill(os.getpid(), signal.SIGKILL)

with lock_output(path), write_directory_atomically(path) as directory:
    (directory / "new.txt").touch()
    sys.addaudithook(kill_at_rename)
"""

HOLD_LOCK_SCRIPT = """
import sys
from pathlib import Path
from docevent.atomic_write import lock_output

with lock_output(Path(sys.argv[1])):
    print("locked", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def output_file(tmp_path):
    path = tmp_path / "output"
    path.write_bytes(b"old")
    return path


@pytest.fixture
def output_directory(tmp_path):
    path = tmp_path / "output"
    path.mkdir()
    (path / "old.txt").touch()
    return path


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_write_file_atomically_replaces_contents_on_exit_and_preserves_mode(output_file, tmp_path):
    output_file.chmod(0o640)
    with write_file_atomically(output_file) as stream:
        stream.write(b"new")
        stream.flush()
        assert output_file.read_bytes() == b"old"
    assert output_file.read_bytes() == b"new"
    assert output_file.stat().st_mode & 0o777 == 0o640
    assert list_names(tmp_path) == ["output"]


def test_write_file_atomically_preserves_contents_on_exception(output_file, tmp_path):
    with pytest.raises(KeyboardInterrupt), write_file_atomically(output_file) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert output_file.read_bytes() == b"old"
    assert list_names(tmp_path) == ["output"]


def test_write_file_atomically_redirects_to_destination(output_file, tmp_path):
    with write_file_atomically(output_file, lambda path: path.with_name("redirected")) as stream:
        stream.write(b"new")
    assert output_file.read_bytes() == b"old"
    assert (tmp_path / "redirected").read_bytes() == b"new"


def test_write_file_atomically_writes_named_pipe_directly(tmp_path):
    pipe_path = tmp_path / "pipe"
    os.mkfifo(pipe_path)
    with os.fdopen(os.open(pipe_path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with lock_output(pipe_path), write_file_atomically(pipe_path) as stream:
            stream.write(b"new")
            assert list_names(tmp_path) == ["pipe"]
        assert reader.read() == b"new"


def test_write_directory_atomically_replaces_all_contents(output_directory, tmp_path):
    with write_directory_atomically(output_directory) as directory:
        (directory / "new.txt").touch()
    assert list_names(output_directory) == ["new.txt"]
    assert list_names(tmp_path) == ["output"]


def test_write_directory_atomically_preserves_contents_on_exception(output_directory, tmp_path):
    with pytest.raises(KeyboardInterrupt), write_directory_atomically(output_directory) as directory:
        (directory / "new.txt").touch()
        raise KeyboardInterrupt
    assert list_names(output_directory) == ["old.txt"]
    assert list_names(tmp_path) == ["output"]


@pytest.mark.parametrize("rename_number", [1, 2])
def test_lock_output_recovers_directory_after_writer_is_killed(output_directory, tmp_path, rename_number):
    command = [sys.executable, "-c", KILL_AT_RENAME_SCRIPT, output_directory, str(rename_number)]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert output_directory.exists() == (rename_number == 1)
    with lock_output(output_directory):
        assert list_names(output_directory) == ["old.txt"]
    assert list_names(tmp_path) == ["output"]


def test_lock_output_deletes_only_temporary_files_of_its_path(tmp_path):
    for name in ".out[1].0123abcd.partial", ".out1.0123abcd.partial", ".out[1].journal":
        (tmp_path / name).touch()
    with lock_output(tmp_path / "out[1]"):
        pass
    assert list_names(tmp_path) == [".out1.0123abcd.partial", ".out[1].journal"]


def test_lock_output_excludes_other_processes_and_deletes_lock_file(tmp_path):
    path = tmp_path / "output"
    command = [sys.executable, "-c", HOLD_LOCK_SCRIPT, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"locked\n"
        with pytest.raises(OSError, match="another run is writing it"), lock_output(path):
            pass
        assert list_names(tmp_path) == [".output.lock"]
    assert list_names(tmp_path) == []


def test_lock_output_retries_if_lock_file_is_unlinked_before_locking(tmp_path, monkeypatch):
    path, lock_descriptor = tmp_path / "output", filelock.lock_descriptor
    attempt_indices = itertools.count()

    def unlink_and_lock(descriptor, **options):
        if next(attempt_indices) == 0:
            get_sidecar_path(path, "lock").unlink()
        return lock_descriptor(descriptor, **options)

    monkeypatch.setattr(filelock, "lock_descriptor", unlink_and_lock)
    with lock_output(path), pytest.raises(OSError, match="another run is writing it"), lock_output(path):
        pass


def test_lock_output_proceeds_if_file_system_lacks_locks(tmp_path, monkeypatch):
    def raise_unsupported(*args, **kwargs):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(filelock, "lock_descriptor", raise_unsupported)
    with lock_output(tmp_path / "output"):
        (tmp_path / "output").touch()
    assert list_names(tmp_path) == ["output"]


def test_lock_output_reports_unwritable_path(output_file):
    with pytest.raises(OSError, match="child: can't be written"), lock_output(output_file / "child"):
        pass


def test_get_sidecar_path_shortens_long_names_without_collisions():
    paths = [Path("é" * 60 + infix + "é" * 60) for infix in "ab"]
    names = {get_sidecar_path(path, "0123abcd.partial").name for path in paths}
    assert len(names) == 2
    assert all(len(os.fsencode(name)) <= 255 for name in names)
