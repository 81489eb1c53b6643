"""Scores `--types` on unseen event types, against a dictionary of the same examples' triggers.

    python -m benchmarks.accuracy.few_shot CORPORA dev
    python -m benchmarks.accuracy.few_shot CORPORA test --record

Examples are sampled from the training split, or from `val.json` for GENEVA, whose dev score uses the
remaining sentences of that file. Types with fewer than 30 training triggers are excluded, from the gold too.
"""

import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import docevent
from benchmarks.corpora import read_split, slice_document
from benchmarks.records import describe_machine, write_record
from docevent import Document, Event, defaults, segmentation
from docevent.pipeline.type_examples import parse_example

GENEVA_TYPES = """Statement Action Manufacturing Causation Using Assistance Creating Presence Supply Scrutiny
    Process_start Building Connect Education_teaching Placing Know Process_end Cause_to_make_progress Research
    Request""".split()
"""The most frequent types in `val.json` that have no counterpart in ACE, selected before any training."""
MIN_TRIGGER_COUNT = 30
MAX_EXAMPLE_LENGTH = 1900  # characters; below the limit of a types file

TypeDefinitions = dict[str, dict[str, list[str]]]
"""The parsed content of a types file."""


def iter_sentences(documents: Iterable[Document], types: Collection[str]) -> Iterator[Document]:
    """Yield each sentence as a document, with its events of `types`."""
    for document in documents:
        for start, end in segmentation.split_sentences(document):
            sentence = slice_document(document, start, end)
            events = [event for event in sentence.events or () if event.type in types]
            yield Document(sentence.text, None, events, [(0, end - start)])


def read_task(corpora: Path, corpus: str, split: str) -> tuple[list[str], list[Document], list[Document]]:
    """Return the event types, the sentences to sample examples from, and the gold documents to score."""
    if corpus == "geneva":
        pool, test = (
            list(iter_sentences(docevent.read(corpora / "geneva" / file_name), GENEVA_TYPES))
            for file_name in ("val.json", "test.json")
        )
        return GENEVA_TYPES, pool, pool if split == "dev" else test
    train = read_split(corpora, corpus, "train")
    trigger_counts = Counter(event.type for document in train for event in document.events or ())
    types = sorted(event_type for event_type, count in trigger_counts.items() if count >= MIN_TRIGGER_COUNT)
    gold = [
        replace(document, events=[event for event in document.events or () if event.type in types])
        for document in read_split(corpora, corpus, split)
    ]
    return types, list(iter_sentences(train, types)), gold


def sample_examples(pool: list[Document], types: list[str], example_count: int, seed: int) -> TypeDefinitions:
    """Return up to `example_count` examples per type, each with one marked trigger.

    For the same `seed`, a smaller sample is a prefix of a larger one.
    """
    triggers = [(sentence.text, event) for sentence in pool for event in sentence.events or ()]
    random.Random(seed).shuffle(triggers)
    definitions: TypeDefinitions = {event_type: {"examples": []} for event_type in types}
    seen_examples = set()
    for text, event in triggers:
        example = f"{text[: event.start]}[[{event.text}]]{text[event.end :]}"
        is_valid = (
            example.count("[[") == example.count("]]") == 1
            and any(map(str.isalnum, event.text))
            and len(text) < MAX_EXAMPLE_LENGTH
        )
        examples = definitions[event.type]["examples"]
        if is_valid and len(examples) < example_count and example not in seen_examples:
            examples.append(example)
            seen_examples.add(example)
    return definitions


def parse_examples(definitions: TypeDefinitions) -> Iterator[Document]:
    for event_type, definition in definitions.items():
        for example in definition["examples"]:
            yield parse_example(example, event_type)


def build_dictionary_baseline(
    definitions: TypeDefinitions, head_words: bool
) -> Callable[[Document], Document]:
    """Return a case-insensitive, longest-match detector of the examples' triggers or their head words."""
    type_counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for example in parse_examples(definitions):
        for event in example.events or ():
            if head_words:
                spans = [segmentation.find_head_word(example.text, event.start, event.end)]
            else:
                spans = segmentation.split_words(example.text, event.start, event.end)
            type_counts[tuple(example.text[start:end].lower() for start, end in spans)][event.type] += 1
    phrase_lengths = sorted(set(map(len, type_counts)), reverse=True)

    def detect_events(document: Document) -> Document:
        spans = segmentation.split_words(document.text)
        words = [document.text[start:end].lower() for start, end in spans]
        events, index = [], 0
        while index < len(words):
            phrases = (tuple(words[index : index + length]) for length in phrase_lengths)
            phrase = next((phrase for phrase in phrases if phrase in type_counts), ())
            if phrase:
                event_type = type_counts[phrase].most_common(1)[0][0]
                events.append(Event(spans[index][0], spans[index + len(phrase) - 1][1], event_type))
            index += len(phrase) or 1
        return replace(document, events=events)

    return detect_events


def score_systems(
    corpus: str, definitions: TypeDefinitions, gold: list[Document], model: str
) -> dict[str, float]:
    match = "overlap" if corpus == "casie" else "exact"
    predictions_by_system = {
        "types": docevent.load(model, types=definitions, tasks="triggers").detect_many(gold),
        "dictionary": map(build_dictionary_baseline(definitions, head_words=False), gold),
        "head words": map(build_dictionary_baseline(definitions, head_words=True), gold),
    }
    return {
        system: 100 * docevent.evaluate(gold, predictions=predictions, match=match).classification.f1
        for system, predictions in predictions_by_system.items()
    }


def main(
    corpora: Path,
    split: str,
    model: str = defaults.MODEL_FOR_TYPES,
    corpus_names: Annotated[list[str] | None, typer.Option("--corpus")] = None,
    example_counts: Annotated[list[int] | None, typer.Option("--examples", help="Examples per type.")] = None,
    seed_count: Annotated[int, typer.Option("--seeds", help="Random samples of the examples.")] = 5,
    record: Annotated[bool, typer.Option("--record", help="Write results/few-shot.json.")] = False,
) -> None:
    """Print the F1 of --types and of the dictionary baselines on SPLIT, which is dev or test."""
    rows = []
    for corpus in corpus_names or ["casie", "geneva", "mlee", "genia2013"]:
        types, pool, gold = read_task(corpora, corpus, split)
        for example_count in example_counts or [1, 5, 10]:
            trials = []
            for seed in range(seed_count):
                definitions = sample_examples(pool, types, example_count, seed)
                example_texts = {example.text for example in parse_examples(definitions)}
                held_out = [
                    document for document in gold if gold is not pool or document.text not in example_texts
                ]
                trials.append(score_systems(corpus, definitions, held_out, model))
            rows.append({"corpus": corpus, "types": len(types), "examples": example_count, "draws": trials})
            means = (
                f"{system} {statistics.mean(trial[system] for trial in trials):.1f}" for system in trials[0]
            )
            print(f"{corpus}, {example_count} examples: {', '.join(means)}", flush=True)
    if record:
        results = {"model": model, "split": split, "rows": rows, "machine": describe_machine()}
        write_record("few-shot", results, indent=None)


if __name__ == "__main__":
    typer.run(main)
