import errno
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import docevent

EVENT_TYPE = "攻撃"
ESCAPED_EVENT_TYPE = r"\u653b\u6483"


@pytest.fixture(autouse=True)
def _write_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = {
        "id": "a",
        "text": f"Ada met {EVENT_TYPE}.",
        "events": [{"start": 4, "end": 7, "type": EVENT_TYPE}],
    }
    Path("gold.jsonl").write_text(json.dumps(record))


def mock_stdout(monkeypatch, encoding, is_terminal=False):
    stdout = io.TextIOWrapper(io.BytesIO(), encoding=encoding, write_through=True)
    stdout.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stdout", stdout)
    monkeypatch.setenv("TERM", "dumb")
    return stdout.buffer


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    "command",
    [
        "check gold.jsonl --model {model}",
        "evaluate gold.jsonl --predictions gold.jsonl",
        "detect gold.jsonl --model {model}",
        f"save -o {EVENT_TYPE} --model {{model}}",
    ],
)
def test_command_escapes_characters_that_stdout_cannot_encode(cli, model, monkeypatch, command, encoding):
    with monkeypatch.context() as patch:
        buffer = mock_stdout(patch, encoding, is_terminal=command.startswith("detect"))
        assert cli(*(argument.format(model=model) for argument in command.split()))[0] == 0
        assert ESCAPED_EVENT_TYPE in buffer.getvalue().decode(encoding)


def test_jsonl_output_is_independent_of_stdout_encoding(cli, monkeypatch):
    with monkeypatch.context() as patch:
        buffer = mock_stdout(patch, "cp1252")
        assert cli("convert", "gold.jsonl", "-o", "-")[0] == 0
        assert json.loads(buffer.getvalue())["events"][0]["type"] == EVENT_TYPE


@pytest.mark.parametrize(
    ("command", "location"),
    [
        ("save -o saved --model {model}", "saved"),
        ("detect gold.jsonl -o out.jsonl --model {model}", ".out.jsonl.journal"),
        ("convert gold.jsonl -o out.jsonl", "out.jsonl"),
        ("convert gold.jsonl -o -", "<stdout>"),
        ("evaluate gold.jsonl --predictions gold.jsonl --json", "<stdout>"),
    ],
)
def test_write_error_names_path(model, monkeypatch, command, location):
    """A file size limit makes write() fail in the same way as a full disk."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    setup = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (32, 32))"
    script = f"{setup}; from docevent.cli import main; main()"
    argv = [argument.format(model=model) for argument in command.split()]
    with Path("stdout").open("wb") as stdout:
        result = subprocess.run(
            [sys.executable, "-Bc", script, *argv],
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert location in result.stderr.split(": ")[1]
    assert os.strerror(errno.EFBIG) in result.stderr


@pytest.mark.parametrize("command", ["train", "screen"])
@pytest.mark.parametrize(("filename", "location"), [(None, "out"), ("cache/file", "cache/file")])
def test_full_disk_error_names_its_file_or_output_directory(cli, monkeypatch, command, filename, location):
    def raise_disk_full(*_args, **_options):
        raise OSError(errno.ENOSPC, "No space left on device", filename)

    monkeypatch.setitem(vars(docevent), command, raise_disk_full)
    assert cli(command, "gold.jsonl", "-o", "out") == (
        1,
        "",
        f"error: {location}: No space left on device.\n",
    )
