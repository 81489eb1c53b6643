"""A streaming join of gold documents with their predictions."""

import logging
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain, count
from typing import NamedTuple

from docevent.document import Document
from docevent.errors import InputError
from docevent.event import Event, Task
from docevent.scoring.alignment import expand_mentions
from docevent.scoring.matching import Trigger, get_triggers

logger = logging.getLogger("docevent")

_JoinKey = str | int
"""An id as a string, or an index among the documents that are not paired by id."""


class Prediction(NamedTuple):
    """A document's predictions. `tasks` excludes triggers, and `events` is empty if `tasks` is."""

    triggers: Sequence[Trigger] = ()
    events: Sequence[Event] = ()
    tasks: Set[Task] = frozenset()


class _BufferedPrediction(NamedTuple):
    """A prediction whose gold document has not been read yet. The text is dropped to save memory."""

    text_hash: int
    text_length: int
    labels: Prediction | None
    location: str | None


class PredictionPairer:
    """Reads one system's predictions only as far ahead as the gold documents require.

    `name` identifies the predictions in messages, as a plural noun phrase.
    """

    def __init__(self, predicted: Iterable[Document], name: str) -> None:
        self.name = name
        self.missing_count = 0
        self.ignored_count = 0
        self._predictions = iter(predicted)
        self._pairs_by_id = True
        self._gold_indices, self._prediction_indices = count(), count()
        self._gold_keys: set[_JoinKey] = set()
        self._buffer: dict[_JoinKey, _BufferedPrediction] = {}
        self._duplicate_locations: dict[_JoinKey, str | None] = {}
        self._first_gold: Document | None = None
        self._first_prediction: Document | None = None
        self._first_missing_location: str | None = None
        self._first_unlabelled: _BufferedPrediction | None = None

    def pop_prediction(self, gold: Document) -> Prediction:
        """Return the prediction for `gold`. Call this once for each gold document, in order."""
        if self._first_gold is None:
            self._select_join_key(gold)
        key = self._get_key(gold, self._gold_indices)
        if key in self._gold_keys:
            raise _create_duplicate_error(key, "gold", gold.location)
        while key not in self._buffer and (document := next(self._predictions, None)) is not None:
            self._buffer_prediction(document)
        if key in self._duplicate_locations:
            raise _create_duplicate_error(key, self.name, self._duplicate_locations[key])
        self._gold_keys.add(key)
        gold_location = gold.location or f"document number {len(self._gold_keys)}"
        prediction = self._buffer.pop(key, None)
        if prediction is not None:
            _check_same_text(gold.text, gold_location, prediction, by_position=isinstance(key, int))
            if prediction.labels is not None:
                return prediction.labels
            self._first_unlabelled = self._first_unlabelled or prediction
        self.missing_count += 1
        self._first_missing_location = self._first_missing_location or gold_location
        return Prediction()

    def finish_pairing(self) -> None:
        """Consume the remaining predictions and log unpaired documents. Raise if no document was paired."""
        self.ignored_count += len(self._buffer)
        for document in self._predictions:
            self._check_not_paired(self._get_key(document, self._prediction_indices), document)
            self.ignored_count += 1
        gold_count = len(self._gold_keys)
        if self.missing_count == gold_count:
            raise self._create_no_pairs_error()
        if self.missing_count:
            logger.warning(
                f"The {self.name} lack {self.missing_count:,} of {gold_count:,} gold documents "
                f"(such as {self._first_missing_location!r}). Their events count as false negatives."
            )
        if self.ignored_count:
            logger.warning(
                f"Ignored {self.ignored_count:,} of the {self.name}: no such document in the gold."
            )

    def _select_join_key(self, first_gold: Document) -> None:
        """Pair by position if exactly one of the two first documents has an id."""
        self._first_gold, self._first_prediction = first_gold, next(self._predictions, None)
        if self._first_prediction is not None:
            self._pairs_by_id = (first_gold.id is None) == (self._first_prediction.id is None)
            self._predictions = chain([self._first_prediction], self._predictions)

    def _get_key(self, document: Document, indices: Iterator[int]) -> _JoinKey:
        return str(document.id) if self._pairs_by_id and document.id is not None else next(indices)

    def _buffer_prediction(self, document: Document) -> None:
        key = self._get_key(document, self._prediction_indices)
        self._check_not_paired(key, document)
        if key in self._buffer:  # an error only if a later gold document has this id
            self._duplicate_locations[key] = document.location
            self.ignored_count += 1
            return
        labels = None if document.events is None else _create_prediction(expand_mentions(document))
        self._buffer[key] = _BufferedPrediction(
            hash(document.text), len(document.text), labels, document.location
        )

    def _check_not_paired(self, key: _JoinKey, document: Document) -> None:
        if key in self._gold_keys:
            raise _create_duplicate_error(key, self.name, document.location)

    def _create_no_pairs_error(self) -> InputError:
        if self._first_unlabelled:
            return InputError(
                f"the {self.name} have no 'events', so they are unlabelled texts. "
                "Use the output of `docevent detect`, or evaluate a model instead.",
                self._first_unlabelled.location,
            )
        if self._first_prediction is None or self._first_gold is None:
            return InputError(f"the {self.name} contain no documents. Use the output of `docevent detect`.")
        return InputError(
            f"the {self.name} share no id with the gold: their first id is {self._first_prediction.id!r}, "
            f"and the gold's is {self._first_gold.id!r}. Use the gold ids, or omit ids to pair by position.",
            self._first_prediction.location,
        )


def _create_prediction(document: Document) -> Prediction:
    triggers, tasks = tuple(get_triggers(document)), document.annotated_tasks - {"triggers"}
    return Prediction(triggers, document.events or (), tasks) if tasks else Prediction(triggers)


def _check_same_text(
    gold_text: str, gold_location: str, prediction: _BufferedPrediction, *, by_position: bool
) -> None:
    if (hash(gold_text), len(gold_text)) == (prediction.text_hash, prediction.text_length):
        return
    hint = "Run detection on the unmodified gold text, including its line endings."
    if by_position:
        hint += " Documents without ids are paired by position, so keep their order."
    raise InputError(
        f"the text ({prediction.text_length:,} characters) differs from the gold text "
        f"({gold_location}, {len(gold_text):,} characters), so their offsets can't be compared. {hint}",
        prediction.location,
    )


def _create_duplicate_error(key: _JoinKey, name: str, location: str | None) -> InputError:
    return InputError(
        f"the id {key!r} occurs more than once in the {name}, so documents can't be paired. "
        "Use a unique id for each document, or omit ids to pair by position.",
        location,
    )
