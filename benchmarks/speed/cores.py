"""Throughput of trigger detection against the number of cores, from a JSONL file to a JSONL file."""

import os
import tempfile
from functools import partial
from pathlib import Path

import docevent
from benchmarks.records import Record
from benchmarks.speed.options import SpeedOptions
from benchmarks.speed.texts import count_words, read_news_texts
from benchmarks.speed.timing import compute_words_per_second, time_call
from docevent import Detector, Document
from docevent.resource_limits import get_cpu_count

WORDS_PER_CORE = 60_000
MAX_THREAD_COPY_COUNT = 4  # threads stop scaling, so more input would only take longer


def run_benchmark(options: SpeedOptions) -> Record:
    """The input has one copy of the same articles for each core, so that all runs take about as long."""
    texts, all_cores = read_news_texts(options, WORDS_PER_CORE), sorted(os.sched_getaffinity(0))
    core_counts = sorted({min(2**exponent, get_cpu_count()) for exponent in range(10)})
    load = partial(docevent.load, options.model, tasks="triggers")
    speeds: dict[str, dict[int, int]] = {"workers": {}, "threads": {}}
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "input.jsonl"), Path(directory, "output.jsonl")
        expected_output = b""

        def measure_speed(detector: Detector, copy_count: int) -> int:
            nonlocal expected_output
            docevent.write(map(Document, texts * copy_count), input_path)
            list(detector.detect_many(texts[: len(texts) // 3] * copy_count))  # starts every worker
            durations = [
                time_call(
                    lambda: docevent.write(detector.detect_many(docevent.read(input_path)), output_path)
                )
                for _ in range(options.rounds)
            ]
            expected_output = expected_output or output_path.read_bytes()
            if output_path.read_bytes() != expected_output * copy_count:
                raise RuntimeError("The events depend on the number of workers or threads.")
            return compute_words_per_second(count_words(texts) * copy_count, durations)

        try:
            for count in core_counts:
                os.sched_setaffinity(0, all_cores[:count])  # new threads and processes inherit it
                speeds["workers"][count] = measure_speed(load(workers=count, threads=1), count)
                speeds["threads"][count] = (
                    measure_speed(load(threads=count), min(count, MAX_THREAD_COPY_COUNT))
                    if count > 1
                    else speeds["workers"][count]
                )
        finally:
            os.sched_setaffinity(0, all_cores)
    return {"model": Path(options.model).name, "cores": core_counts} | {
        name: list(values.values()) for name, values in speeds.items()
    }
