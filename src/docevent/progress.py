"""Progress bars on standard error. Messages must use the same `console`, or they corrupt the bar."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True)

_DISPLAY_DELAY_SECONDS = 2.0
_REFRESH_INTERVAL_SECONDS = 0.5


@contextmanager
def track_progress(title: str, total: int, completed: int, enabled: bool) -> Iterator[Callable[[], None]]:
    """Yield a callback that advances the bar by a step. The bar renders only in a terminal or in Jupyter."""
    with _create_progress(title, enabled) as progress:
        task_id = progress.add_task(title, total=total, completed=completed)
        yield lambda: progress.advance(task_id)


@contextmanager
def track_progress_delayed(
    title: str, enabled: bool, completed: int = 0, steps: Iterable[object] = ()
) -> Iterator[Callable[[], None]]:
    """Like `track_progress`, for a task that may finish quickly and whose total is expensive to compute.

    After `_DISPLAY_DELAY_SECONDS`, a background thread starts the bar and counts `steps` to set the total.
    """
    progress = _create_progress(title, enabled)
    if progress.disable:
        yield lambda: None
        return
    task_id = progress.add_task(title, total=None, completed=completed)
    finished = threading.Event()
    last_update_time = time.monotonic()

    def start_after_delay() -> None:
        if finished.wait(_DISPLAY_DELAY_SECONDS):
            return
        progress.start()
        total = 0
        for _ in steps:
            if finished.is_set():
                return
            total += 1
        progress.update(task_id, total=total or None)

    def advance_progress() -> None:
        nonlocal completed, last_update_time
        completed += 1
        # Updates are throttled because Rich estimates the speed from only the last 1,000 of them.
        if time.monotonic() - last_update_time >= _REFRESH_INTERVAL_SECONDS:
            last_update_time = time.monotonic()
            progress.update(task_id, completed=completed)

    thread = threading.Thread(target=start_after_delay, daemon=True)
    thread.start()
    try:
        yield advance_progress
    finally:
        finished.set()
        thread.join()
        if progress.live.is_started:
            progress.stop()


def _create_progress(title: str, enabled: bool) -> Progress:
    columns = TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("left")
    return Progress(
        *columns,
        console=console,
        disable=not (enabled and (console.is_terminal or console.is_jupyter)),
        transient=True,
        refresh_per_second=1 / _REFRESH_INTERVAL_SECONDS,
        speed_estimate_period=600,
    )
