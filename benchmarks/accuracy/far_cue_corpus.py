"""Generates documents in which one distant sentence, the cue, determines the type of a trigger.

A trigger such as "sent home" is ambiguous. Its type follows from the sentence that states the person's role.
Distractor sentences name the same person, and one states another person's role, so neither names nor cue
words alone solve the task.

    python -m benchmarks.accuracy.far_cue_corpus far.jsonl --documents 500 --sentences 30
"""

import random
from itertools import accumulate
from pathlib import Path

import typer

import docevent
from docevent import Document, Event

CUES = {
    "Release": ["is serving time in prison", "has been an inmate for years", "sits in a jail cell"],
    "Discharge": ["is a patient on the ward", "is recovering in hospital", "lies ill at the clinic"],
    "Demobilize": ["is a soldier in the army", "serves in an infantry regiment", "is a sergeant at the base"],
    "Dismiss": ["is a clerk at the bank", "works in an office downtown", "is on the payroll of a firm"],
}
TRIGGERS = ["sent home", "let go", "released", "discharged"]
NAMES = "Anna Boris Carla David Elena Farid Greta Hugo Irene Jonas Kira Liam Maya Nico Olga Pavel".split()
HABITS = [
    "likes strong tea",
    "grew up near a lake",
    "has two older brothers",
    "reads novels at night",
    "keeps an old bicycle",
    "speaks three languages",
    "prefers winter to summer",
    "collects foreign stamps",
]
LOCATIONS = [
    "The harbour",
    "The old bridge",
    "The market",
    "The main road",
    "The station",
    "The park",
    "The square",
]
STATES = ["was quiet", "was crowded", "lay under fog", "looked grey", "smelled of rain", "stayed empty"]
TIMES = ["on Monday", "on Friday", "last week", "that morning", "in the evening", "at noon"]


def generate_documents(
    document_count: int, sentence_count: int = 30, min_distance: int = 10, seed: int = 0
) -> list[Document]:
    """Return documents with one event each, whose cue is at least `min_distance` sentences away.

    `meta["cue"]` holds the cue's character offsets.
    """
    rng = random.Random(seed)
    return [
        _generate_document(rng, sentence_count, min_distance, f"far-{seed}-{index}")
        for index in range(document_count)
    ]


def _generate_document(
    rng: random.Random, sentence_count: int, min_distance: int, document_id: str
) -> Document:
    person, other_person = rng.sample(NAMES, 2)
    event_type, trigger = rng.choice(list(CUES)), rng.choice(TRIGGERS)
    earlier_index = rng.randrange(sentence_count - min_distance)
    later_index = rng.randrange(earlier_index + min_distance, sentence_count)
    target_index, cue_index = rng.sample([earlier_index, later_index], 2)
    sentences = [
        f"{rng.choice(LOCATIONS)} {rng.choice(STATES)} {rng.choice(TIMES)}." for _ in range(sentence_count)
    ]
    unused_indices = [index for index in range(sentence_count) if index not in (target_index, cue_index)]
    false_cue_index, *distractor_indices = rng.sample(unused_indices, len(unused_indices))
    sentences[false_cue_index] = f"{other_person} {rng.choice(CUES[rng.choice(list(CUES))])}."
    for number, index in enumerate(distractor_indices[: sentence_count // 3]):
        sentences[index] = f"{other_person if number % 4 == 3 else person} {rng.choice(HABITS)}."
    sentences[cue_index] = f"{person} {rng.choice(CUES[event_type])}."
    sentences[target_index] = f"{person} was {trigger} {rng.choice(TIMES)}."

    offsets = list(accumulate((len(sentence) + 1 for sentence in sentences), initial=0))
    trigger_start = offsets[target_index] + sentences[target_index].index(trigger)
    event = Event(trigger_start, trigger_start + len(trigger), event_type)
    cue_span = [offsets[cue_index], offsets[cue_index + 1] - 1]
    return Document(" ".join(sentences), document_id, [event], meta={"cue": cue_span})


def main(output: Path, documents: int = 500, sentences: int = 30, distance: int = 10, seed: int = 0) -> None:
    """Write far-cue documents to OUTPUT."""
    docevent.write(generate_documents(documents, sentences, distance, seed), output)


if __name__ == "__main__":
    typer.run(main)
