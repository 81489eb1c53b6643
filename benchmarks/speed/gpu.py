"""Throughput on a GPU from raw text to events, against the tuned pipeline on the same device."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import docevent
from benchmarks.records import Record
from benchmarks.speed.labels import TUNED_PIPELINE
from benchmarks.speed.options import SpeedOptions
from benchmarks.speed.peer_systems import build_pipelines
from benchmarks.speed.texts import read_news_texts, take_texts
from benchmarks.speed.throughput import measure_throughput, wrap_detector
from docevent import Document
from docevent.resource_limits import get_cpu_count

WORD_COUNT = 85_000  # two of a worker's batches
COPIES_PER_WORKER = 2
PEER_WORD_COUNT = 20_000


def collect_triggers(documents: list[Document]) -> set[tuple[int, int, int, str]]:
    return {
        (index, event.start, event.end, event.type)
        for index, document in enumerate(documents)
        for event in document.events or ()
    }


def run_benchmark(options: SpeedOptions) -> Record:
    texts, worker_count = read_news_texts(options, WORD_COUNT), get_cpu_count()
    peer_texts = take_texts(texts, options.scale_size(PEER_WORD_COUNT))
    load = partial(docevent.load, options.model, device=options.device, tasks="triggers", threads=1)
    single, parallel = load(workers=1), load(workers=worker_count)
    start_time = time.perf_counter()
    with ThreadPoolExecutor(1) as executor:  # the workers start while the peer loads
        parallel_documents = executor.submit(lambda: list(parallel.detect_many(texts * worker_count)))
        pipeline = build_pipelines(single.types, options.device)[TUNED_PIPELINE]
        documents = list(single.detect_many(texts * 2))
    startup_seconds = round(time.perf_counter() - start_time, 1)
    print(f"The workers started in {startup_seconds} s", file=sys.stderr)
    triggers = collect_triggers(documents[: len(peer_texts)])
    cpu_triggers = collect_triggers(
        list(docevent.load(options.model, tasks="triggers").detect_many(peer_texts))
    )
    workloads = {
        TUNED_PIPELINE: (pipeline, peer_texts),
        "One process": (wrap_detector(single), texts),
        f"{worker_count} workers": (wrap_detector(parallel), texts * COPIES_PER_WORKER * worker_count),
    }
    return {
        "model": Path(options.model).name,
        "runs": measure_throughput(workloads, options.rounds),
        "startup_seconds": startup_seconds,
        # The last batch of the shorter input has other documents.
        "workers_match_one_process": parallel_documents.result()[: len(texts)] == documents[: len(texts)],
        "agreement_with_cpu": round(
            2 * len(triggers & cpu_triggers) / max(1, len(triggers) + len(cpu_triggers)), 4
        ),
    }
