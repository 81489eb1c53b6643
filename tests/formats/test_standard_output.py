import json
import os
import subprocess
import sys

import pytest

from docevent.document import Document, Event
from docevent.errors import SettingError
from docevent.formats import write

DOCUMENT = Document("Bo \x1b[2J\x9b0m fled\x07.", "a\x1b", [Event(11, 15, "Flee")])

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal and resource limits")


@pytest.fixture
def terminal():
    """Yield the descriptor that receives a pseudo-terminal's output, and the terminal's path."""
    controller, device = os.openpty()
    yield controller, os.ttyname(device)
    os.close(controller)
    os.close(device)


@pytest.mark.parametrize(
    "format", ["csv", "tsv", "jsonl", "json", "conll", "doccano", "prodigy", "label-studio"]
)
def test_write_sends_no_control_character_to_terminal(terminal, format):
    controller, path = terminal
    write(DOCUMENT, path, format=format)
    output = ""
    while "Flee" not in output:
        output += os.read(controller, 2**16).decode(errors="ignore")
    assert not set(output) & set("\x1b\x9b\x07")


@pytest.mark.parametrize("format", ["parquet", "xlsx"])
def test_write_rejects_binary_format_on_terminal(terminal, format):
    with pytest.raises(SettingError, match="can't be written to a terminal"):
        write(DOCUMENT, terminal[1], format=format)


def test_write_escapes_control_characters_on_stdout_but_not_in_file(capfd, tmp_path):
    write(DOCUMENT, "-", format="csv")
    assert "Bo ␛[2J\ufffd0m fled␇." in capfd.readouterr().out
    write(DOCUMENT, "-")
    assert json.loads(capfd.readouterr().out) == DOCUMENT.to_dict()
    assert DOCUMENT.text in write(DOCUMENT, tmp_path / "a.csv").path.read_text()


@pytest.mark.parametrize(
    "statement",
    [
        "docevent.write(docevent.Document('x' * 99), '-')",
        "from docevent.cli import main; main(['--version'])",
    ],
)
def test_partial_write_to_unbuffered_stdout_is_an_error(tmp_path, statement):
    code = f"import docevent.cli, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5)); {statement}"
    with (tmp_path / "out").open("wb") as stdout:
        result = subprocess.run(
            [sys.executable, "-uBc", code], stdout=stdout, stderr=subprocess.PIPE, check=False
        )
    assert result.returncode == 1
    assert b"File too large" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "flag"), [(["-o", "a.xyz"], "set --to:"), (["-o", "-", "--to", "brat"], "Set --output.")]
)
def test_output_errors_name_the_output_flags(cli, write_file, monkeypatch, tmp_path, arguments, flag):
    monkeypatch.chdir(tmp_path)
    assert flag in cli("convert", write_file("a.txt", "Bo fled."), *arguments)[2]
