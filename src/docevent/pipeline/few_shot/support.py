"""The support set: the encoded examples, names and descriptions of the types."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from docevent.document import Document, Event
from docevent.errors import SettingError
from docevent.pipeline.arrays import FloatArray, IntArray, normalize_rows
from docevent.pipeline.few_shot.encoding import EncodedSentence, Whitening, WordBatch, encode_sentences
from docevent.pipeline.few_shot.spelling import describe_type, split_type_name, stem_words
from docevent.pipeline.runtime import Runtime
from docevent.pipeline.tokenization import DocumentTokenizer, TokenizedDocument
from docevent.pipeline.type_examples import TypeExamples, parse_example
from docevent.segmentation import find_head_word, find_overlapping, is_content_word

_BACKGROUND_TEXT_PATH = Path(__file__).with_name("background_text.txt")
_MAX_UNMARKED_WORDS = 256


class MarkedTrigger(NamedTuple):
    type_index: int
    example: str
    sentence_index: int
    """In `SupportSet.batch`."""
    words: range
    """The trigger's rows in that batch."""
    head: int
    """The row of its head word."""


class VectorGroups(NamedTuple):
    """Any number of vectors for each type, ordered by type."""

    vectors: FloatArray
    type_indices: IntArray
    type_count: int

    def compute_max_cosines(self, vectors: FloatArray) -> FloatArray:
        """Return [len(vectors), type_count], with 0 for a type that has no vector."""
        max_cosines = np.zeros((len(vectors), self.type_count), np.float32)
        present_types, starts = np.unique(self.type_indices, return_index=True)
        max_cosines[:, present_types] = np.maximum.reduceat(vectors @ self.vectors.T, starts, axis=1)
        return max_cosines

    def compute_sums(self) -> FloatArray:
        sums = np.zeros((self.type_count, self.vectors.shape[1]), np.float32)
        np.add.at(sums, self.type_indices, self.vectors)
        return sums


