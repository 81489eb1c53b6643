"""The table of whole events in docs/benchmarks/accuracy.md."""

from statistics import fmean

import numpy as np

from benchmarks.accuracy.events import iter_event_runs
from benchmarks.records import Record, get_record_path, read_record
from benchmarks.render.markdown import format_table

COLUMNS = {
    "Triggers": ("test", "classification"),
    "Arguments": ("test_gold_triggers", "arguments"),
    "Arguments, end to end": ("test", "arguments"),
    "Realis": ("test_gold_triggers", "realis"),
    "Coreference (MUC)": ("test_gold_triggers", "coreference"),
}


def render_tables() -> dict[str, str]:
    records_by_row: dict[str, list[Record]] = {}
    for run in iter_event_runs():
        if get_record_path(run.record_name).exists():
            records_by_row.setdefault(f"`{run.corpus}/{run.row}`", []).append(read_record(run.record_name))
    rows = (
        [row, len(records), *(_format_score(records, *column) for column in COLUMNS.values())]
        for row, records in records_by_row.items()
    )
    minutes = read_record("runs/casie-events.default.0")["seconds"] / 60
    return {
        "whole-events": f"{format_table(['Run', 'Seeds', *COLUMNS], rows)}\n\n`casie-events/default` has no "
        f"setting changed. It trains in {minutes:.0f} minutes on two cores with only AVX2, export included."
    }


def _format_score(records: list[Record], evaluation: str, task: str) -> str:
    """Return the mean F1 over the seeds, with the mean bounds of their intervals."""
    if not (results := [record[evaluation] for record in records if task in record.get(evaluation, {})]):
        return ""
    intervals = [(result if task == "classification" else result[task])["interval"] for result in results]
    low, high = 100 * np.mean(intervals, axis=0)
    return f"{100 * fmean(result[task]['f1'] for result in results):.1f} ({low:.1f} to {high:.1f})"
