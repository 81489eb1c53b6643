"""The CPUs and memory that a process may use."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from docevent.errors import SettingError

_BLAS_LOCK = threading.Lock()
_CGROUP_MEMORY_FILES = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def get_cpu_count() -> int:
    """Return the number of CPUs available to this process, given its affinity mask and container quota."""
    from loky import cpu_count

    return int(cpu_count())


def get_cpu_budget() -> int:
    """Return the number of CPUs to use by default: all of them, or `OMP_NUM_THREADS` if that is less."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(get_cpu_count(), int(limit)) if limit.isdecimal() and int(limit) else get_cpu_count()


def get_default_worker_count(worker_bytes: int) -> int:
    """Return one for each CPU, within half of the memory. The worker of another pool starts no workers."""
    from multiprocessing import parent_process

    if parent_process():
        return 1
    limits = [get_cpu_budget() * 2 * worker_bytes]
    with suppress(AttributeError, ValueError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for name in _CGROUP_MEMORY_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_bytes()))
    return max(1, min(limits) // (2 * worker_bytes))


def release_free_memory() -> None:
    """Return the heap's free pages to the system. glibc keeps them, although other threads can't use them."""
    import ctypes

    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)


def validate_counts(**counts: int | None) -> None:
    for parameter, value in counts.items():
        if value is not None and value < 1:
            raise SettingError(f"`{parameter}` must be 1 or more, but is {value}.")


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to a single thread. Idle BLAS threads busy-wait and compete with the encoder for CPUs.

    The limit is process-wide, so a lock serializes the callers and each restores the previous value.
    """
    with _BLAS_LOCK, _get_threadpool_controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _get_threadpool_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
