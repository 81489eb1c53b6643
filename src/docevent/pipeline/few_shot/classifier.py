"""The word classifier for types that are defined by examples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from docevent.concurrency import map_in_threads
from docevent.document import Event
from docevent.pipeline.arrays import BoolArray, FloatArray, IntArray
from docevent.pipeline.classifiers import EncodedWindow
from docevent.pipeline.corrections import Correction, CorrectionIndex
from docevent.pipeline.few_shot.correction_model import CorrectionModel, KernelInputs
from docevent.pipeline.few_shot.encoding import (
    EncodedSentence,
    WordBatch,
    encode_sentences,
    get_lowercase_words,
)
from docevent.pipeline.few_shot.matcher import Matcher
from docevent.pipeline.few_shot.phrases import PhraseIndex
from docevent.pipeline.few_shot.support import MarkedTrigger, SupportSet, locate_trigger, pool_triggers
from docevent.pipeline.runtime import Runtime
from docevent.pipeline.state import WordScores
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.pipeline.type_examples import TypeExamples, list_corrections
from docevent.resource_limits import limit_blas_threads


class FewShotClassifier:
    ranks_types = True

    def __init__(
        self,
        types: Mapping[str, TypeExamples],
        matcher: Matcher,
        tokenizer: DocumentTokenizer,
        runtime: Runtime,
    ) -> None:
        self.tag_set = TagSet("bio", list(types))
        self._matcher = matcher
        self._descriptions = [definition.description for definition in types.values()]
        self._thread_count = runtime.thread_count
        self._correction_model = None
        with limit_blas_threads():
            self._support = SupportSet(types, tokenizer, runtime)
            if corrections := list_corrections(types):
                self._correction_index = CorrectionIndex(corrections)
                self._correction_model = self._fit_corrections(corrections, tokenizer, runtime)
        self._phrase_index = PhraseIndex(self._support)

    def classify_windows(self, windows: Sequence[EncodedWindow]) -> list[WordScores]:
        with limit_blas_threads():
            return map_in_threads(self._classify_window, windows, self._thread_count)

    def _fit_corrections(
        self, corrections: Sequence[Correction], tokenizer: DocumentTokenizer, runtime: Runtime
    ) -> CorrectionModel:
        """The examples are verdicts too, so that corrections don't outweigh them."""
        support = self._support
        documents = [tokenizer.tokenize_sentence(correction.sentence) for correction in corrections]
        batch = support.whitening.build_batch(encode_sentences(documents, tokenizer, runtime))
        triggers = [
            locate_trigger(
                batch,
                index,
                documents[index],
                Event(correction.start, correction.end, correction.type),
                self.tag_set.labels.index(correction.type),
                correction.sentence,
            )
            for index, correction in enumerate(corrections)
        ]
        examples = support.positives + support.negatives
        parts = self._describe_triggers(support.batch, examples), self._describe_triggers(batch, triggers)
        word_vectors, sentence_vectors, logits = map(np.concatenate, zip(*parts, strict=True))
        verdicts = [True] * len(support.positives) + [False] * len(support.negatives)
        return CorrectionModel(
            KernelInputs(word_vectors, sentence_vectors, np.arange(len(logits))),
            logits,
            np.array([trigger.type_index for trigger in examples + triggers]),
            np.array(verdicts + [correction.is_correct for correction in corrections]),
        )

    def _describe_triggers(
        self, batch: WordBatch, triggers: Sequence[MarkedTrigger]
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each trigger's vector, its sentence's vector, and its head word's logits."""
        logits = np.empty((len(triggers), self._support.type_count), np.float32)
        for row, trigger in enumerate(triggers):
            sentence_logits = self._matcher.compute_logits(
                self._support, batch.get_sentence(trigger.sentence_index)
            )
            logits[row] = sentence_logits[trigger.head - batch.sentence_starts[trigger.sentence_index]]
        sentence_vectors = batch.sentence_vectors[[trigger.sentence_index for trigger in triggers]]
        return pool_triggers(batch, triggers), sentence_vectors, logits

    def _classify_window(self, encoded_window: EncodedWindow) -> WordScores:
        window, input_vectors = encoded_window
        tokenized, support = window.state.tokenized, self._support
        batch = support.whitening.build_batch(
            [
                EncodedSentence(
                    get_lowercase_words(tokenized, tokenized.merge_segments(entry.target).words), vectors[1:]
                )
                for entry, vectors in zip(window.scored_inputs, input_vectors, strict=True)
            ]
        )
        logits = self._matcher.compute_logits(support, batch)
        # Before the corrections, so that the neighbour of a rejected word doesn't replace it.
        is_suppressed = _find_non_maxima(logits, batch.sentence_starts)
        if self._correction_model:
            logits += self._correction_model.compute_residuals(
                KernelInputs(batch.word_vectors, batch.sentence_vectors, batch.sentence_indices)
            )
        if support.negatives:
            is_suppressed |= self._find_counterexample_matches(batch.word_vectors)
        log_probabilities = _compute_bio_log_probabilities(logits, is_suppressed)
        best_types = log_probabilities[:, 1::2].argmax(axis=1)
        source_rows = self._phrase_index.extend_triggers(
            batch.words, batch.sentence_indices, log_probabilities
        )
        if self._correction_model:
            word_indices = tokenized.get_word_indices(entry.target for entry in window.scored_inputs)
            for correction, span in self._correction_index.iter_matches(tokenized, word_indices):
                _apply_verdict(correction, self.tag_set, log_probabilities, span, source_rows)

        def explain_word(row: int) -> dict[str, Any]:
            source_row = source_rows[row]
            return self._find_nearest_example(batch.word_vectors[source_row], int(best_types[source_row]))

        return WordScores(log_probabilities, explain_word=explain_word)

    def _find_counterexample_matches(self, vectors: FloatArray) -> BoolArray:
        """Mark the words that are nearer to a type's negative example than to its examples or description."""
        support = self._support
        positive_cosines = np.where(
            support.example_counts > 0,
            support.positive_vectors.compute_max_cosines(vectors),
            support.description_words.compute_max_cosines(vectors),
        )
        return support.negative_vectors.compute_max_cosines(vectors) > np.maximum(0, positive_cosines)

    def _find_nearest_example(self, vector: FloatArray, type_index: int) -> dict[str, Any]:
        """A type without examples is explained by its description."""
        groups = self._support.positive_vectors
        text, cosine = self._descriptions[type_index], vector @ self._support.description_vectors[type_index]
        if len(indices := np.flatnonzero(groups.type_indices == type_index)):
            cosines = groups.vectors[indices] @ vector
            text, cosine = self._support.positives[indices[cosines.argmax()]].example, cosines.max()
        return {"nearest_example": {"text": text, "similarity": round(float(cosine), 4)}}


def _apply_verdict(
    correction: Correction, tag_set: TagSet, log_probabilities: FloatArray, span: slice, source_rows: IntArray
) -> None:
    """Make the rows `span` certainly, or certainly not, a trigger of the correction's type, in place."""
    rows = np.flatnonzero(np.isin(source_rows, source_rows[span]))  # with the rest of a predicted phrase
    rejected_tags = tag_set.encode_span(correction.type, 2)
    if correction.is_correct:
        rejected_tags = list(range(1, len(tag_set)))
    cells = np.ix_(rows, rejected_tags)
    log_probabilities[rows, 0] = np.logaddexp(
        log_probabilities[rows, 0], np.logaddexp.reduce(log_probabilities[cells], axis=1)
    )
    log_probabilities[cells] = -np.inf
    if correction.is_correct:
        confirmed_rows = np.arange(len(source_rows))[span]
        log_probabilities[confirmed_rows, 0] = -np.inf
        log_probabilities[confirmed_rows, tag_set.encode_span(correction.type, len(confirmed_rows))] = 0
        source_rows[span] = confirmed_rows


def _find_non_maxima(logits: FloatArray, sentence_starts: IntArray) -> BoolArray:
    """Mark the words that an adjacent word outscores, so that "data breach" is one event."""
    is_non_maximum = np.zeros(logits.shape, dtype=bool)
    is_increasing = logits[1:] > logits[:-1]
    has_predecessor = np.ones((len(logits), 1), dtype=bool)
    has_predecessor[sentence_starts] = False
    is_non_maximum[:-1] |= is_increasing & has_predecessor[1:]
    is_non_maximum[1:] |= ~is_increasing & has_predecessor[1:]
    return is_non_maximum


def _compute_bio_log_probabilities(type_logits: FloatArray, is_suppressed: BoolArray) -> FloatArray:
    """Return [word_count, tag_count], with probability 0 for every I tag."""
    word_count, type_count = type_logits.shape
    logits = np.zeros((word_count, 1 + type_count), dtype=np.float32)
    logits[:, 1:] = np.where(is_suppressed, -np.inf, type_logits)
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    log_probabilities = np.full((word_count, 1 + 2 * type_count), -np.inf, dtype=np.float32)
    log_probabilities[:, 0], log_probabilities[:, 1::2] = logits[:, 0], logits[:, 1:]
    return log_probabilities
