"""The tables of docs/benchmarks/accuracy.md."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.accuracy.runs import list_runs
from benchmarks.corpora import iter_bootstrap_units, read_split
from benchmarks.records import Record, get_record_path, read_record
from benchmarks.render.markdown import format_table
from docevent import Document, Event

TABLE_BY_VARIANT = {
    **dict.fromkeys(("whole", "base", "base2", "few"), "recipe-intervals"),
    **dict.fromkeys(("methods", "shallow", "passages", "paper"), "method-intervals"),
    "": "context-intervals",
}
RESAMPLE_COUNT = 2000
INTERVAL_PERCENTILES = 2.5, 97.5
PUBLISHED_SCORES = {
    "casie": (70.8, "AMR-IE"),
    "litbank": (73.9, "BERT with a BiLSTM"),
    "genia2013": (74.5, "AMR-IE"),
    "mlee": (79.0, "TagPrime-C"),
}
FAR_CUE_OPTIONS = {  # by record name, which starts with the recipe
    "ed3c": "",
    "sentence": "",
    "neighbors": "`--epochs 5 --set train.quiet_share=0.05 --set train.dev_share=0.02`",
    "ed3c-paper": "The short documents below",
    "ed3c-paper.no-task": "The same, with `--set reward.task=0`",
}
ORACLE_CONDITIONS = {
    "alone": "F1 without context",
    "any, own": "F1 with one sentence of the same document",
    "any, foreign": "F1 with one sentence of another document",
    "oracle, own": "Oracle F1, same document",
    "oracle, foreign": "Oracle F1, other documents",
}
ORACLE_COUNTS = {
    "improved, own": "Sentences that the oracle improves, same document",
    "improved, foreign": "Sentences that the oracle improves, other documents",
}

RecordsByRow = dict[str, list[Record]]
"""For each row of one corpus, a record per seed."""
RecordsByCorpus = dict[str, RecordsByRow]


def read_runs() -> RecordsByCorpus:
    runs: RecordsByCorpus = {}
    for run in list_runs():
        if get_record_path(run.record_name).exists():
            runs.setdefault(run.corpus, {}).setdefault(run.row, []).append(read_record(run.record_name))
    return runs


def render_tables(runs: RecordsByCorpus, corpora: Path | None) -> dict[str, str]:
    """Return the tables by marker name. Those with confidence intervals require `corpora`."""
    tables = {
        "published": render_published_table(runs),
        "context-oracle": render_oracle_table(),
        "far-cue": render_far_cue_table(),
    }
    if corpora:
        header = ["Run", "Updates", "Dev F1", "Test F1", "Seeds", "95% interval", "Control", "Difference"]
        rows_by_table: dict[str, list[list[str]]] = {}
        for corpus, rows in runs.items():
            table_rows = rows_by_table.setdefault(TABLE_BY_VARIANT[corpus.partition("-")[2]], [])
            table_rows += _iter_run_rows(corpus, read_split(corpora, corpus, "test"), rows)
        for name, table_rows in rows_by_table.items():
            # Records without an update count would leave that column empty.
            columns = [index for index in range(len(header)) if any(row[index] for row in table_rows)]
            select_cells = itemgetter(*columns)
            tables[name] = format_table(select_cells(header), map(select_cells, table_rows))
    return tables


def render_published_table(runs: RecordsByCorpus) -> str:
    def format_f1(corpus: str, row: str) -> str:
        records = runs.get(corpus, {}).get(row)
        return f"{compute_mean_f1(records):.1f}" if records else ""

    columns = ("whole", "balanced"), ("base", "accurate"), ("base2", "accurate")
    return format_table(
        ["Corpus", "`balanced`", "`accurate`", "On split 2", "Best published", "System"],
        (
            [corpus, *(format_f1(f"{corpus}-{variant}", row) for variant, row in columns), *published]
            for corpus, published in PUBLISHED_SCORES.items()
        ),
    )


def render_oracle_table() -> str:
    record = read_record("context-oracle")
    rows = [
        [label, *(result["f1"][key] for result in record.values())]
        for key, label in ORACLE_CONDITIONS.items()
    ]
    rows += [
        [
            label,
            *(f"{result['counts'][key] / result['counts']['sentences']:.0%}" for result in record.values()),
        ]
        for key, label in ORACLE_COUNTS.items()
    ]
    return format_table(["", *record], rows)


def render_far_cue_table() -> str:
    rows = []
    for name, options in FAR_CUE_OPTIONS.items():
        record, recipe = read_record(f"far-cue.{name}"), name.partition(".")[0]
        result = next(iter(record["results"].values()))
        random_recall = "" if recipe == "sentence" else f"{record['cue_read_by_chance']:.0%}"
        rows.append(
            [f"`{recipe}`", options, f"{100 * result['f1']:.1f}", f"{result['cue_read']:.1%}", random_recall]
        )
    header = ["Recipe", "Other options", "F1", "Cue recall", "With random selection"]
    return format_table(header, rows, label_column_count=2)


def get_test_f1(record: Record) -> float:
    return 100 * record["test"]["classification"]["f1"]


def compute_mean_f1(records: list[Record]) -> float:
    return fmean(map(get_test_f1, records))


def _iter_run_rows(corpus: str, gold: list[Document], rows: RecordsByRow) -> Iterator[list[str]]:
    controls = {run.row: run.control for run in list_runs() if run.corpus == corpus}
    samples = {
        row: bootstrap_f1(np.stack([_count_f1_terms(corpus, gold, record) for record in records]))
        for row, records in rows.items()
    }
    for row, records in rows.items():
        trainings = [record["training"] for record in records]
        dev_f1 = fmean(
            list(training["dev_scores"].values())[-1]["classification"]["f1"] for training in trainings
        )
        comparison = ["", ""]
        if (control := controls[row]) in rows:
            difference = compute_mean_f1(records) - compute_mean_f1(rows[control])
            comparison = [f"`{control}`", format_difference(difference, samples[row] - samples[control])]
        yield [
            f"`{corpus}/{row}`",
            trainings[0].get("updates", ""),
            f"{100 * dev_f1:.1f}",
            f"{compute_mean_f1(records):.1f}",
            ", ".join(f"{get_test_f1(record):.1f}" for record in records) if len(records) > 1 else "one",
            "{:.1f} to {:.1f}".format(*np.percentile(samples[row], INTERVAL_PERCENTILES)),
            *comparison,
        ]


def format_difference(difference: float, samples: np.ndarray) -> str:
    low, high = np.percentile(samples, INTERVAL_PERCENTILES)
    return f"{difference:+.1f} ({low:+.1f} to {high:+.1f})"


def bootstrap_f1(counts: np.ndarray) -> np.ndarray:
    """Return the mean F1 over the seeds on each resample, given F1's terms, [seed_count, unit_count, 2].

    The resamples depend only on unit_count, so the results of two calls are paired.
    """
    unit_count = counts.shape[1]
    probabilities = np.full(unit_count, 1 / unit_count)
    totals = np.random.default_rng(0).multinomial(unit_count, probabilities, RESAMPLE_COUNT) @ counts
    return 100 * (totals[..., 0] / totals[..., 1]).mean(axis=0)


def _count_f1_terms(corpus: str, gold: list[Document], record: Record) -> np.ndarray:
    """Return the numerator and denominator of F1 for each bootstrap unit, shape [unit_count, 2]."""
    predictions = [
        Document(
            document.text, document.id, [Event(*fields) for fields in record["predictions"][document.id]]
        )
        for document in gold
    ]
    terms = []
    for units in zip(
        iter_bootstrap_units(corpus, gold), iter_bootstrap_units(corpus, predictions), strict=True
    ):
        expected, predicted = (
            {(event.start, event.end, event.type) for event in unit.events or ()} for unit in units
        )
        terms.append((2 * len(expected & predicted), len(expected) + len(predicted)))
    return np.array(terms)
