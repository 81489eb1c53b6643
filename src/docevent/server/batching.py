"""Dynamic batching: queued requests share a detector call, and no request is delayed to fill a batch."""

import asyncio
import threading
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from itertools import islice

from fastapi import Response

from docevent.errors import InputError, SettingError
from docevent.pipeline.detector import Detector
from docevent.server.api_models import SKIPPED_DOCUMENTS_HEADER, SKIPPED_LANGUAGES_HEADER, DetectQuery
from docevent.server.monitoring import handle_internal_error, suppress_warnings
from docevent.server.serialization import create_error_response, create_json_response, parse_request

# Each range of body sizes has a separate, concurrent queue, which prevents head-of-line blocking.
_QUEUE_BOUNDARY_BYTES = 2**15, 2**18
# Approximately the detector's prefetch size. A larger batch would only delay its first request.
_MAX_BATCH_BYTES = 2**16


@dataclass(frozen=True, slots=True, eq=False)
class _Job:
    body: bytes | bytearray
    """Parsed only when the batch runs, because parsed JSON can use 30 times as much memory."""
    query: DetectQuery


type _BatchProcessor = Callable[[Sequence[_Job], threading.Event], dict[_Job, Response]]


class Batcher:
    """`on_batch` receives the request count and the document count of each detector call."""

    def __init__(self, detector: Detector, on_batch: Callable[[int, int], None]) -> None:
        self._detector = detector
        self._on_batch = on_batch
        self._queues = [_BatchQueue(self._process_batch) for _ in range(len(_QUEUE_BOUNDARY_BYTES) + 1)]

    def submit_request(self, body: bytes | bytearray, query: DetectQuery) -> asyncio.Future[Response]:
        """Return the future response.

        Cancelling it removes a pending request from its queue. A running batch stops once all of its
        requests are cancelled.
        """
        queue = self._queues[bisect_left(_QUEUE_BOUNDARY_BYTES, len(body))]
        return queue.submit_job(_Job(body, query))

    def _process_batch(self, jobs: Sequence[_Job], cancel_event: threading.Event) -> dict[_Job, Response]:
        """Return each job's response, unless cancelled. A failed batch is retried job by job."""
        try:
            with suppress_warnings():
                return self._detect_batch(jobs, cancel_event)
        except BaseException as error:  # PyO3's PanicException does not derive from Exception.
            if isinstance(error, CancelledError) and cancel_event.is_set():
                return {}
            if len(jobs) == 1:
                return {jobs[0]: handle_internal_error(error)}
        responses: dict[_Job, Response] = {}
        for job in jobs:
            responses |= self._process_batch([job], cancel_event)
        return responses

    def _detect_batch(self, jobs: Sequence[_Job], cancel_event: threading.Event) -> dict[_Job, Response]:
        responses, requests = {}, {}
        for job in jobs:
            try:
                requests[job] = parse_request(job.body)
            except InputError as error:
                responses[job] = create_error_response(422, str(error))
        if not requests:
            return responses
        documents = [document for request in requests.values() for document in request.documents]
        skipped_languages: list[Collection[str]] = []  # of the current request's documents
        try:
            results = self._detector.detect_many(
                documents,
                cancel_event=cancel_event,
                on_skipped_text=lambda _, languages: skipped_languages.append(languages),
                **dict(jobs[0].query),
            )
        except SettingError as error:  # The model doesn't support the query.
            return responses | {job: create_error_response(422, str(error)) for job in requests}
        for job, request in requests.items():
            records = [document.to_dict() for document in islice(results, len(request.documents))]
            headers = _create_skipped_text_headers(skipped_languages)
            skipped_languages.clear()
            responses[job] = create_json_response(records if request.is_list else records[0], headers=headers)
        self._on_batch(len(requests), len(documents))
        return responses


def _create_skipped_text_headers(skipped_languages: Sequence[Collection[str]]) -> dict[str, str]:
    """`skipped_languages` has the language codes of each document with skipped text."""
    if not skipped_languages:
        return {}
    return {
        SKIPPED_DOCUMENTS_HEADER: str(len(skipped_languages)),
        SKIPPED_LANGUAGES_HEADER: ",".join(sorted(set[str]().union(*skipped_languages))),
    }


class _BatchQueue:
    """A FIFO queue that processes batches sequentially. Only `process_batch` runs in a worker thread."""

    def __init__(self, process_batch: _BatchProcessor) -> None:
        self._process_batch = process_batch
        self._pending: dict[_Job, asyncio.Future[Response]] = {}
        self._consumer_task: asyncio.Task[None] | None = None

    def submit_job(self, job: _Job) -> asyncio.Future[Response]:
        future = self._pending[job] = asyncio.get_running_loop().create_future()
        future.add_done_callback(lambda _: self._pending.pop(job, None))
        if self._consumer_task is None or self._consumer_task.done():
            self._consumer_task = asyncio.create_task(self._consume_jobs())
        return future

    async def _consume_jobs(self) -> None:
        while self._pending:
            await self._run_batch(self._pop_batch())

    async def _run_batch(self, batch: dict[_Job, asyncio.Future[Response]]) -> None:
        cancel_event = threading.Event()
        waiting_futures = set(batch.values())

        def cancel_if_last_future(future: asyncio.Future[Response]) -> None:
            waiting_futures.remove(future)
            if not waiting_futures:
                cancel_event.set()

        for future in batch.values():
            future.add_done_callback(cancel_if_last_future)
        responses = await asyncio.to_thread(self._process_batch, list(batch), cancel_event)
        for job, response in responses.items():
            if not batch[job].cancelled():
                batch[job].set_result(response)

    def _pop_batch(self) -> dict[_Job, asyncio.Future[Response]]:
        """Remove the oldest job, and later jobs with the same query up to `_MAX_BATCH_BYTES` in total."""
        oldest_job, *later_jobs = self._pending
        jobs, batch_bytes = [oldest_job], len(oldest_job.body)
        for job in later_jobs:
            if job.query == oldest_job.query and batch_bytes + len(job.body) <= _MAX_BATCH_BYTES:
                jobs.append(job)
                batch_bytes += len(job.body)
        return {job: self._pending.pop(job) for job in jobs}
