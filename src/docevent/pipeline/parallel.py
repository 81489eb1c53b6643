"""Distributes a stream of documents over this process and worker processes.

A worker runs the whole detector on a batch of documents, and returns only their events. A document that
is invalid for the model, or exhausts the memory, fails alone.
"""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, groupby, islice
from threading import Event as ThreadEvent
from typing import TYPE_CHECKING, Any, NamedTuple

from docevent.column_names import find_date_key
from docevent.concurrency import defer_error
from docevent.dataclass_fields import replace_unvalidated
from docevent.document import Document, Event
from docevent.document_batches import BATCH_SIZE, DocumentBatch, split_batches
from docevent.errors import InputError
from docevent.syntax import SYNTAX_CLASSES

if TYPE_CHECKING:
    from docevent.worker_pool import WorkerPool

_MIN_ISOLATED_SIZE = 2**24  # running out of memory kills a process, so larger batches always get a worker
_ALLOCATION_ERROR_MESSAGES = (
    "bad_alloc",
    "Failed to allocate memory",
    "can't allocate memory",
    "out of memory",
    "_ALLOC_FAILED",
)


class DetectionResult(NamedTuple):
    events: Sequence[Event]
    skipped_languages: Collection[str]
    warnings: Sequence[str]


type ResultOrError = DetectionResult | InputError | None
"""None for a document that is too large for the available memory."""
type Outcome = tuple[Document, ResultOrError]
type DetectFunction = Callable[[Iterable[Document]], Iterator[DetectionResult]]


class DetectionTask(NamedTuple):
    documents: list[Document]
    options: Mapping[str, Any]
    """The keyword arguments of `Detector.iter_results`."""
    thread_count: int


type DetectionPool = WorkerPool[DetectionTask, list[ResultOrError]]


@dataclass(frozen=True)
class WorkerPlan:
    """The default plan has no workers."""

    get_pool: Callable[[], DetectionPool] | None = None
    worker_count: int = 1
    thread_counts: tuple[int, int] = (1, 1)
    """A worker's threads for an ordinary batch, and at most for a long document."""
    batch_size: int = BATCH_SIZE
    startup_size: int = 0
    """The number of characters that this process handles in the time that workers take to start."""
    is_batch_dependent: bool = False
    """Whether rounding depends on the batch. This process then keeps to the workers' batches."""


@dataclass(frozen=True)
class Dispatcher:
    """Serves one call of `Detector.detect_many`."""

    plan: WorkerPlan
    detect: DetectFunction
    options: Mapping[str, Any]
    cancel_event: ThreadEvent | None

    def iter_outcomes(self, documents: Iterable[Document]) -> Generator[Outcome]:
        """Yield in input order. If `documents` raises, the preceding outcomes are yielded first."""
        plan, errors = self.plan, list[Exception]()
        batches = split_batches(defer_error(documents, errors), plan.batch_size)
        if plan.worker_count > 1:
            # Workers start only if the input still outlasts their start-up after it has done so once.
            first = list(islice(batches, 2))
            batches = chain(first, batches)
            if len(first) > 1 and plan.get_pool:
                min_size = 0 if plan.get_pool().has_idle_worker else plan.startup_size
                yield from self._detect_locally(_take_batches(batches, min_size))
                lookahead = list(_take_batches(batches, min_size))
                batches = chain(lookahead, batches)
                if sum(batch.size for batch in lookahead) >= min_size:
                    yield from self._detect_in_workers(batches)
        yield from self._detect_locally(batches)
        if errors:
            raise errors[0]

    def _detect_locally(self, batches: Iterator[DocumentBatch]) -> Iterator[Outcome]:
        for is_isolated, group in groupby(batches, lambda batch: batch.size >= _MIN_ISOLATED_SIZE):
            if is_isolated and self.plan.get_pool:
                yield from self._detect_in_workers(group)
                continue
            lists = (batch.documents for batch in group)
            for documents in lists if self.plan.is_batch_dependent else [chain.from_iterable(lists)]:
                yield from detect_with_recovery(self.detect, documents)

    def _detect_in_workers(
        self, batches: Iterable[DocumentBatch], is_retry: bool = False
    ) -> Iterator[Outcome]:
        """If a worker dies, each document of its batch is retried alone."""
        from docevent.worker_pool import Failure

        assert self.plan.get_pool
        responses = self.plan.get_pool().map_tasks(
            batches, self._create_task, self.cancel_event, self._get_weight
        )
        with closing(responses):
            for (documents, _), results in responses:
                if results is Failure.NOT_RUN:
                    yield from detect_with_recovery(self.detect, documents)
                elif results is not Failure.WORKER_DIED:
                    yield from zip(documents, results, strict=True)
                elif is_retry:
                    yield documents[0], None
                else:
                    for batch in split_batches(documents, 1):
                        yield from self._detect_in_workers([batch], is_retry=True)

    def _create_task(self, batch: DocumentBatch) -> DetectionTask:
        min_count, max_count = self.plan.thread_counts
        documents = [strip_document(document, self.options["keep_triggers"]) for document in batch.documents]
        return DetectionTask(documents, self.options, min(max_count, min_count * self._get_weight(batch)))

    def _get_weight(self, batch: DocumentBatch) -> int:
        return max(1, batch.size // self.plan.batch_size)


def strip_document(document: Document, keep_triggers: bool) -> Document:
    """Return `document` without the fields that detection ignores, which may be large or not picklable."""
    if document.meta or (document.events and not keep_triggers):
        date = document.meta.get(find_date_key(document.meta))
        meta: dict[str, Any] = {} if date is None else {"date": str(date)}
        meta |= {key: None for key in SYNTAX_CLASSES if key in document.meta}  # they select an error message
        return replace_unvalidated(document, events=document.events if keep_triggers else None, meta=meta)
    return document


def detect_with_recovery(detect: DetectFunction, documents: Iterable[Document]) -> Iterator[Outcome]:
    """After an InputError or a failed allocation, retry each unfinished document alone, and continue."""
    remaining, unfinished = iter(documents), deque[Document]()

    def track_documents() -> Iterator[Document]:
        for document in remaining:
            unfinished.append(document)
            yield document

    while True:
        try:
            for result in detect(track_documents()):
                yield unfinished.popleft(), result
            return
        except Exception as error:  # onnxruntime's errors have no common base class
            input_error = error if isinstance(error, InputError) else None
            if not unfinished or not (input_error or _is_allocation_error(error)):
                raise
        if len(unfinished) == 1:
            yield unfinished.popleft(), input_error
        while unfinished:
            yield from detect_with_recovery(detect, [unfinished.popleft()])


def _is_allocation_error(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(text in str(error) for text in _ALLOCATION_ERROR_MESSAGES)


def _take_batches(batches: Iterator[DocumentBatch], min_size: int) -> Iterator[DocumentBatch]:
    while min_size > 0 and (batch := next(batches, None)):
        min_size -= batch.size
        yield batch
