"""Throughput and scaling of each recipe in int8."""

import statistics
from functools import partial

import docevent
from benchmarks.accuracy.runs import SHORT_SCHEDULE_SETTINGS
from benchmarks.corpora import read_split
from benchmarks.records import Record
from benchmarks.speed.options import SpeedOptions
from benchmarks.speed.texts import count_words, read_texts, take_texts, truncate_text
from benchmarks.speed.timing import GROWTH_FACTOR, time_interleaved

RECIPE_RUNS = [
    *(f"casie/{recipe}" for recipe in ("sentence", "ed3c", "denss", "denss-paper", "balanced")),
    *(f"genia2013/{recipe}" for recipe in ("neighbors", "left", "right", "similar", "coreference")),
    *(f"mlee/{recipe}" for recipe in ("packed", "hierarchical", "hbtngma", "deeb", "long")),
]
ED3C_RUNS = {
    corpus: [f"{corpus}/sentence", f"{corpus}/ed3c", "mlee-few/ed3c-paper"] for corpus in ("casie", "litbank")
}
SINGLE_ROUND_RECIPES = "long", "ed3c-paper"


def load_model(options: SpeedOptions, run: str) -> docevent.Detector:
    """Load the model CORPUS/RECIPE from WORK, after training it on the short schedule if it is missing."""
    path = options.work / run / "0"
    if not path.exists():
        corpus, recipe = run.split("/")
        settings = {"export.weights": "int8"} if recipe == "long" else SHORT_SCHEDULE_SETTINGS
        documents = read_split(options.corpora, corpus, "train")
        docevent.train(documents, path, recipe=recipe, tasks="triggers", epochs=2, settings=settings)
    return docevent.load(path, runtime="int8")


def detect_all(detector: docevent.Detector, texts: list[str]) -> None:
    list(detector.detect_many(texts))


def compare_recipes(options: SpeedOptions, runs: list[str], inputs: dict[str, list[str]]) -> Record:
    """Return the size of each input, and each recipe's durations on it."""
    detectors = {run.split("/")[1]: load_model(options, run) for run in runs}
    warmup_text = truncate_text(inputs["articles"][0], 100)
    for detector in detectors.values():
        detector.detect(warmup_text)
    functions = {
        (recipe, name): partial(detect_all, detector, texts)
        for recipe, detector in detectors.items()
        for name, texts in inputs.items()
    }
    single_round_keys = [(recipe, name) for recipe, name in functions if recipe in SINGLE_ROUND_RECIPES]
    durations = time_interleaved(functions, options.rounds, single_round_keys)
    return {
        "documents": {name: len(texts) for name, texts in inputs.items()},
        "words": {name: count_words(texts) for name, texts in inputs.items()},
        "seconds": {recipe: {name: durations[recipe, name] for name in inputs} for recipe in detectors},
    }


def select_median_length_texts(texts: list[str], count: int) -> list[str]:
    median_length = statistics.median(len(text.split()) for text in texts)
    return sorted(texts, key=lambda text: abs(len(text.split()) - median_length))[:count]


def run_benchmark(options: SpeedOptions) -> Record:
    articles = read_texts(options)
    small_input = take_texts(articles, options.scale_size(1500))
    inputs = {
        "articles": take_texts(articles, options.scale_size(7500)),
        "small": small_input,
        "more documents": small_input * GROWTH_FACTOR,
        "small, joined": ["\n\n".join(small_input)],
        "longer document": ["\n\n".join(small_input * GROWTH_FACTOR)],
    }
    ed3c_inputs = {
        "casie": select_median_length_texts(articles, options.scale_size(3)),
        "litbank": select_median_length_texts(read_texts(options, "litbank"), 1),
    }
    return {
        "recipes": compare_recipes(options, RECIPE_RUNS, inputs),
        "ed3c": {
            corpus: compare_recipes(options, ED3C_RUNS[corpus], {"articles": texts})
            for corpus, texts in ed3c_inputs.items()
        },
    }
