"""Moves the expensive steps of reading and writing to worker processes, once the input proves large."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial

from docevent.concurrency import defer_error
from docevent.dataclass_fields import replace_unvalidated
from docevent.document import Document, Span
from docevent.document_batches import DocumentBatch, split_batches
from docevent.resource_limits import get_default_worker_count

_STARTUP_SECONDS = 1.0
_WORKER_BYTES = 150 * 2**20


def add_sentences(documents: Iterable[Document], workers: int | None) -> Generator[Document]:
    """Yield `documents`, with the result of `split_sentences` as `sentences` where they have events."""
    responses = offload_tasks(_split_texts, split_batches(documents), _create_split_task, workers)
    with closing(responses):
        for (batch, _), sentence_lists in responses:
            remaining = iter(sentence_lists or ())
            for document in batch:
                yield (
                    replace_unvalidated(document, sentences=next(remaining)) if document.events else document
                )


def offload_tasks[Item, Task, Result](
    function: Callable[[Task], Result],
    items: Iterable[Item],
    get_task: Callable[[Item], Task | None],
    workers: int | None,
) -> Generator[tuple[Item, Result | None]]:
    """Yield each item with `function` of its task, or None if it has no task.

    Workers take over once the tasks have used `_STARTUP_SECONDS` of CPU time in this thread.
    """
    errors: list[Exception] = []
    remaining, task_count, seconds = defer_error(items, errors), 0, 0.0
    for item in remaining:
        if (task := get_task(item)) is None:
            yield item, None
            continue
        start_time = time.thread_time()
        result = function(task)
        seconds += (time.thread_time() - start_time) * bool(task_count)  # the first task imports libraries
        task_count += 1
        yield item, result
        if (
            seconds >= _STARTUP_SECONDS
            and (workers := workers or get_default_worker_count(_WORKER_BYTES)) > 1
        ):
            from docevent.worker_pool import Failure, WorkerPool

            pool = WorkerPool(partial(partial, function), workers or 1)
            with closing(pool.map_tasks(remaining, get_task)) as responses:
                for item, response in responses:
                    if not isinstance(response, Failure):
                        yield item, response
                    else:
                        yield item, None if (task := get_task(item)) is None else function(task)
            pool.stop_workers()
    if errors:
        raise errors[0]


def _create_split_task(batch: DocumentBatch) -> list[Document]:
    return [Document(entry.text, sentences=entry.sentences) for entry in batch.documents if entry.events]


def _split_texts(documents: list[Document]) -> list[list[Span]]:
    from docevent.segmentation import split_sentences

    return list(map(split_sentences, documents))
