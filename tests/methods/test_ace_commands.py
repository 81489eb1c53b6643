"""The commands of docs/methods/ace.md train with the papers' hyperparameters."""

import re
import subprocess
from pathlib import Path

import pytest
from helpers import tiny
from helpers.corpus_examples import make_ace_pair

import docevent
from docevent.cli import main
from docevent.training.dataset import build_epoch_batches
from docevent.training.trainer import Trainer

PAGE = (Path(__file__).parents[2] / "docs" / "methods" / "ace.md").read_text(encoding="utf-8")
SHELL_FUNCTIONS = "\n".join(re.findall(r"^(?:row|denss)\(\) \{.*?^\}", PAGE, re.MULTILINE | re.DOTALL))
COMMANDS = re.findall(r"\| `((?:row|denss) [^`]+)` \|", PAGE)
MIN_UPDATES = 60  # replaces the page's 9,000, which a small corpus can't reach within the epoch limit


class TrainerCreatedError(Exception):
    pass


@pytest.fixture(scope="module")
def corpus_path(tmp_path_factory):
    """Eight invented ACE documents of about 20 sentences, which is more than a batch."""
    directory = tmp_path_factory.mktemp("ace")
    parts = tiny.generate_corpus(48)
    for index in range(8):
        body = " ".join(part.text for part in parts[6 * index : 6 * index + 6]) + " Ada shelled Bo."
        contents = make_ace_pair(f"doc{index}", "News", body, [("Conflict.Attack", "shelled")])
        for suffix, content in zip(("sgm", "apf.xml"), contents, strict=True):
            (directory / f"doc{index}.{suffix}").write_text(content, encoding="utf-8")
    path = tmp_path_factory.mktemp("converted") / "ace.jsonl"
    docevent.write(docevent.read(directory), path)
    return path


def expand_command(command):
    """Return the arguments of each `docevent train` call that the shell command makes."""
    script = f'docevent() {{ echo "$@"; }}\n{SHELL_FUNCTIONS}\n{command}'
    lines = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
    return [line.split() for line in lines.splitlines() if line.startswith("train")]


def test_page_lists_every_implemented_row():
    assert len(COMMANDS) == 29


@pytest.mark.parametrize("command", COMMANDS)
def test_row_has_the_papers_rate_batch_size_and_updates(command, corpus_path, encoder, tmp_path, monkeypatch):
    def capture_trainer(trainer, *_):
        raise TrainerCreatedError(trainer)

    calls = expand_command(command)
    assert [arguments[arguments.index("--seed") + 1] for arguments in calls] == ["0", "1", "2"]
    assert "train.min_updates=9000" in calls[0]
    arguments = [str(corpus_path) if argument.endswith(".jsonl") else argument for argument in calls[0]]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Trainer, "train_network", capture_trainer)
    with pytest.raises(TrainerCreatedError) as created:
        main([*arguments, "--encoder", str(encoder), "--set", f"train.min_updates={MIN_UPDATES}"])
    (trainer,) = created.value.args

    expected_rate = 2e-5 if command.startswith("denss") else 3e-5
    assert {group["initial_lr"] for group in trainer.optimizer.param_groups} == {expected_rate}
    batches = build_epoch_batches(trainer.objective.examples, trainer.settings, 0)
    sentence_counts = [sum(example.sentence_count for example in batch) for batch in batches]
    if trainer.network.capabilities.mixes_sentences:
        assert all(
            count <= 16 or len(batch) == 1 for count, batch in zip(sentence_counts, batches, strict=True)
        )
    else:
        assert sorted(sentence_counts)[1:] == [16] * (len(batches) - 1)
    if "ed3c-word" in command:
        assert all(example.candidate_word is not None for example in trainer.objective.examples)
        assert trainer.step_count == 5 * len(batches)
    else:
        assert MIN_UPDATES <= trainer.step_count < MIN_UPDATES + len(batches)
