import io
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest
from helpers import tiny

import docevent
from docevent.formats import FORMATS
from docevent.jobs import Job, detect_in_process, input_scan

DOCUMENT_COUNT = 60
JOURNAL_PATH = Path(".out.jsonl.journal")

# Runs the command and sends itself SIGKILL at the nth serialized event or the nth audit event of a name.
CRASH_SCRIPT = """
import itertools, os, signal, sys
from docevent import Event
from docevent.cli import main

crash_point, crash_count, *argv = sys.argv[1:]
counter, to_dict = itertools.count(1), Event.to_dict

def count_call(name, *_):
    if name == crash_point and next(counter) == int(crash_count):
        os.kill(os.getpid(), signal.SIGKILL)

Event.to_dict = lambda self: count_call("event") or to_dict(self)
sys.addaudithook(count_call)
main(argv)
"""


@pytest.fixture(autouse=True)
def _write_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metadata = {}, {"page": 1}, {"page": "\ud800", "tags": [1.5, None]}
    documents = [
        replace(document, id=document.id if index % 7 else None, meta=metadata[index % 3])
        for index, document in enumerate(tiny.generate_corpus(DOCUMENT_COUNT))
    ]
    docevent.write(documents, "in.jsonl")


@pytest.fixture
def run_detect(cli, model):
    return lambda *options, path="in.jsonl": cli("detect", path, "--model", model, *options)


@pytest.fixture
def resume_detect(run_detect):
    return lambda *options, **keywords: run_detect("-o", "out.jsonl", "--resume", *options, **keywords)


def run_until_killed(crash_point, crash_count, model, *options):
    argv = [crash_point, crash_count, "detect", "in.jsonl", "--model", model, *options]
    result = subprocess.run([sys.executable, "-c", CRASH_SCRIPT, *map(str, argv)], check=False)
    assert result.returncode == -signal.SIGKILL


def run_until_interrupted(
    model,
    document_count,
    output="out.jsonl",
    paths="in.jsonl",
    explain=False,
    job_options=None,
    **run_options,
):
    def detect_and_interrupt(*args, **options):
        yield from islice(detect_in_process(*args, **options), document_count)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Job(paths, model, explain, engine=detect_and_interrupt, **job_options or {}).run(
            output, **run_options
        )


def read_contents(name):
    path = Path(name)
    return path.read_bytes() if path.is_file() else {file.name: file.read_bytes() for file in path.iterdir()}


def list_sidecar_suffixes():
    return sorted(path.suffix for path in Path().glob(".*"))


def test_job_output_equals_detect_many(resume_detect, model):
    expected = list(docevent.load(model).detect_many(docevent.read("in.jsonl")))
    assert Job("in.jsonl", model).run("api.jsonl").documents == DOCUMENT_COUNT
    status, _, stderr = resume_detect()
    assert status == 0
    assert "Starting at the first document" in stderr
    assert list(docevent.read("out.jsonl")) == list(docevent.read("api.jsonl")) == expected
    assert list(Job("in.jsonl", model).iter_documents()) == expected
    assert list_sidecar_suffixes() == []


def test_resume_after_repeated_sigkill_writes_identical_output(run_detect, resume_detect, model):
    run_detect("-o", "expected.jsonl")
    Path("out.jsonl").write_text("existing")
    for attempt, crash_count in enumerate(sorted(random.Random(0).sample(range(10, 150), 3))):
        run_until_killed("event", crash_count, model, "-o", "out.jsonl", *(["--resume"] if attempt else []))
        assert read_contents("out.jsonl") == b"existing"
        assert list_sidecar_suffixes() == [".journal", ".lock", ".partial"]
    run_until_killed("os.rename", 1, model, "-o", "out.jsonl", "--resume")
    assert read_contents("out.jsonl") == b"existing"
    status, _, stderr = resume_detect()
    assert status == 0
    assert f"Resuming after {DOCUMENT_COUNT} documents" in stderr
    assert (read_contents("out.jsonl"), list_sidecar_suffixes()) == (read_contents("expected.jsonl"), [])


def test_output_directory_is_restored_after_sigkill_between_renames(run_detect, model):
    run_detect("-o", "out", "--to", "brat")
    expected = read_contents("out")
    run_until_killed("os.rename", 2, model, "-o", "out", "--to", "brat")
    assert not Path("out").exists()
    assert run_detect("-o", "out", "--to", "brat", "--resume", "--explain")[0] == 1
    assert (read_contents("out"), list_sidecar_suffixes()) == (expected, [".journal"])


