"""Evaluation scores as terminal tables."""

from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from docevent.cli.terminal import sanitize_text
from docevent.scoring import Comparison, Counts, Difference, Rates, Scores
from docevent.scoring.results import Interval
from docevent.scoring.tables import MetricRows, create_task_tables

_MAX_CONFUSION_ROWS = 10
_METRIC_HEADERS = ("Precision", "Recall", "F1", "Correct", "Predicted", "Gold")


def print_scores(scores: Scores, console: Console) -> None:
    console.print(Text(_format_heading(scores)))
    _print_unpaired_counts(scores, "Predictions", console)
    if scores.has_trigger_scores:
        _print_trigger_scores(scores, console)
    for task, task_scores in scores.task_scores.items():
        summary, breakdown = create_task_tables(task_scores)
        _print_metrics(*summary, console, bold_first_row=True)
        _print_interval(f"{summary.headline_name} F1", task_scores.interval, console)
        if task_scores.documents < scores.documents:
            console.print(
                Text(f"{task_scores.documents:,} of {scores.documents:,} documents annotate {task}.")
            )
        _print_metrics(*breakdown, console)


def print_comparison(comparison: Comparison, console: Console) -> None:
    systems = {"First": comparison.first, "Second": comparison.second}
    console.print(Text(_format_heading(comparison.first)))
    for name, scores in systems.items():
        _print_unpaired_counts(scores, f"{name} system", console)
    if all(scores.has_trigger_scores for scores in systems.values()):
        rows = {name: (scores.classification, scores.interval) for name, scores in systems.items()}
        _print_difference("Classification", rows, comparison, console)
    for task, difference in comparison.task_differences.items():
        results = {name: scores.task_scores[task] for name, scores in systems.items()}
        rows = {name: (result.headline, result.interval) for name, result in results.items()}
        summary, _ = create_task_tables(results["First"])
        _print_difference(f"{summary.title}: {summary.headline_name}", rows, difference, console)


def _print_trigger_scores(scores: Scores, console: Console) -> None:
    metrics: MetricRows = {
        "Classification": scores.classification,
        "Identification": scores.identification,
        "Macro average": scores.macro,
    }
    _print_metrics("Triggers" if scores.task_scores else "", metrics, console, bold_first_row=True)
    _print_interval("classification F1", scores.interval, console)
    _print_metrics("Type", scores.types, console)
    if scores.confusions:
        confusion_table = _create_table(("Most frequent errors: gold", "Predicted"), ("Count",))
        for confusion in scores.confusions[:_MAX_CONFUSION_ROWS]:
            confusion_table.add_row(
                _format_type(confusion.gold, "(false positive)"),
                _format_type(confusion.predicted, "(missed)"),
                f"{confusion.count:,}",
            )
        console.print(confusion_table)


def _print_metrics(
    title: str, metrics: MetricRows, console: Console, *, bold_first_row: bool = False
) -> None:
    table = _create_table((title,), _METRIC_HEADERS)
    for index, (name, values) in enumerate(metrics.items()):
        cells = _format_metrics(values) if isinstance(values, Counts) else _format_rates(values)
        table.add_row(
            Text(sanitize_text(name)), *cells, style="bold" if bold_first_row and not index else None
        )
    console.print(table)


def _print_interval(metric_name: str, interval: Interval | None, console: Console) -> None:
    if interval:
        console.print(Text(f"95% interval of {metric_name}: {_format_interval(interval)}"))


def _print_difference(
    title: str,
    rows: Mapping[str, tuple[Counts, Interval | None]],
    result: Comparison | Difference,
    console: Console,
) -> None:
    table = _create_table((title,), ("Precision", "Recall", "F1", "95% interval"))
    for name, (counts, interval) in rows.items():
        table.add_row(name, *_format_rates(counts), _format_interval(interval))
    cells = _format_percent(result.difference, "+"), _format_interval(result.interval, "+")
    table.add_row("First - second", "", "", *cells, style="bold")
    console.print(table)
    if result.p_value is not None:
        console.print(Text(f"p = {result.p_value:.3g} (two-sided paired permutation test over documents)"))


def _print_unpaired_counts(scores: Scores, system_name: str, console: Console) -> None:
    if scores.missing:
        console.print(Text(f"{system_name}: {scores.missing:,} missing, scored as false negatives"))
    if scores.ignored:
        console.print(Text(f"{system_name}: {scores.ignored:,} not in the gold, ignored"))


def _create_table(text_headers: tuple[str, ...], numeric_headers: tuple[str, ...]) -> Table:
    return Table(
        *(Column(header, overflow="fold") for header in text_headers),
        *(Column(header, justify="right", no_wrap=True) for header in numeric_headers),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )


def _format_heading(scores: Scores) -> str:
    heading = f"{scores.documents:,} document{'' if scores.documents == 1 else 's'}, {scores.match} match"
    if scores.gold_triggers:
        return f"{heading}, gold triggers"
    return heading if scores.has_trigger_scores else f"{heading}, on the annotated triggers only"


def _format_type(event_type: str | None, placeholder: str) -> Text:
    return Text(placeholder, style="dim") if event_type is None else Text(sanitize_text(event_type))


def _format_metrics(counts: Counts) -> list[str]:
    return [*_format_rates(counts), f"{counts.correct:,}", f"{counts.predicted:,}", f"{counts.gold:,}"]


def _format_rates(metrics: Counts | Rates) -> list[str]:
    return [_format_percent(rate) for rate in (metrics.precision, metrics.recall, metrics.f1)]


def _format_interval(interval: Interval | None, sign: str = "") -> str:
    return " to ".join(_format_percent(bound, sign) for bound in interval or ())


def _format_percent(rate: float, sign: str = "") -> str:
    return f"{100 * rate:{sign}z.1f}"
