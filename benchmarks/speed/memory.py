"""Peak memory of training and detection on one long document.

python -m benchmarks.speed.memory CORPORA WORK
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import typer

import docevent
from benchmarks.accuracy.far_cue_corpus import generate_documents
from benchmarks.accuracy.run import SMALL_ENCODER
from benchmarks.corpora import read_split, truncate_document
from benchmarks.records import describe_machine, write_record
from benchmarks.speed.commands import measure_command
from docevent import Document, Event, segmentation

DOCEVENT_COMMAND = sys.executable, "-m", "docevent"
SENTENCE_COUNT = 5000
ED3C_BATCH_TARGET_COUNT = 16
# Exits before the export, whose validation on this document takes longer than the training.
TRAIN_WITHOUT_EXPORT_SCRIPT = """
from unittest.mock import patch
from docevent.cli import main
with patch("docevent.training.run.export_model", side_effect=SystemExit):
    main()
"""


def concatenate_documents(documents: Iterable[Document]) -> Document:
    text, events = "", []
    for document in documents:
        offset = len(text)
        events += [
            Event(offset + event.start, offset + event.end, event.type) for event in document.events or ()
        ]
        text += document.text + "\n\n"
    return Document(text, events=events)


def measure_denss(corpora: Path, work: Path) -> dict[str, float]:
    path = work / "long.jsonl"
    document = concatenate_documents(read_split(corpora, "casie", "train"))
    docevent.write([truncate_document(document, SENTENCE_COUNT)], path)
    peaks = {}
    for recipe in "denss", "denss-paper":
        flags = "--recipe", recipe, "--encoder", SMALL_ENCODER, "--epochs", "1"
        training = measure_command(*DOCEVENT_COMMAND, "train", path, *flags, "-o", work / recipe)
        detection = measure_command(*DOCEVENT_COMMAND, "detect", path, "--model", work / recipe)
        peaks[f"{recipe}, training on {SENTENCE_COUNT:,} sentences"] = training["peak_mb"]
        peaks[f"{recipe}, detection"] = detection["peak_mb"]
    return peaks


def measure_ed3c_paper(work: Path) -> dict[str, float]:
    """Train on one full batch twice: the peak occurs once the optimizer state is allocated."""
    path = work / "far-cue.jsonl"
    (document,) = generate_documents(1, sentence_count=100)
    trigger_start = document.events[0].start
    negative_spans = [
        (start, end)
        for start, end in segmentation.split_sentences(document)
        if not start <= trigger_start < end
    ]
    docevent.write(
        [replace(document, meta={"labelled": negative_spans[: ED3C_BATCH_TARGET_COUNT - 1]})], path
    )
    flags = "--recipe", "ed3c-paper", "--epochs", "2", "--set", "train.labelled_spans=labelled"
    command = (
        sys.executable,
        "-c",
        TRAIN_WITHOUT_EXPORT_SCRIPT,
        "train",
        path,
        *flags,
        "-o",
        work / "ed3c-paper",
    )
    return {"ed3c-paper with BERT-base, training on 100 sentences": measure_command(*command)["peak_mb"]}


def main(corpora: Path, work: Path) -> None:
    """Write the peak memory of each run to results/memory.json. Models go to WORK."""
    work.mkdir(parents=True, exist_ok=True)
    peaks = measure_denss(corpora, work) | measure_ed3c_paper(work)
    write_record("memory", {"peak_mb": peaks, "machine": describe_machine()})


if __name__ == "__main__":
    typer.run(main)
