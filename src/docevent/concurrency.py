"""Thread-based parallel maps, and the deferral of input errors."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar

_cancel_event: ContextVar[threading.Event | None] = ContextVar("cancel_event", default=None)
"""Set in the prefetch thread of `map_with_prefetch`, and checked by `map_in_threads` before each item."""


def defer_error[Item](items: Iterable[Item], errors: list[Exception]) -> Iterator[Item]:
    """Yield `items` until they raise. The caller finishes the items that it has, then raises `errors[0]`."""
    try:
        for item in items:  # noqa: UP028 (`yield from` would close the caller's generator)
            yield item
    except Exception as error:
        errors.append(error)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], thread_count: int
) -> list[Result]:
    """Apply `function` to `items` in parallel. All threads are joined on return, so forking stays safe."""
    cancel_event = _cancel_event.get()

    def call_unless_cancelled(item: Item) -> Result:
        if cancel_event and cancel_event.is_set():
            raise CancelledError
        return function(item)

    if min(thread_count, len(items)) <= 1:
        return list(map(call_unless_cancelled, items))
    with ThreadPoolExecutor(thread_count) as executor:
        return list(executor.map(call_unless_cancelled, items))


def map_with_prefetch[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], is_last: Callable[[Item], bool]
) -> Iterator[Result]:
    """Apply `function` to each item in a background thread while the calling thread produces the next item.

    An item for which `is_last` is true is processed in the calling thread. If `items` raises, the results of
    the preceding items are yielded first.

    Closing the generator cancels `map_in_threads` calls in the background thread but doesn't join it: the
    garbage collector may close the generator from that thread or from its workers, which would deadlock.
    """
    iterator, cancel_event = iter(items), threading.Event()
    executor = ThreadPoolExecutor(1, initializer=_cancel_event.set, initargs=(cancel_event,))
    pending: list[Future[Result]] = []
    try:
        while True:
            try:
                item = next(iterator)
            except Exception as error:
                yield from (future.result() for future in pending)
                if isinstance(error, StopIteration):
                    return
                raise
            previous, pending = pending, [] if is_last(item) else [executor.submit(function, item)]
            yield from (future.result() for future in previous)
            if not pending:
                yield function(item)
    finally:
        cancel_event.set()
        executor.shutdown(wait=False, cancel_futures=True)
