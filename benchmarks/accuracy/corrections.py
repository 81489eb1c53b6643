"""Scores `--types` before and after one review, whose verdicts come from gold labels.

    python -m benchmarks.accuracy.corrections CORPORA

The first half of a dev set's sentences is reviewed, and the second half is scored by overlap. The record is
`benchmarks/results/corrections.json`.
"""

import csv
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import typer

import docevent
from benchmarks.accuracy.few_shot import iter_sentences, read_task, sample_examples
from benchmarks.records import write_record
from docevent import Document

EXAMPLE_COUNT = 5
MAX_SENTENCE_COUNT = 1000
METRICS = "precision_before", "precision_after", "recall_before", "recall_after"


def mark_rows(path: Path, gold: list[Document]) -> None:
    """A row's `id` is the index of its document in `gold`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        is_correct = any(
            event.type == row["type"] and event.start < int(row["end"]) and int(row["start"]) < event.end
            for event in gold[int(row["id"])].events or ()
        )
        row["correct"] = "yes" if is_correct else "no"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def main(corpora: Path, samples: int = 3) -> None:
    record = {}
    for corpus in "casie", "geneva", "mlee":
        types, pool, gold = read_task(corpora, corpus, "dev")
        sentences = list(iter_sentences(gold, types))[:MAX_SENTENCE_COUNT]
        sentences = [replace(sentence, id=index) for index, sentence in enumerate(sentences)]
        middle, results = len(sentences) // 2, []
        for seed in range(samples):
            definitions = sample_examples(pool, types, EXAMPLE_COUNT, seed)
            with tempfile.TemporaryDirectory() as directory:
                path = Path(directory, "review.csv")
                docevent.review(sentences[:middle], path, types=definitions)
                mark_rows(path, sentences)
                before, after = (
                    docevent.evaluate(
                        sentences[middle:],
                        types=definitions,
                        corrections=source,
                        tasks="triggers",
                        match="overlap",
                    ).classification
                    for source in (None, path)
                )
            results.append((before.precision, after.precision, before.recall, after.recall))
        record[corpus] = dict(zip(METRICS, map(statistics.mean, zip(*results, strict=True)), strict=True))
    write_record("corrections", record)


if __name__ == "__main__":
    typer.run(main)
