import io
import os
import sys
from pathlib import Path

import pytest

from docevent import SettingError
from docevent.jobs import Job
from docevent.jobs.batch import EmptyInputError, check_output_is_not_input

JSONL = b'{"id": "a", "text": "Ada met Bo."}\n'


@pytest.fixture(autouse=True)
def _write_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.jsonl").write_bytes(JSONL)


@pytest.mark.parametrize("command", ["detect", "convert"])
@pytest.mark.parametrize(
    ("flag", "content"), [("--ids", b"a"), ("--labels", b""), ("--entities", JSONL), ("--maven-types", JSONL)]
)
def test_output_is_rejected_if_option_reads_it(cli, command, flag, content):
    Path("option.jsonl").write_bytes(content)
    status, _, stderr = cli(command, "in.jsonl", flag, "option.jsonl", "-o", "option.jsonl")
    assert (status, Path("option.jsonl").read_bytes()) == (1, content)
    assert "part of the input" in stderr


@pytest.mark.parametrize(
    ("descriptor", "path", "output"), [(0, "-", "in.jsonl"), (1, "in.jsonl", "-"), (1, ".", "-")]
)
def test_output_is_rejected_if_redirection_makes_it_an_input(descriptor, path, output):
    original_descriptor = os.dup(descriptor)
    try:
        with Path("in.jsonl").open("a+b") as file, pytest.raises(SettingError, match="part of the input"):
            os.dup2(file.fileno(), descriptor)
            check_output_is_not_input(output, [path], {})
    finally:
        os.dup2(original_descriptor, descriptor)
        os.close(original_descriptor)


def test_job_rejects_its_input_as_output():
    with pytest.raises(SettingError, match="part of the input"):
        Job(Path("in.jsonl"), reading={"ids": ["a"]}).run(Path("in.jsonl"))


def test_check_output_ignores_option_values_that_are_not_paths():
    Path("out.jsonl").touch()
    check_output_is_not_input("out.jsonl", ["in.jsonl"], {"ids": ["out.jsonl"], "labels": {"drop": []}})


def test_job_writes_nothing_if_every_document_is_invalid():
    Path("in.jsonl").write_text('{"text": "Ada')
    errors = []
    with pytest.raises(EmptyInputError):
        Job("in.jsonl").run("out.jsonl", on_error=errors.append)
    assert (len(errors), list(Path().iterdir())) == (1, [Path("in.jsonl")])


@pytest.mark.parametrize("command", ["detect", "convert"])
@pytest.mark.parametrize(("path", "location"), [("-", "<stdin>"), ("empty.jsonl", "empty.jsonl")])
def test_empty_input_is_an_error_and_preserves_output(cli, monkeypatch, command, path, location):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    Path("empty.jsonl").touch()
    Path("good.csv").write_text("existing")
    status, _, stderr = cli(command, path, "-o", "good.csv")
    assert (status, Path("good.csv").read_text(), list(Path().glob(".*"))) == (1, "existing", [])
    assert f"error: {location}: contains no valid documents" in stderr


@pytest.mark.parametrize("command", ["detect", "convert"])
def test_empty_input_is_accepted_if_output_is_stdout(cli, monkeypatch, command):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    assert cli(command, "-", "-o", "-")[0] == 0
