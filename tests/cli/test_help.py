"""The text of --help and of `docevent models`."""

import shlex

import pytest
from typer.main import get_command

import docevent
from docevent.cli.app import app
from docevent.cli.help import EXAMPLES_BY_COMMAND
from docevent.cli.options import ADVANCED_FLAGS
from docevent.formats.registry import FORMATS

COMMANDS = get_command(app).commands


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_shows_examples_that_parse(cli, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    stdout = cli(*name.split(), "--help")[1]
    for example in EXAMPLES_BY_COMMAND[name].values():
        assert example in stdout
        _, command_name, *arguments = shlex.split(example)
        if "--help" not in arguments:
            COMMANDS[command_name].make_context(command_name, arguments)


def test_help_lists_formats_after_advanced_options(cli):
    common, advanced = cli("detect", "--help")[1].split("Advanced")
    assert ("--ace-header" in common, "--ace-header" in advanced, "--model" in common) == (False, True, True)
    assert set(FORMATS) <= set(advanced.partition("Formats")[2].replace(",", " ").split())
    assert {
        flag for command in COMMANDS.values() for option in command.params for flag in option.opts
    } >= ADVANCED_FLAGS


def test_models_describes_every_type_of_news_and_cyber(cli):
    for summary in docevent.summaries("news", "cyber"):
        assert summary.descriptions.keys() == summary.types.keys()
    assert "A person dies or is killed" in cli("models")[1]


def test_models_shows_descriptions_from_types_file(cli, tmp_path):
    types = {"Recall": {"description": "[bold]Withdrawn", "examples": ["It [[recalled]] the vans."]}}
    docevent.save(tmp_path / "model", types=types)
    stdout = cli("models", tmp_path / "model")[1]
    assert "[bold]Withdrawn" in stdout
    assert "FrameNet" not in stdout
