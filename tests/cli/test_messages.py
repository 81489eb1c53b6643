import pytest
from typer.main import get_command

from docevent.cli.app import app
from docevent.cli.messages import FLAGS_BY_PARAMETER, translate_parameters


def test_every_translated_flag_is_a_command_option():
    commands = get_command(app).commands.values()
    flags = {flag for command in commands for parameter in command.params for flag in parameter.opts}
    assert set(FLAGS_BY_PARAMETER.values()) - flags == set()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set `text_column`.", "Set --text-column."),
        ("`format` or `output_format`, (`splits`)", "--from or --to, (--split)"),
        ("Use `match='head'` or `budget=64`.", "Use --match head or --budget 64."),
        ("Use `text_column='body text'`", "Use --text-column 'body text'"),
        ("Pass `resume=True` or `screen=False`.", "Pass --resume or --no-screen."),
        ("it isn't in `ids`, and doesn't match", "it isn't in --ids, and doesn't match"),
        ("'A' is in `labels`'s keys; `only` has 'B'", "'A' is in --labels's keys; --only has 'B'"),
    ],
)
def test_translate_parameters_replaces_parameters_with_flags(message, expected):
    assert translate_parameters(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Run `docevent train` or `unknown`.",
        "`resume=False` and `only=None` have no flag",
        "the trigger 'set `model` first' overlaps",
        """the trigger "it's `model` now" overlaps""",
        "the trigger 'it's `model` now' overlaps",
        "skipped: `model`.txt, docs/`types`, a`ids`b",
    ],
)
def test_translate_parameters_preserves_other_text(message):
    assert translate_parameters(message) == message


def test_messages_preserve_backticks_in_file_names(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "the `model` file.jsonl"
    assert cli("convert", name, "-o", "-")[2].startswith(f"error: {name}: ")
    (tmp_path / "in.jsonl").write_text('{"text": "Ada"}\n')
    assert cli("convert", "in.jsonl", "-o", name)[2].endswith(f"to {name}.\n")
