"""The `models` command."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text
from typer import Argument

import docevent
from docevent import defaults
from docevent.cli.options import JsonFlag
from docevent.cli.terminal import open_stdout, sanitize_text

if TYPE_CHECKING:
    from docevent.models.summary import Summary

_MAX_LISTED_TYPES = 40


def models(
    model_names: Annotated[
        list[str] | None, Argument(metavar="MODEL", help="Describe these models, with all their event types.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the bundled models, with their tasks, their scores and what each event type means."""
    summaries = docevent.summaries(*model_names or ())
    with open_stdout() as console:
        if as_json:
            print(json.dumps([asdict(summary) for summary in summaries], indent=1))
        else:
            for summary in summaries:
                _print_summary(summary, console, list_all_types=bool(model_names))


def _print_summary(summary: Summary, console: Console, list_all_types: bool) -> None:
    name = f"{summary.name} (default)" if summary.name == defaults.MODEL else summary.name
    console.print(Text.assemble((sanitize_text(name), "bold"), sanitize_text(f": {summary.purpose}")))
    console.print(Text(f"Tasks: {', '.join(summary.tasks)}."))
    if summary.f1 is not None:
        console.print(Text(sanitize_text(f"F1 {100 * summary.f1:.1f} on {summary.scored_on}.")))
    if list_all_types or len(summary.types) <= _MAX_LISTED_TYPES:
        console.print(Padding(_create_type_table(summary), (0, 0, 0, 2), expand=False))
    else:
        console.print(f"  {len(summary.types)} types, which `docevent models {summary.name}` lists")
    console.print()


def _create_type_table(summary: Summary) -> Table:
    columns = Column(overflow="fold"), Column(justify="right", no_wrap=True), Column(overflow="fold")
    table = Table.grid(*columns, padding=(0, 2))
    for event_type, f1 in summary.types.items():
        cells = event_type, "" if f1 is None else f"{100 * f1:.1f}", summary.descriptions.get(event_type, "")
        table.add_row(*(Text(sanitize_text(cell)) for cell in cells))
    return table
