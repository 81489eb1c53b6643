"""Compares detection's CPU time on one thread with that of another checkout, with and without the filter.

    python -m benchmarks.speed.preprocessing BASELINE_SRC DOCUMENTS --model news

BASELINE_SRC is the `src` directory of the other checkout. Each variant runs in its own process, and they take
turns on small batches, so that changes in the machine's load affect all alike.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import batched, islice
from pathlib import Path

import typer

import docevent
from benchmarks.records import describe_machine

BATCH_SIZE = 5
WORKER_SOURCE = """
import json, sys, time
import docevent
from docevent.models.lookup import find_model
model = find_model(sys.argv[1])
detector = docevent.load(model if sys.argv[2] == "filtered" else model.without_filter(), threads=1)
for line in sys.stdin:
    texts = json.loads(line)
    start = time.process_time()
    list(detector.detect_many(texts))
    print(time.process_time() - start, flush=True)
"""


def start_worker(source_directory: Path, model: str, mode: str) -> subprocess.Popen[str]:
    environment = os.environ | {"PYTHONPATH": str(source_directory), "TOKENIZERS_PARALLELISM": "false"}
    command = [sys.executable, "-c", WORKER_SOURCE, model, mode]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


def time_batch(worker: subprocess.Popen[str], texts: tuple[str, ...]) -> float:
    assert worker.stdin and worker.stdout
    print(json.dumps(texts), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main(
    baseline_source: Path, documents: Path, model: str = "news", count: int = 200, ids: Path | None = None
) -> None:
    """Print the CPU seconds of each variant on the first COUNT of DOCUMENTS, and their ratios."""
    texts = [document.text for document in islice(docevent.read(documents, ids=ids), count)]
    sources = {"baseline": baseline_source, "current": Path(docevent.__file__).parents[1]}
    with ExitStack() as stack:
        workers = {
            f"{name}_{mode}": stack.enter_context(start_worker(source, model, mode))
            for name, source in sources.items()
            for mode in ("unfiltered", "filtered")
        }
        seconds = dict.fromkeys(workers, 0.0)
        for worker in workers.values():
            time_batch(worker, (texts[0], "Warm up."))
        for index, batch in enumerate(batched(texts, BATCH_SIZE, strict=False)):
            for name in list(workers)[:: 1 if index % 2 else -1]:
                seconds[name] += time_batch(workers[name], batch)
    gains = {name: seconds[f"{name}_unfiltered"] / seconds[f"{name}_filtered"] - 1 for name in sources}
    record = {
        "model": model,
        "words": sum(len(text.split()) for text in texts),
        "cpu_seconds": {name: round(value, 2) for name, value in seconds.items()},
        "added_time_ratio": round(seconds["current_unfiltered"] / seconds["baseline_unfiltered"] - 1, 3),
        "filter_speed_gain": {name: round(gain, 3) for name, gain in gains.items()},
        "machine": describe_machine(),
    }
    print(json.dumps(record))


if __name__ == "__main__":
    typer.run(main)