class SupportSet:
    def __init__(
        self, types: Mapping[str, TypeExamples], tokenizer: DocumentTokenizer, runtime: Runtime
    ) -> None:
        self.type_count = len(types)
        entries = [
            (type_index, is_positive, example, parse_example(example, name))
            for type_index, (name, definition) in enumerate(types.items())
            for is_positive, examples in ((True, definition.examples), (False, definition.counterexamples))
            for example in examples
        ]
        texts = [describe_type(name, definition.description) for name, definition in types.items()]
        documents = list(map(tokenizer.tokenize_sentence, texts + [entry[-1].text for entry in entries]))
        background = tokenizer.tokenize_document(Document(_BACKGROUND_TEXT_PATH.read_text(encoding="utf-8")))
        sentences = encode_sentences([*documents, background], tokenizer, runtime)
        self.whitening = Whitening.from_sentences(sentences[len(types) :])
        self.batch = self.whitening.build_batch(sentences[:-1])
        """The descriptions, then the examples."""
        self.positives: list[MarkedTrigger] = []
        self.negatives: list[MarkedTrigger] = []
        for index, (type_index, is_positive, example, document) in enumerate(entries, len(types)):
            (self.positives if is_positive else self.negatives).extend(
                locate_trigger(self.batch, index, documents[index], event, type_index, example)
                for event in document.events or ()
            )
        self.positive_vectors = self._group_triggers(self.positives)
        self.negative_vectors = self._group_triggers(self.negatives)
        self._summarize_examples()
        self._summarize_descriptions(types, sentences[: len(types)])
        self._summarize_unmarked_words()
        self.known_stems = {
            stem for stem, _ in (*self.stem_counts, *self.name_stems, *self.description_stems)
        }

    def _group_triggers(self, triggers: Sequence[MarkedTrigger]) -> VectorGroups:
        type_indices = np.array([trigger.type_index for trigger in triggers], np.int64)
        return VectorGroups(pool_triggers(self.batch, triggers), type_indices, self.type_count)

    def _summarize_examples(self) -> None:
        type_indices, sums = self.positive_vectors.type_indices, self.positive_vectors.compute_sums()
        self.example_counts = counts = np.bincount(type_indices, minlength=self.type_count)
        self.centroids = normalize_rows(sums)
        self.mean_example_cosines = (np.square(sums).sum(axis=1) - counts) / np.maximum(
            1, counts * (counts - 1)
        )
        sentence_vectors = self.batch.sentence_vectors[[entry.sentence_index for entry in self.positives]]
        self.sentence_centroids = normalize_rows(
            self.positive_vectors._replace(vectors=sentence_vectors).compute_sums()
        )
        heads = [self.batch.words[trigger.head] for trigger in self.positives]
        self.word_counts = Counter(zip(heads, type_indices.tolist(), strict=True))
        """By head word and type index."""
        self.stem_counts = Counter(zip(stem_words(heads), type_indices.tolist(), strict=True))
        singleton_types = [type_index for (_, type_index), count in self.stem_counts.items() if count == 1]
        self.singleton_ratios = np.bincount(singleton_types, minlength=self.type_count) / np.maximum(
            1, counts
        )
        """The Good-Turing estimate of the probability that a trigger has a stem that no example has."""

    def _summarize_descriptions(
        self, types: Mapping[str, TypeExamples], sentences: Sequence[EncodedSentence]
    ) -> None:
        self.has_description = np.array([bool(entry.description.strip()) for entry in types.values()])
        self.description_vectors = self.whitening.transform_vectors(
            np.stack([sentence.vectors.mean(axis=0) for sentence in sentences])
        )
        rows = list(_iter_content_rows(self.batch, range(sum(len(entry.words) for entry in sentences))))
        type_indices = self.batch.sentence_indices[rows]
        self.description_words = VectorGroups(self.batch.word_vectors[rows], type_indices, self.type_count)
        stems = stem_words([self.batch.words[row] for row in rows])
        self.description_stems = set(zip(stems, type_indices.tolist(), strict=True))
        self.name_stems = {
            (stem, index) for index, name in enumerate(types) for stem in stem_words(split_type_name(name))
        }

    def _summarize_unmarked_words(self) -> None:
        """The other words of the examples are mostly not triggers. Those nearest to a type are kept."""
        marked_rows = {row for trigger in self.positives for row in trigger.words}
        example_rows = range(self.batch.sentence_indices.searchsorted(self.type_count), len(self.batch.words))
        rows = [row for row in example_rows if row not in marked_rows]
        self.unmarked_stem_counts = Counter(stem_words([self.batch.words[row] for row in rows]))
        vectors = self.batch.word_vectors[rows]
        self.unmarked_vectors = vectors[np.argsort(-(vectors @ self.centroids.T).max(axis=1), kind="stable")][
            :_MAX_UNMARKED_WORDS
        ]


def locate_trigger(
    batch: WordBatch,
    sentence_index: int,
    tokenized: TokenizedDocument,
    event: Event,
    type_index: int,
    example: str,
) -> MarkedTrigger:
    start = int(batch.sentence_starts[sentence_index])
    rows = range(start, start + len(tokenized.word_offsets))
    if not (words := rows[find_overlapping(tokenized.word_offsets, event.start, event.end)]):
        raise SettingError(
            f"the trigger in {example!r} has no tokens. Set `model` to a model for its language."
        )
    head_span = find_head_word(tokenized.document.text, event.start, event.end)
    heads = rows[find_overlapping(tokenized.word_offsets, *head_span)] or words
    return MarkedTrigger(type_index, example, sentence_index, words, heads[0])


def pool_triggers(batch: WordBatch, triggers: Sequence[MarkedTrigger]) -> FloatArray:
    """Return [trigger_count, hidden_size]: the direction of the mean of each trigger's content words."""
    vectors = np.zeros((len(triggers), batch.word_vectors.shape[1]), np.float32)
    for index, trigger in enumerate(triggers):
        rows = list(_iter_content_rows(batch, trigger.words)) or trigger.words
        vectors[index] = batch.word_vectors[rows].sum(axis=0)
    return normalize_rows(vectors)


def _iter_content_rows(batch: WordBatch, rows: Iterable[int]) -> Iterator[int]:
    return (row for row in rows if batch.words[row] and is_content_word(batch.words[row]))
