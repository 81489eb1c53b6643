"""Throughput, latency and memory of the HTTP server, against the Python API."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import docevent
from benchmarks.records import Record
from benchmarks.speed.options import SpeedOptions
from benchmarks.speed.texts import count_words, read_texts
from benchmarks.speed.timing import compute_words_per_second, time_interleaved
from docevent import Detector, Document
from docevent.server import Limits

MODEL = "cyber"
CLIENT_COUNT = 16
OVERLOAD_REQUESTS_PER_CLIENT = 3
TIMEOUT_SECONDS = 120


class ServerProcess:
    """A running `docevent serve`."""

    def __init__(self, pid: int, port: int) -> None:
        self._status_path = Path(f"/proc/{pid}/status")
        self._port = port

    def open_connection(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self._port, timeout=TIMEOUT_SECONDS))

    def read_peak_megabytes(self) -> int:
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", self._status_path.read_text())
        return round(int(kibibytes) * 1024 / 1e6)

    def fetch_mean_batch_size(self) -> float:
        with self.open_connection() as connection:
            connection.request("GET", "/metrics")
            totals = dict(re.findall(rb"batch_requests_(sum|count) (.*)", connection.getresponse().read()))
        return round(float(totals[b"sum"]) / float(totals[b"count"]), 1)


@contextmanager
def start_server(model: str) -> Iterator[ServerProcess]:
    command = [sys.executable, "-m", "docevent", "serve", "--model", model, "--port", "0"]
    environment = os.environ | {"DOCEVENT_API_KEY": ""}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            first_line = process.stderr.readline()
            if not (address := re.search(r"http://127.0.0.1:(\d+)", first_line)):
                raise RuntimeError(f"The server failed to start: {first_line}")
            yield ServerProcess(process.pid, int(address[1]))
        finally:
            process.kill()


def encode_request(text: str) -> bytes:
    return json.dumps({"text": text}).encode()


def post_request(connection: HTTPConnection, body: bytes) -> tuple[int, bytes]:
    """Return the status and the body. Clients skip JSON processing, as they share the server's CPUs."""
    connection.request("POST", "/detect", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, response.read()


def measure_throughput(server: ServerProcess, detector: Detector, texts: list[str], rounds: int) -> Record:
    bodies = list(map(encode_request, texts))

    def detect_over_http() -> list[bytes]:
        responses, pending_requests = [b""] * len(bodies), enumerate(bodies)

        def run_client(_: int) -> None:
            with server.open_connection() as connection:
                for index, body in pending_requests:
                    responses[index] = post_request(connection, body)[1]

        with ThreadPoolExecutor(CLIENT_COUNT) as pool:
            list(pool.map(run_client, range(CLIENT_COUNT)))
        return responses

    def detect_in_process() -> list[Document]:
        return list(detector.detect_many(texts))

    # This comparison is also the warm-up.
    if list(map(json.loads, detect_over_http())) != [document.to_dict() for document in detect_in_process()]:
        raise RuntimeError("The server's responses differ from the results of detect_many.")
    durations = time_interleaved({"offline": detect_in_process, "served": detect_over_http}, rounds)
    return {
        "clients": CLIENT_COUNT,
        "words_per_second": {
            name: compute_words_per_second(count_words(texts), seconds) for name, seconds in durations.items()
        },
        "requests_a_batch": server.fetch_mean_batch_size(),
        "seconds": durations,
    }


def measure_latency(server: ServerProcess, detector: Detector, texts: list[str]) -> Record:
    api_ms, http_ms = [], []
    with server.open_connection() as connection:
        for text in texts:
            body = encode_request(text)
            api_start_time = time.perf_counter()
            detector.detect(text)
            http_start_time = time.perf_counter()
            status, _ = post_request(connection, body)
            http_ms.append(1000 * (time.perf_counter() - http_start_time))
            api_ms.append(1000 * (http_start_time - api_start_time))
            if status != 200:
                raise RuntimeError(f"POST /detect returned status {status}; expected 200.")
    overhead_ms = [http - api for http, api in zip(http_ms, api_ms, strict=True)]
    return {
        "median_words": statistics.median(len(text.split()) for text in texts),
        "median_ms": round(statistics.median(http_ms), 1),
        "p95_ms": round(statistics.quantiles(http_ms, n=20, method="inclusive")[-1], 1),
        "detect_median_ms": round(statistics.median(api_ms), 1),
        "overhead_median_ms": round(statistics.median(overhead_ms), 1),
    }


def measure_overload(server: ServerProcess, bodies: list[bytes], client_count: int) -> Record:
    """Count the response statuses when concurrent clients send requests without backoff."""

    def run_client(client_index: int) -> Counter[str]:
        statuses = Counter[str]()
        for request_index in range(OVERLOAD_REQUESTS_PER_CLIENT):
            body = bodies[(client_index * OVERLOAD_REQUESTS_PER_CLIENT + request_index) % len(bodies)]
            try:
                with server.open_connection() as connection:
                    statuses[str(post_request(connection, body)[0])] += 1
            except OSError, HTTPException:
                statuses["unanswered"] += 1
                break
        return statuses

    initial_peak = server.read_peak_megabytes()
    with ThreadPoolExecutor(client_count) as pool:
        status_counts = sum(pool.map(run_client, range(client_count)), Counter())
    return {
        "clients": client_count,
        "answers": {"unanswered": 0} | dict(sorted(status_counts.items())),
        "peak_mb_before": initial_peak,
        "peak_mb": server.read_peak_megabytes(),
    }


def run_benchmark(options: SpeedOptions) -> Record:
    texts = read_texts(options)[: max(2, options.scale_size(100))]
    detector, bodies = docevent.load(MODEL), list(map(encode_request, texts))
    # Whitespace padding reaches the queue's byte limit without adding detection time.
    max_size_bodies = [body.ljust(Limits.max_body) for body in bodies[:4]]
    client_count = options.scale_size(2 * Limits.max_queue)
    with start_server(MODEL) as server:
        return {
            "documents": len(texts),
            "throughput": measure_throughput(server, detector, texts, options.rounds),
            "latency": measure_latency(server, detector, texts),
            "overload": {
                "articles": measure_overload(server, bodies, client_count),
                "the largest bodies": measure_overload(server, max_size_bodies, client_count),
            },
        }
