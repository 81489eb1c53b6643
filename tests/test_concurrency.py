import io
import os
import threading

import pytest

from docevent.concurrency import map_in_threads, map_with_prefetch
from docevent.resource_limits import get_cpu_count

CGROUP_V1_PERIOD = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("cgroup_files", "expected_count"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "5000 100000\n"}, 1),
        ({"cpu.max": "6400000 100000\n"}, 8),
        (CGROUP_V1_PERIOD | {"cpu/cpu.cfs_quota_us": "400000\n"}, 4),
        (CGROUP_V1_PERIOD | {"cpu/cpu.cfs_quota_us": "-1\n"}, 8),
    ],
)
def test_get_cpu_count_respects_cgroup_quota(cgroup_files, expected_count, monkeypatch):
    contents = {f"/sys/fs/cgroup/{name}": content for name, content in cgroup_files.items()}
    monkeypatch.setattr("loky.backend.context.open", lambda path: io.StringIO(contents[path]), raising=False)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    with monkeypatch.context() as os_patch:
        os_patch.setattr(os.path, "exists", contents.__contains__)
        os_patch.setattr(os, "cpu_count", lambda: 8)
        os_patch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
        assert get_cpu_count() == expected_count


def test_map_in_threads_runs_concurrently_preserves_order_and_joins_threads():
    barrier = threading.Barrier(3, timeout=60)

    def wait_for_barrier(value):
        barrier.wait()
        return value, threading.current_thread()

    values, threads = zip(*map_in_threads(wait_for_barrier, range(6), 3), strict=True)
    assert values == (0, 1, 2, 3, 4, 5)
    assert not any(thread.is_alive() for thread in threads)


@pytest.mark.parametrize(
    ("divisors", "error_type"), [([1, 2, 0, 4], ZeroDivisionError), (map(int, "12x4"), ValueError)]
)
def test_map_with_prefetch_yields_exactly_the_results_before_an_error(divisors, error_type):
    results = []
    with pytest.raises(error_type):
        for result in map_with_prefetch(lambda divisor: 4 // divisor, divisors, lambda _: False):
            results.append(result)
    assert results == [4, 2]


def test_map_with_prefetch_cancels_background_work_on_close_without_blocking():
    started, closed, calls = threading.Event(), threading.Event(), []

    def wait_until_closed(index):
        started.set()
        calls.append((index, closed.wait(5)))

    results = map_with_prefetch(
        lambda count: map_in_threads(wait_until_closed, range(count), 1), [0, 9], lambda _: False
    )
    existing_threads = set(threading.enumerate())
    assert next(results) == []
    assert started.wait(5)
    results.close()
    closed.set()
    for thread in set(threading.enumerate()) - existing_threads:
        thread.join()
    assert calls == [(0, True)]


def test_map_with_prefetch_processes_last_item_in_calling_thread():
    threads = map_with_prefetch(lambda _: threading.current_thread(), [1], lambda _: True)
    assert list(threads) == [threading.current_thread()]
