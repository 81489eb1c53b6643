"""Scores six business and disaster types on random news, before and after a review of 100 rows.

    python -m benchmarks.accuracy.business_types NEWS

NEWS is the output directory of `data/news/attach.py`. The review reads the dev articles, and its verdicts
come from their labels. The test articles are scored by overlap.
"""

import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path

import typer

import docevent
from benchmarks.accuracy.corrections import mark_rows
from benchmarks.accuracy.few_shot import build_dictionary_baseline
from benchmarks.records import describe_machine, write_record
from docevent import defaults

TYPES_PATH = Path(__file__).parents[2] / "data" / "news" / "business.toml"


def main(news: Path, model: str = defaults.MODEL_FOR_TYPES, record: bool = True) -> None:
    dev = [replace(entry, id=index) for index, entry in enumerate(docevent.read(news / "business-dev.jsonl"))]
    test = list(docevent.read(news / "business-test.jsonl"))
    definitions = tomllib.loads(TYPES_PATH.read_text(encoding="utf-8"))
    descriptions = {name: {"description": entry["description"]} for name, entry in definitions.items()}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "review.csv")
        docevent.review(dev, path, model=model, types=definitions)
        mark_rows(path, dev)
        options_by_row = {
            "Descriptions alone": {"types": descriptions},
            "Five examples and a description": {"types": definitions},
            "The same, after marking 100 rows": {"types": definitions, "corrections": path},
        }
        predictions = {
            "Dictionary of the examples": map(build_dictionary_baseline(definitions, False), test)
        } | {
            row: docevent.load(model, tasks="triggers", **options).detect_many(test)
            for row, options in options_by_row.items()
        }
    rows = {}
    for row, documents in predictions.items():
        rows[row] = docevent.evaluate(test, predictions=documents, match="overlap").to_dict()[
            "classification"
        ]
        print(row, rows[row], flush=True)
    if record:
        write_record("business-types", {"rows": rows, "machine": describe_machine()})


if __name__ == "__main__":
    typer.run(main)