@pytest.mark.parametrize(
    "format_name", [name for name, spec in FORMATS.items() if spec.writer and name != "maven"]
)
def test_resumed_output_is_byte_identical_in_every_format(run_detect, model, format_name):
    assert run_detect("-o", "out.gz", "--to", format_name)[0] == 0
    shutil.move("out.gz", "expected")
    run_until_interrupted(model, 23, "out.gz", explain=format_name == "html", format=format_name)
    assert "Resuming after 23 documents" in run_detect("-o", "out.gz", "--to", format_name, "--resume")[2]
    assert read_contents("out.gz") == read_contents("expected")


def test_resume_passes_only_remaining_documents_to_engine(model):
    run_until_interrupted(model, 20)
    run_until_interrupted(model, 15, resume=True)
    engine_inputs = []

    def record_and_detect(documents, *args, **options):
        engine_inputs.extend(documents)
        return detect_in_process(engine_inputs, *args, **options)

    Job("in.jsonl", model, engine=record_and_detect).run("out.jsonl", resume=True)
    assert engine_inputs == list(docevent.read("in.jsonl"))[35:]


@pytest.mark.parametrize("corruption", ["truncated", "modified", "zeroed"])
def test_resume_discards_journal_from_first_corrupt_line(run_detect, resume_detect, model, corruption):
    run_detect("-o", "expected.jsonl")
    run_until_interrupted(model, 20)
    lines = JOURNAL_PATH.read_bytes().splitlines(keepends=True)
    suffix = {
        "truncated": [lines[11][:-1]],
        "modified": [lines[11].replace(b'"start": ', b'"start": 1'), *lines[12:]],
        "zeroed": [bytes(99), *lines[12:]],
    }[corruption]
    JOURNAL_PATH.write_bytes(b"".join(lines[:11] + suffix))
    run_until_interrupted(model, 2, resume=True)
    assert "Resuming after 12 documents" in resume_detect()[2]
    assert read_contents("out.jsonl") == read_contents("expected.jsonl")


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        ("--model other", "the model"),
        ("--runtime fp32", "--runtime"),
        ("--explain", "--explain"),
        ("--threshold 0.9", "--threshold"),
        ("--only Meet", "--only"),
        ("--ids ids.txt --from jsonl", "--from and --ids"),
        ("extra.txt", "the input"),
        ("", "the input"),
    ],
)
def test_resume_rejects_different_job(resume_detect, model, options, difference):
    run_until_interrupted(model, 20)
    journal_bytes = JOURNAL_PATH.read_bytes()
    manifest_path = shutil.copytree(model, "other") / Path("docevent.json")
    manifest_path.write_text(manifest_path.read_text().replace('"Meet"', '"Greet"'))
    Path("ids.txt").write_text("d0-1\n")
    Path("extra.txt").write_text("Ada met Bo.")
    if not options:  # Modify a document that is not in the journal, without changing the file size.
        Path("in.jsonl").write_text(Path("in.jsonl").read_text().replace("d0-59", "d0-95"))
    status, _, stderr = resume_detect(*options.split())
    assert (status, stderr.count("\n")) == (1, 1)
    assert f"differs from the interrupted run in {difference}." in stderr
    assert (JOURNAL_PATH.read_bytes(), Path("out.jsonl").exists()) == (journal_bytes, False)


@pytest.mark.parametrize(
    ("job_options", "same_option", "changed_option"),
    [
        ({"threshold": 0.4}, "--threshold=.40", "--threshold=0.6"),
        ({"only": ["Meet"]}, "--only=Meet", "--only=Attack"),
        ({"types": "types.toml"}, "--types=copy.toml", "--types=changed.toml"),
    ],
)
def test_resume_names_changed_model_option(resume_detect, model, job_options, same_option, changed_option):
    types_toml = '[Meet]\nexamples = ["Ada [[met]] Bo.", "Bo [[met]] Ada."]\n'
    Path("types.toml").write_text(types_toml)
    Path("copy.toml").write_text(types_toml)
    Path("changed.toml").write_text(types_toml.replace("Bo.", "Cy."))
    run_until_interrupted(model, 20, job_options=job_options)
    expected = f"interrupted run in {changed_option.partition('=')[0]}."
    assert expected in resume_detect(changed_option)[2]
    assert expected in resume_detect()[2]
    assert "Resuming after 20 documents" in resume_detect(same_option)[2]


def test_resume_names_only_version_if_it_differs(resume_detect, model, monkeypatch):
    run_until_interrupted(model, 1)
    monkeypatch.setattr("docevent.jobs.fingerprint.__version__", "0.0.0")
    assert "interrupted run in the version of docevent." in resume_detect("--explain")[2]


def test_resume_accepts_moved_model_and_input(resume_detect, model):
    run_until_interrupted(model, 20)
    manifest_path = shutil.copytree(model, "copy") / Path("docevent.json")
    manifest_path.write_text(json.dumps(json.loads(manifest_path.read_text()), sort_keys=True))
    shutil.copyfile("in.jsonl", "copy/in.jsonl")
    assert "Resuming after 20 documents" in resume_detect("--model", "copy", path="copy/in.jsonl")[2]


