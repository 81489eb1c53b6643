"""Generates unlabelled text for distillation, for a domain that has only its training documents.

    python data/cyber/augment.py CORPUS IDS OUTPUT.jsonl --copies 8

In each copy of a document, a sentence keeps a random prefix, and continues with the suffix that follows the
prefix's last word in another sentence. Known triggers thus occur in new contexts.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import typer

import docevent
from docevent import Document, segmentation

Words = list[str]
REPLACEMENT_PROBABILITY = 0.1  # of resampling a word from the bigram distribution


def augment_documents(documents: list[list[Words]], copy_count: int) -> Iterator[Document]:
    suffixes_by_word: dict[str, list[Words]] = defaultdict(list)
    for sentence in chain.from_iterable(documents):
        for index, word in enumerate(sentence):
            suffixes_by_word[word].append(sentence[index + 1 :])
    rng = random.Random(0)

    def augment_sentence(sentence: Words) -> str:
        prefix = sentence[: rng.randint(1, len(sentence))]
        words = prefix + rng.choice(suffixes_by_word[prefix[-1]])
        for index in range(1, len(words) - 1):
            if rng.random() < REPLACEMENT_PROBABILITY and (
                suffix := rng.choice(suffixes_by_word[words[index - 1]])
            ):
                words[index] = suffix[0]
        return " ".join(words)

    for _ in range(copy_count):
        for document in documents:
            yield Document("\n\n".join(map(augment_sentence, document)))


def main(corpus: Path, ids: Path, output: Path, copies: int = 8) -> None:
    """Write augmented copies of the documents of CORPUS that IDS lists."""
    documents = [
        [document.text[start:end].split() for start, end in segmentation.split_sentences(document)]
        for document in docevent.read(corpus, ids=ids)
    ]
    docevent.write(augment_documents(documents, copies), output)


if __name__ == "__main__":
    typer.run(main)
