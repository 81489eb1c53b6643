"""The time for the `sentence` recipe to reach the dev F1 of the Hugging Face Trainer, on CASIE split 1.

Each duration runs from loaded documents to a saved model. Only docevent's includes dev scoring.
"""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import docevent
from benchmarks.records import Record
from benchmarks.speed.options import PEER_ENCODER, SpeedOptions
from benchmarks.speed.texts import read_casie_subset
from benchmarks.speed.trainer_baseline import TrainerBaseline
from docevent import Document

MAX_EPOCHS = 5


def summarize_run(seconds: float, dev: list[Document], predictions: Iterable[Document]) -> Record:
    f1 = docevent.evaluate(dev, predictions=predictions, match="exact").classification.f1
    return {"seconds": round(seconds, 1), "f1": round(100 * f1, 2)}


def measure_baseline(train: list[Document], dev: list[Document], output_directory: Path) -> Record:
    start_time = time.perf_counter()
    baseline = TrainerBaseline(train, output_directory)
    baseline.train_and_save()
    return summarize_run(time.perf_counter() - start_time, dev, baseline.detect_many(dev))


def measure_docevent(
    train: list[Document], dev: list[Document], output_directory: Path, epochs: int
) -> Record:
    start_time = time.perf_counter()
    docevent.train(
        train, output_directory, dev=dev, recipe="sentence", encoder=PEER_ENCODER, epochs=epochs, device="cpu"
    )
    seconds = time.perf_counter() - start_time
    return {"epochs": epochs} | summarize_run(seconds, dev, docevent.load(output_directory).detect_many(dev))


def run_benchmark(options: SpeedOptions) -> Record:
    train, dev = read_casie_subset(options, "train"), read_casie_subset(options, "dev")
    runs, time_ratio = [], None
    with tempfile.TemporaryDirectory() as directory:
        baseline = measure_baseline(train, dev, Path(directory, "trainer"))
        for epochs in range(1, MAX_EPOCHS + 1):
            runs.append(measure_docevent(train, dev, Path(directory, str(epochs)), epochs))
            if runs[-1]["f1"] >= baseline["f1"]:
                time_ratio = round(runs[-1]["seconds"] / baseline["seconds"], 3)
                break
    return {
        "train_documents": len(train),
        "dev_documents": len(dev),
        "trainer": baseline,
        "docevent": runs,
        "share_of_time_at_equal_f1": time_ratio,
    }
