"""Throughput of the CLI, `--resume`, Ray, the Python API and the spaCy component on the same documents."""

import filecmp
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from itertools import cycle
from pathlib import Path

import spacy

import docevent
from benchmarks.records import Record
from benchmarks.speed.labels import PLAIN_COMMAND, PYTHON_API
from benchmarks.speed.options import SpeedOptions
from benchmarks.speed.texts import count_words, read_texts, take_texts
from benchmarks.speed.timing import compute_words_per_second, time_call, time_interleaved
from docevent.atomic_write import get_sidecar_path

MODEL = "cyber"
POLL_INTERVAL_SECONDS = 0.25
Durations = dict[str, list[float]]


def time_commands(texts: list[str], directory: Path, interrupt: bool) -> Durations:
    """Time each command once. With `interrupt`, the time of `--resume` includes a run killed halfway."""
    input_path, expected_path, actual_path = (
        directory / f"{name}.jsonl" for name in ("input", "expected", "actual")
    )
    docevent.write((docevent.Document(text, index) for index, text in enumerate(texts)), input_path)
    command = [sys.executable, "-m", "docevent", "detect", input_path, "--model", MODEL, "-o"]

    def run_detect(output_path: Path, *flags: str) -> None:
        subprocess.run([*command, output_path, *flags], check=True)

    def run_with_resume() -> None:
        journal = get_sidecar_path(actual_path, "journal")
        if interrupt:
            with subprocess.Popen([*command, actual_path]) as process:
                while process.poll() is None:
                    if journal.exists() and journal.read_bytes().count(b"\n") > len(texts) / 2:
                        process.kill()
                    time.sleep(POLL_INTERVAL_SECONDS)
        run_detect(actual_path, "--resume")

    durations = {PLAIN_COMMAND: [time_call(lambda: run_detect(expected_path))]}
    variants = {"`--resume`": run_with_resume, "`--ray 2`": lambda: run_detect(actual_path, "--ray", "2")}
    for name, run_variant in variants.items():
        durations[name] = [time_call(run_variant)]
        if not filecmp.cmp(expected_path, actual_path, shallow=False):
            raise RuntimeError(f"The output with {name} differs from the output without it.")
        actual_path.unlink()
    return durations


def time_libraries(texts: list[str], rounds: int) -> Durations:
    """The durations exclude model loading, and include spaCy's tokenizer."""
    detector, nlp = docevent.load(MODEL), spacy.blank("en")
    nlp.add_pipe("docevent", config={"model": MODEL})
    detector.detect(texts[0])
    nlp(texts[0])
    functions = {
        PYTHON_API: lambda: sum(1 for _ in detector.detect_many(texts)),
        "spaCy": lambda: sum(1 for _ in nlp.pipe(texts)),
    }
    return time_interleaved(functions, rounds)


def summarize_durations(
    texts: list[str], durations: Durations, single_article_durations: Durations
) -> Record:
    word_count = count_words(texts)
    return {
        name: {
            "words": word_count,
            "words_per_second": compute_words_per_second(word_count, seconds),
            "seconds": seconds,
            "one_article_seconds": min(single_article_durations[name]),
        }
        for name, seconds in durations.items()
    }


def run_benchmark(options: SpeedOptions) -> Record:
    articles = read_texts(options, split="train")
    command_texts = take_texts(cycle(articles), options.scale_size(500_000))
    library_texts = take_texts(cycle(articles), options.scale_size(125_000))
    with tempfile.TemporaryDirectory() as directory:
        single_article_durations = time_commands(articles[:1], Path(directory), interrupt=False)
        single_article_durations |= time_libraries(articles[:1], options.rounds)
        command_durations = time_commands(command_texts, Path(directory), interrupt=True)
    library_durations = time_libraries(library_texts, options.rounds)
    return {
        "commands": summarize_durations(command_texts, command_durations, single_article_durations),
        "libraries": summarize_durations(library_texts, library_durations, single_article_durations),
        "versions": {package: version(package) for package in ("ray", "spacy")},
    }
