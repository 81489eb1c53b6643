"""Resuming a job that has arguments, realis and coreference."""

import io
import json
import sys
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import pytest
from helpers.event_corpus import generate_documents

import docevent
from docevent import SettingError
from docevent.jobs import Job, detect_in_process

DOCUMENTS = generate_documents(6, seed=2)
OPTIONS = {"tasks": "realis,coreference", "keep_triggers": True, "realis": "actual", "merge": True}


@pytest.fixture(autouse=True)
def _write_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docevent.write(DOCUMENTS, "in.jsonl")


def run_until_interrupted(job):
    def detect_and_interrupt(*args, **options):
        yield from islice(detect_in_process(*args, **options), 3)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        replace(job, engine=detect_and_interrupt).run("out.jsonl")


def test_resume_requires_same_task_options(event_model):
    job = Job("in.jsonl", event_model, **OPTIONS)
    job.run("expected.jsonl")
    run_until_interrupted(job)
    for name in OPTIONS:
        with pytest.raises(SettingError, match=f"interrupted run in `{name}`\\."):
            replace(job, **{name: None}).run("out.jsonl", resume=True)
    job.run("out.jsonl", resume=True)
    assert Path("out.jsonl").read_bytes() == Path("expected.jsonl").read_bytes()


def test_resume_with_keep_triggers_rejects_changed_events_in_pipe(event_model, monkeypatch):
    def set_stdin(documents):
        lines = "".join(json.dumps(document.to_dict()) + "\n" for document in documents)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))

    job = Job("-", event_model, keep_triggers=True)
    resume_job = partial(job.run, "out.jsonl", resume=True)
    set_stdin(DOCUMENTS)
    run_until_interrupted(job)
    set_stdin([replace(DOCUMENTS[0], events=DOCUMENTS[0].events[1:]), *DOCUMENTS[1:]])
    with pytest.raises(SettingError, match="the input, starting at"):
        resume_job()
    set_stdin(DOCUMENTS)
    resume_job()
    assert len(list(docevent.read("out.jsonl"))) == len(DOCUMENTS)
