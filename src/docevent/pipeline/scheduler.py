"""Splits a stream of documents into chunks of windows, so that batches are full and memory is bounded."""

import reprlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from threading import Event

from docevent.concurrency import map_with_prefetch
from docevent.config import Settings
from docevent.document import Document
from docevent.errors import InputError
from docevent.pipeline.context import Context, create_context
from docevent.pipeline.language import LanguageFilter
from docevent.pipeline.runtime import Runtime
from docevent.pipeline.sentence_filter import SentenceFilter
from docevent.pipeline.state import DocumentState, Window
from docevent.pipeline.tokenization import DocumentTokenizer

# At most two chunks are in memory at once.
_CHUNK_TOKENS = 16_384
_CHUNK_WINDOWS = 512
_MAX_WINDOW_TOKENS = 6144


@dataclass(frozen=True)
class Scheduler:
    settings: Settings
    tokenizer: DocumentTokenizer
    runtime: Runtime
    sentence_filter: SentenceFilter | None = None
    language_filter: LanguageFilter | None = None
    splits_windows: bool = False
    """Whether a window of very long segments may be split, because no mixer relates them."""

    def process_documents(
        self,
        documents: Iterable[Document],
        create_state: Callable[[Context], DocumentState],
        process_chunk: Callable[[list[Window]], list[DocumentState]],
        cancel_event: Event | None,
    ) -> Iterator[list[DocumentState]]:
        """Lazily yield the states that `process_chunk` completes in each chunk, in input order.

        With several threads, the next chunk is tokenized while the current chunk is processed.
        """
        chunks = _group_windows(self._iter_windows(documents, create_state), cancel_event)
        if self.runtime.thread_count == 1:
            return map(process_chunk, chunks)
        return map_with_prefetch(process_chunk, chunks, _is_final_chunk)

    def _iter_windows(
        self, documents: Iterable[Document], create_state: Callable[[Context], DocumentState]
    ) -> Iterator[Window]:
        for document in documents:
            tokenized = self.tokenizer.tokenize_document(document, self.language_filter)
            state = create_state(create_context(tokenized, self.tokenizer, self.settings, self.runtime))
            state.release_memory()
            for targets in state.context.iter_windows() if tokenized.segments else [[]]:
                for part in self._split_window(state.context, targets):
                    yield self._build_window(state, part)

    def _split_window(self, context: Context, targets: list[range]) -> Iterator[list[range]]:
        """Halve the window until it has at most `_MAX_WINDOW_TOKENS`, unless a learned context budgets it."""
        if len(targets) > 1 and self.splits_windows and not context.is_trainable:
            segment = context.tokenized.merge_segments(range(targets[0].start, targets[-1].stop))
            if len(segment.tokens) > _MAX_WINDOW_TOKENS:
                yield from self._split_window(context, targets[: len(targets) // 2])
                yield from self._split_window(context, targets[len(targets) // 2 :])
                return
        yield targets

    def _build_window(self, state: DocumentState, targets: list[range]) -> Window:
        segments, special_count = state.tokenized.segments, self.tokenizer.special_token_count
        token_count = sum(
            special_count + len(segments[index].tokens) for target in targets for index in target
        )
        is_last = not targets or targets[-1].stop == len(segments)
        words = (
            state.tokenized.merge_segments(range(targets[0].start, targets[-1].stop)).words
            if targets
            else range(0)
        )
        if self.sentence_filter and targets:
            targets = self.sentence_filter.filter_targets(state.tokenized, targets)
        inputs = state.context.build_inputs(targets)
        input_token_count = sum(len(encoder_input.token_ids) for encoder_input in inputs)
        return Window(state, words, inputs, max(token_count, input_token_count), is_last)


def iter_input_documents(texts: Iterable[object], cancel_event: Event | None) -> Iterator[Document]:
    for index, text in enumerate(texts):
        if not isinstance(text, str | Document):
            raise InputError(
                f"expected a string or a Document, but got {reprlib.repr(text)}.", f"item {index}"
            )
        yield Document(text) if isinstance(text, str) else text
        if cancel_event and cancel_event.is_set():
            raise CancelledError


def _group_windows(windows: Iterator[Window], cancel_event: Event | None) -> Iterator[list[Window]]:
    chunk: list[Window] = []
    token_count = 0
    while True:
        if cancel_event and cancel_event.is_set():
            raise CancelledError
        try:
            chunk.append(next(windows))
        except Exception as error:
            yield chunk  # the documents before an invalid document still get their results
            if isinstance(error, StopIteration):
                return
            raise
        token_count += chunk[-1].token_count
        if _is_full(len(chunk), token_count):
            yield chunk
            chunk, token_count = [], 0


def _is_full(window_count: int, token_count: int) -> bool:
    return token_count >= _CHUNK_TOKENS or window_count >= _CHUNK_WINDOWS


def _is_final_chunk(chunk: list[Window]) -> bool:
    return not _is_full(len(chunk), sum(window.token_count for window in chunk))
