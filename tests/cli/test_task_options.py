"""--tasks, --keep-triggers, --realis and --merge."""

import json
from types import SimpleNamespace

import pytest
from helpers.event_corpus import generate_documents

import docevent

DOCUMENTS = generate_documents(6, seed=2)


@pytest.fixture(autouse=True)
def _write_gold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docevent.write(DOCUMENTS, "gold.jsonl")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--tasks realis,coreference --merge", {"tasks": ["realis", "coreference"], "merge": True}),
        ("--keep-triggers --realis hypothetical", {"keep_triggers": True, "realis": "hypothetical"}),
    ],
)
def test_commands_match_python_api(cli, event_model, flags, options):
    arguments = "--model", event_model, *flags.split()
    expected = [
        document.to_dict() for document in docevent.load(event_model, **options).detect_many(DOCUMENTS)
    ]
    output = cli("detect", "gold.jsonl", *arguments)[1]
    assert list(map(json.loads, output.splitlines())) == expected
    assert output != cli("detect", "gold.jsonl", "--model", event_model)[1]
    assert cli("save", "-o", "saved", *arguments)[0] == 0
    assert cli("detect", "gold.jsonl", "--model", "saved")[1] == output
    scores = json.loads(cli("evaluate", "gold.jsonl", "--json", *arguments)[1])
    assert scores == docevent.evaluate(DOCUMENTS, model=event_model, **options).to_dict()


@pytest.mark.parametrize("command", ["detect", "evaluate"])
@pytest.mark.parametrize("flags", ["--tasks arguments", "--keep-triggers", "--realis actual", "--merge"])
def test_command_reports_task_that_model_lacks(cli, model, command, flags):
    exit_code, stdout, stderr = cli(command, "gold.jsonl", "--model", model, *flags.split())
    assert (exit_code, stdout, stderr.count("\n")) == (1, "", 1)
    assert f"{flags.split()[0]} requires" in stderr


def test_models_lists_tasks(cli, event_model):
    assert "Tasks: triggers, arguments, realis, coreference." in cli("models", event_model)[1]


def test_train_passes_tasks_and_prints_each_dev_score(cli, monkeypatch):
    def train(*_, tasks, **__):
        scores = dict.fromkeys(tasks, 0.5)
        return SimpleNamespace(best_epoch=1, epochs=[None], runtime="int8", headline_scores=scores)

    monkeypatch.setattr(docevent, "train", train)
    stdout = cli("train", "gold.jsonl", "-o", "out", "--tasks", "triggers", "--tasks", "realis")[1]
    assert stdout == "Saved out: epoch 1 of 1, int8, dev F1 50.0. Dev F1 with gold triggers: realis 50.0.\n"
