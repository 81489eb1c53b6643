"""The state that a detector's components share for one document, and the component interface."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from docevent.document import Event
from docevent.pipeline.arrays import FloatArray
from docevent.pipeline.context import Context
from docevent.pipeline.inputs import EncoderInput
from docevent.pipeline.tokenization import TokenizedDocument
from docevent.resource_limits import release_free_memory

MAX_CACHED_VECTORS = 24_576  # per document; larger than a scheduler chunk, so a chunk is encoded once
_LONG_DOCUMENT_TOKENS = 2**18


@dataclass(frozen=True, slots=True)
class WordScores:
    """A word classifier's output for one window."""

    log_probabilities: FloatArray
    """[word_count, tag_count]"""
    attention: Sequence[FloatArray] = ()
    """The mixer's word attention and sentence attention, if it has any."""
    explain_word: Callable[[int], dict[str, Any]] | None = None
    """Returns classifier-specific explanation keys for a row of `log_probabilities`."""


@dataclass(slots=True, eq=False)
class DocumentState:
    context: Context
    explain: bool
    keep_scores: bool = False
    """Whether to retain every word's scores for `TriggerComponent.get_log_probabilities`."""
    events: list[Event] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    outputs: dict[object, Any] = field(default_factory=dict)
    """Each component's intermediate results."""
    _inputs: dict[range, EncoderInput] = field(default_factory=dict)
    _vector_cache: dict[EncoderInput, FloatArray] = field(default_factory=dict)
    _cached_vector_count: int = 0

    @property
    def tokenized(self) -> TokenizedDocument:
        return self.context.tokenized

    def register_inputs(self, inputs: Iterable[EncoderInput]) -> None:
        """Make `get_segment_inputs` return these inputs, whose vectors may already be cached."""
        self._inputs.update((encoder_input.target, encoder_input) for encoder_input in inputs)

    def get_segment_inputs(self, segment_indices: Iterable[int]) -> list[EncoderInput]:
        """Return the distinct first-pass inputs whose targets contain the segments."""
        targets = dict.fromkeys(map(self.context.get_target, segment_indices))
        self.register_inputs(
            self.context.build_inputs([target for target in targets if target not in self._inputs])
        )
        return [self._inputs[target] for target in targets]

    def get_word_vectors(self, inputs: Sequence[EncoderInput]) -> list[FloatArray]:
        """Return [1 + word_count, hidden_size] for each input: its first token, then its words.

        Inputs that aren't cached are encoded.
        """
        return get_joint_word_vectors([(self, encoder_input) for encoder_input in inputs])

    def cache_word_vectors(self, encoder_input: EncoderInput, vectors: FloatArray) -> None:
        """Add an entry, and evict the oldest entries above `MAX_CACHED_VECTORS`."""
        self._cached_vector_count -= len(self._vector_cache.pop(encoder_input, ()))
        self._vector_cache[encoder_input] = vectors
        self._cached_vector_count += len(vectors)
        while self._cached_vector_count > MAX_CACHED_VECTORS:
            evicted = next(iter(self._vector_cache))
            self._cached_vector_count -= len(self._vector_cache.pop(evicted))
            self._inputs.pop(evicted.target, None)

    def release_memory(self) -> None:
        """Between the passes over a long document, drop the vectors of its end, and shrink the heap."""
        if len(self.tokenized.token_ids) >= _LONG_DOCUMENT_TOKENS:
            self.clear_word_vectors()
            self._inputs.clear()
            release_free_memory()

    def clear_word_vectors(self) -> None:
        self._vector_cache.clear()
        self._cached_vector_count = 0


def get_joint_word_vectors(requests: Sequence[tuple[DocumentState, EncoderInput]]) -> list[FloatArray]:
    """Like `get_word_vectors` for several documents, whose uncached inputs are encoded in shared batches."""
    vectors = {
        (state, key): state._vector_cache[key] for state, key in requests if key in state._vector_cache
    }
    if missing := [request for request in requests if request not in vectors]:
        encoded = missing[0][0].context.runtime.encode_inputs([key for _, key in missing])
        for (state, key), input_vectors in zip(missing, encoded, strict=True):
            state.cache_word_vectors(key, input_vectors)
            vectors[state, key] = input_vectors
    return [vectors[request] for request in requests]


def prefetch_word_vectors(requests: Iterable[tuple[DocumentState, Sequence[EncoderInput]]]) -> None:
    """Encode the inputs of several documents in shared batches, and cache the vectors in their states."""
    get_joint_word_vectors([(state, encoder_input) for state, inputs in requests for encoder_input in inputs])


@dataclass(slots=True)
class Window:
    """Consecutive segments of one document: the unit of scheduling and of a mixer's forward pass."""

    state: DocumentState
    words: range
    """The word indices of all its segments."""
    inputs: list[EncoderInput]
    """One for each target that the sentence filter kept."""
    token_count: int
    """The tokens of all its segments without context, or of `inputs` if that is more."""
    is_last: bool
    scores: WordScores | None = None
    """Set by trigger detection."""
    scored_inputs: Sequence[EncoderInput] = ()
    """The inputs behind `scores`: `inputs`, with any replacements from a second pass."""


class Component:
    """One annotation step. A detector calls its components in order, and may do so from several threads."""

    def process_windows(self, windows: Sequence[Window]) -> None:
        """Process a chunk of windows, which may belong to several documents."""

    def process_document(self, state: DocumentState) -> None:
        """Update `state.events`, after all components have processed all of the document's windows."""

    def process_documents(self, states: Sequence[DocumentState]) -> None:
        """An override may batch `states` together. There are several only on an accelerator."""
        for state in states:
            self.process_document(state)
