"""The evidence that a word is a trigger of a type. No feature depends on which word or type it is."""

from typing import NamedTuple

import numpy as np

from docevent.pipeline.arrays import BoolArray, FloatArray, IntArray
from docevent.pipeline.few_shot.encoding import WordBatch
from docevent.pipeline.few_shot.spelling import stem_words
from docevent.pipeline.few_shot.support import SupportSet
from docevent.segmentation import is_content_word

_MIN_SIMILARITY = 0.15
_MAX_EXAMPLE_COUNT = 30  # the most that the matcher was trained with; larger counts are scaled down to it


class Candidates(NamedTuple):
    """The pairs of a word and a type that are similar enough to be scored."""

    rows: IntArray
    type_indices: IntArray
    features: FloatArray
    """[pair_count, feature_count] A saved matcher depends on the order of the columns."""


class _SpellingFeatures(NamedTuple):
    """Each field is [pair_count]."""

    word_counts: IntArray
    """How often the type's examples mark the word."""
    stem_counts: IntArray
    unmarked_counts: IntArray
    """How often any example has the stem unmarked."""
    is_in_name: IntArray
    is_in_description: IntArray
    is_content_word: BoolArray


def extract_candidates(support: SupportSet, batch: WordBatch) -> Candidates:
    has_examples = support.example_counts > 0
    description_cosines = batch.word_vectors @ support.description_vectors.T
    centroid_cosines = batch.word_vectors @ support.centroids.T
    nearest_cosines = support.positive_vectors.compute_max_cosines(batch.word_vectors)
    similarities = np.where(has_examples, (centroid_cosines + nearest_cosines) / 2, description_cosines)
    rows, types = np.nonzero(np.maximum(similarities, description_cosines) > _MIN_SIMILARITY)
    spelling = _compute_spelling_features(support, batch, rows, types)
    # The vectors of a function word are alike, so one marked "is" would otherwise match every "is".
    is_candidate = spelling.is_content_word | (spelling.stem_counts > spelling.unmarked_counts)
    pairs = rows, types = rows[is_candidate], types[is_candidate]
    spelling = _SpellingFeatures._make(column[is_candidate] for column in spelling)
    # Examples often leave a trigger unmarked, so unmarked words count only against a stem that none marks.
    is_new_stem = spelling.stem_counts == 0
    distinct_rows, positions = np.unique(rows, return_inverse=True)
    vectors, sentences = batch.word_vectors[distinct_rows], batch.sentence_indices[rows]
    scales = _MAX_EXAMPLE_COUNT / np.maximum(support.example_counts[types], _MAX_EXAMPLE_COUNT)
    columns = [
        similarities[pairs],
        centroid_cosines[pairs],
        nearest_cosines[pairs],
        description_cosines[pairs],
        support.description_words.compute_max_cosines(vectors)[positions, types],
        (vectors @ support.unmarked_vectors.T).max(axis=1, initial=0)[positions] * is_new_stem,
        (batch.sentence_vectors @ support.sentence_centroids.T)[sentences, types],
        (batch.sentence_vectors @ support.description_vectors.T)[sentences, types],
        np.maximum.reduceat(similarities, batch.sentence_starts)[sentences, types],
        _compute_neighbor_similarities(similarities, batch, rows, types),
        _compute_rival_similarities(similarities[distinct_rows], positions, types),
        *_compute_type_features(support)[:, types],
        np.log1p(scales * spelling.word_counts),
        np.log1p(scales * spelling.stem_counts),
        np.log1p(scales * spelling.unmarked_counts * is_new_stem),
        spelling.is_in_name,
        spelling.is_in_description,
    ]
    return Candidates(rows, types, np.stack(columns, axis=1, dtype=np.float32))


def _compute_neighbor_similarities(
    similarities: FloatArray, batch: WordBatch, rows: IntArray, types: IntArray
) -> FloatArray:
    """Return the higher similarity of the two adjacent words in the sentence."""
    neighbors = (rows + np.array([[-1], [1]])).clip(0, len(similarities) - 1)
    is_valid = (neighbors != rows) & (batch.sentence_indices[neighbors] == batch.sentence_indices[rows])
    maxima: FloatArray = (similarities[neighbors, types] * is_valid).max(axis=0, initial=0)
    return maxima


def _compute_rival_similarities(similarities: FloatArray, rows: IntArray, types: IntArray) -> FloatArray:
    """Return by how much the word is more similar to another type, or 0."""
    margins: FloatArray = similarities.max(axis=1)[rows] - similarities[rows, types]
    return margins


def _compute_type_features(support: SupportSet) -> FloatArray:
    counts = np.minimum(support.example_counts, _MAX_EXAMPLE_COUNT)
    agreements = (support.centroids * support.description_vectors).sum(axis=1)
    return np.stack(
        [
            counts == 0,
            counts == 1,
            np.log1p(counts),
            support.mean_example_cosines,
            support.singleton_ratios,
            support.has_description,
            agreements,
        ]
    )


def _compute_spelling_features(
    support: SupportSet, batch: WordBatch, rows: IntArray, types: IntArray
) -> _SpellingFeatures:
    distinct_rows, positions = np.unique(rows, return_inverse=True)
    words = [batch.words[row] for row in distinct_rows.tolist()]
    stems = stem_words(words)
    # Few words have a stem from the types file, so only their pairs are looked up.
    known_pairs = np.flatnonzero(np.array([stem in support.known_stems for stem in stems], bool)[positions])
    values = np.zeros((len(rows), 4), np.int64)
    for pair, position, type_index in zip(
        known_pairs.tolist(), positions[known_pairs].tolist(), types[known_pairs].tolist(), strict=True
    ):
        key = stems[position], type_index
        values[pair] = (
            support.word_counts.get((words[position], type_index), 0),
            support.stem_counts.get(key, 0),
            key in support.name_stems,
            key in support.description_stems,
        )
    word_counts, stem_counts, is_in_name, is_in_description = values.T
    return _SpellingFeatures(
        word_counts,
        stem_counts,
        np.array([support.unmarked_stem_counts.get(stem, 0) for stem in stems], np.int64)[positions],
        is_in_name,
        is_in_description,
        np.array([bool(word) and is_content_word(word) for word in words], bool)[positions],
    )