def test_resume_rejects_modified_annotation_file(resume_detect, model):
    docevent.write(tiny.generate_corpus(3), "brat", format="brat")
    run_until_interrupted(model, 1, paths="brat")
    Path("brat/d0-2.ann").write_text("")
    assert "interrupted run in the input." in resume_detect(path="brat")[2]


def test_resume_verifies_each_document_from_stdin(run_detect, resume_detect, model, monkeypatch):
    def set_stdin(lines):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"".join(lines))))

    lines = read_contents("in.jsonl").splitlines(keepends=True)
    set_stdin(lines)
    run_until_interrupted(model, 20, paths="-")
    set_stdin(lines[:4] + lines[5:])
    assert "starting at <stdin>:5" in resume_detect(path="-")[2]
    set_stdin(lines[:9])
    assert "has fewer documents" in resume_detect(path="-")[2]
    set_stdin(lines)
    assert resume_detect(path="-")[0] == 0
    assert read_contents("out.jsonl").decode() == run_detect()[1]


def test_run_without_resume_retains_longest_journal(resume_detect, model, caplog):
    run_until_interrupted(model, 40)
    run_until_interrupted(model, 5)
    run_until_interrupted(model, 3, explain=True)
    assert caplog.text.count("completed 40 documents") == 2
    assert "Resuming after 40 documents" in resume_detect()[2]
    assert list_sidecar_suffixes() == []


def test_resume_retains_journal_of_different_job(resume_detect, model):
    run_until_interrupted(model, 5, explain=True)
    run_until_interrupted(model, 40)
    run_until_interrupted(model, 1, explain=True, resume=True)
    assert "Resuming after 40 documents" in resume_detect()[2]
    assert list_sidecar_suffixes() == []


def test_resume_reports_invalid_document_again(resume_detect, model):
    Path("in.jsonl").write_bytes(b'{"text": "Ada"}\n{"text": 1}\n' + read_contents("in.jsonl"))
    Path("out.jsonl").write_text("existing")
    run_until_interrupted(model, 20, on_error=lambda _: None)
    status, _, stderr = resume_detect()
    assert (status, read_contents("out.jsonl")) == (1, b"existing")
    assert "in.jsonl:2" in stderr
    assert len(list(docevent.read("incomplete-out.jsonl"))) == DOCUMENT_COUNT + 1
    assert list_sidecar_suffixes() == []


def test_output_lock_rejects_concurrent_run(cli, run_detect, model):
    command = [sys.executable, "-m", "docevent", "detect", "-", "--model", model, "-o", "out.jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while not JOURNAL_PATH.exists() and process.poll() is None:
            time.sleep(0.02)
        for status, _, stderr in run_detect("-o", "out.jsonl"), cli("convert", "in.jsonl", "-o", "out.jsonl"):
            assert status == 1
            assert "out.jsonl: another " in stderr
        process.communicate(read_contents("in.jsonl"))
    assert (read_contents("out.jsonl").decode(), list_sidecar_suffixes()) == (run_detect()[1], [])


@pytest.mark.parametrize("is_terminal", [False, True])
@pytest.mark.parametrize("options", [[], ["-o", os.devnull]])
def test_resume_rejects_stream_output(run_detect, monkeypatch, options, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    status, _, stderr = run_detect("--resume", *options)
    assert status == 1
    assert "--resume requires --output to be a file" in stderr


def test_document_count_estimate_does_not_read_pipes():
    Path("texts").mkdir()
    for name in "a.txt", "b.md", "README":
        Path("texts", name).write_text("Ada met Bo.")
    Path("ids").write_text("a\n\nb\n")
    os.mkfifo("pipe")
    cases = (["in.jsonl", "texts"], {}), (["in.jsonl"], {"ids": "ids"}), (["in.jsonl", "pipe"], {})
    assert [len(list(input_scan.iter_document_placeholders(*case))) for case in cases] == [
        DOCUMENT_COUNT + 2,
        2,
        0,
    ]


def test_journal_stores_events_without_document_text(model):
    document = docevent.Document("It rained. Ada met Bo.", id="secret-id", meta={"author": "secret-name"})
    docevent.write([document], "in.jsonl")
    run_until_interrupted(model, 1)
    journal_text = JOURNAL_PATH.read_text()
    _, events = json.loads(journal_text.splitlines()[1].partition(" ")[2])
    assert [(event["start"], event["end"], event["type"]) for event in events] == [(15, 18, "Meet")]
    assert [text for text in ("rained", "Ada", "secret") if text in journal_text] == []


def test_journal_is_readable_only_by_owner(model):
    run_until_interrupted(model, 1)
    assert JOURNAL_PATH.stat().st_mode & 0o777 == 0o600
