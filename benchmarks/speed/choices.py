"""Trigger throughput of `cyber`, `balanced` and `accurate` on CASIE."""

import tempfile
from pathlib import Path

import docevent
from benchmarks.accuracy.run import BASE_ENCODER, SMALL_ENCODER
from benchmarks.records import Record
from benchmarks.speed.options import SpeedOptions
from benchmarks.speed.texts import read_casie_subset, read_texts
from benchmarks.speed.throughput import measure_throughput, wrap_detector

TRAINING_DOCUMENT_COUNT = 10  # the speed of trigger detection barely depends on the weights


def run_benchmark(options: SpeedOptions) -> Record:
    train = read_casie_subset(options, "train")[:TRAINING_DOCUMENT_COUNT]
    detectors = {"cyber": docevent.load("cyber", tasks="triggers")}
    with tempfile.TemporaryDirectory() as directory:
        for recipe, encoder in ("balanced", SMALL_ENCODER), ("accurate", BASE_ENCODER):
            path = Path(directory, recipe)
            docevent.train(
                train,
                path,
                recipe=recipe,
                encoder=encoder,
                tasks="triggers",
                epochs=1,
                settings={"export.weights": "int8"},
                device="cpu",
            )
            detectors[recipe] = docevent.load(path)
        texts = read_texts(options)[: options.scale_size(30)]
        workloads = {f"`{name}`": (wrap_detector(detector), texts) for name, detector in detectors.items()}
        return {"runs": measure_throughput(workloads, options.rounds)}
