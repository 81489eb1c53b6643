"""Trains and scores the runs of the accuracy tables, and writes a record for each.

python -m benchmarks.accuracy.train CORPORA WORK 'genia2013/*'
"""

import logging
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated

import typer

import docevent
from benchmarks.accuracy.run import Run
from benchmarks.accuracy.runs import list_runs
from benchmarks.corpora import iter_bootstrap_units, read_split
from benchmarks.records import Record, describe_machine, get_record_path, write_record


def train_and_score(run: Run, corpora: Path, work: Path) -> Record:
    train, dev, test = (read_split(corpora, run.corpus, split) for split in ("train", "dev", "test"))
    training_record = docevent.train(
        train,
        work / run.name,
        dev=None if run.corpus.endswith("-few") else dev,
        recipe=run.recipe,
        seed=run.seed,
        settings=run.settings,
    )
    runtime = "torch" if training_record.runtime == "torch" else "int8"
    predictions = list(docevent.load(training_record.path, runtime=runtime, device="auto").detect_many(test))
    scores = docevent.evaluate(
        iter_bootstrap_units(run.corpus, test), predictions=iter_bootstrap_units(run.corpus, predictions)
    )
    return {
        "corpus": run.corpus,
        "row": run.row,
        "training": training_record.to_dict(),
        "test": scores.to_dict(),
        "predictions": {
            document.id: [[event.start, event.end, event.type] for event in document.events or ()]
            for document in predictions
        },
        "machine": describe_machine(),
    }


def execute_runs(runs: Iterable[Run], pattern: str, execute_run: Callable[[Run], Record]) -> None:
    """Write the record of each matching run that has none. An interrupted run resumes."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("docevent").setLevel(logging.INFO)
    matching_runs = [run for run in runs if fnmatch(run.name, pattern)]
    if not matching_runs:
        raise typer.BadParameter(f"no run matches {pattern!r}. A run's name is like 'casie/sentence/0'.")
    for run in matching_runs:
        if not get_record_path(run.record_name).exists():
            write_record(run.record_name, execute_run(run), indent=None)


def main(corpora: Path, work: Path, pattern: Annotated[str, typer.Argument()] = "*") -> None:
    """Train the runs whose name, CORPUS/ROW/SEED, matches PATTERN. Models and checkpoints go to WORK."""
    execute_runs(list_runs(), pattern, lambda run: train_and_score(run, corpora, work))


if __name__ == "__main__":
    typer.run(main)
