"""The `check` command and its report."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from typer import Exit, Option

import docevent
from docevent import defaults
from docevent.cli.messages import translate_parameters
from docevent.cli.options import InputPaths, JsonFlag, add_read_options
from docevent.cli.terminal import open_stdout, sanitize_text

if TYPE_CHECKING:
    from docevent.scoring.validation import Report

_MAX_FINDINGS_PER_KIND = 10


@add_read_options
def check(
    paths: InputPaths,
    splits: Annotated[
        list[str] | None, Option("--split", metavar="FILE", help="Document ids of a split. Repeatable.")
    ] = None,
    model: Annotated[
        str, Option("--model", metavar="MODEL", help="Model whose tokenizer and head are used.")
    ] = defaults.MODEL,
    budget: Annotated[int | None, Option(metavar="N", help="Maximum tokens per encoder input.")] = None,
    as_json: JsonFlag = False,
    *,
    read_options: dict[str, Any],
) -> None:
    """Validate a corpus and print its statistics. Each PATH is a split."""
    report = docevent.check(paths, splits=splits or (), model=model, budget=budget, **read_options)
    with open_stdout() as console:
        if as_json:
            print(json.dumps(report.to_dict(), indent=1))
        else:
            _print_statistics(report, console)
            _print_findings(report, console)
    raise Exit(0 if report.ok else 1)


def _print_statistics(report: Report, console: Console) -> None:
    splits = report.splits
    headings = [Path(split.name).name for split in splits]
    if not all(headings) or len(set(headings)) < len(headings):
        headings = [split.name for split in splits]
    columns = [Column(Text(sanitize_text(heading)), justify="right", overflow="fold") for heading in headings]
    table = Table(Column("", overflow="fold"), *columns, box=box.SIMPLE)
    attributes_by_title = {
        "Documents": "documents",
        "  unlabelled": "unlabelled",
        f"  over {report.budget} tokens": "long_documents",
        f"Sentences over {report.budget} tokens": "long_sentences",
        "Tokens": "pieces",
        "  in the longest document": "longest",
    }
    for title, attribute in attributes_by_title.items():
        _add_row(table, title, [getattr(split, attribute) for split in splits])
    _add_label_rows(table, "Triggers", [split.types for split in splits])
    tasks = {task for split in splits for task in split.tasks}
    if "arguments" in tasks:
        _add_row(table, "Documents with arguments", [split.tasks["arguments"] for split in splits])
        _add_label_rows(table, "Arguments", [split.roles for split in splits])
        _add_row(table, "Cross-sentence arguments", [split.cross_sentence_arguments for split in splits])
    if "realis" in tasks:
        _add_row(table, "Documents with realis", [split.tasks["realis"] for split in splits])
        _add_label_rows(table, "Realis labels", [split.realis for split in splits])
    if "coreference" in tasks:
        _add_row(table, "Documents with clusters", [split.tasks["coreference"] for split in splits])
        _add_row(table, "Clusters", [split.clusters for split in splits])
        _add_row(table, "  singletons", [split.singletons for split in splits])
    console.print(table)


def _add_label_rows(table: Table, title: str, split_counts: list[Counter[str]]) -> None:
    _add_row(table, title, [counts.total() for counts in split_counts])
    for label in sorted(set().union(*split_counts)):
        _add_row(table, f"  {label}", [counts[label] for counts in split_counts])


def _add_row(table: Table, title: str, counts: list[int]) -> None:
    table.add_row(Text(sanitize_text(title)), *(f"{count:,}" for count in counts))


def _print_findings(report: Report, console: Console) -> None:
    """Print the findings grouped by kind, with errors before warnings."""
    from docevent.scoring.validation import ERRORS

    lines_by_kind = defaultdict(list)
    for finding in report.findings:
        lines_by_kind[finding.kind].append(f"  {finding.place}: {translate_parameters(finding.message)}")
    for kind in sorted(lines_by_kind, key=lambda kind: kind not in ERRORS):
        lines = lines_by_kind[kind]
        severity, colour = ("error", "red") if kind in ERRORS else ("warning", "yellow")
        console.print(f"{severity}: {kind} ({len(lines):,})", style=f"bold {colour}")
        if (omitted_count := len(lines) - _MAX_FINDINGS_PER_KIND) > 0:
            lines = [*lines[:_MAX_FINDINGS_PER_KIND], f"  and {omitted_count:,} more; --json lists all"]
        console.print(Text(sanitize_text("\n".join(lines))), soft_wrap=True)
    if not lines_by_kind:
        console.print("No errors or warnings.")
