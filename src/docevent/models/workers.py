"""Chooses a detector's worker processes and threads."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, TypeGuard

from docevent.document_batches import BATCH_SIZE
from docevent.models.directory import ModelDirectory
from docevent.models.onnx_runtime import OnnxRuntime
from docevent.pipeline.detector import Detector
from docevent.pipeline.parallel import (
    DetectionPool,
    DetectionTask,
    ResultOrError,
    WorkerPlan,
)
from docevent.pipeline.runtime import Runtime
from docevent.resource_limits import get_cpu_budget, get_default_worker_count

if TYPE_CHECKING:
    from docevent.models.torch_runtime import AcceleratorRuntime

_ONNX_WORKER_BYTES = 200 * 2**20  # without the weights
_TORCH_WORKER_BYTES = 2 * 2**30
_WEIGHT_COPY_COUNT = 3  # while a worker loads them
_ONNX_STARTUP_BATCH_COUNT = 8
_TORCH_STARTUP_BATCH_COUNT = 16
_ACCELERATOR_BATCH_FACTOR = 4


def is_accelerated(runtime: Runtime) -> TypeGuard[AcceleratorRuntime]:
    return hasattr(runtime, "get_max_worker_count")  # `isinstance` would import torch


def plan_workers(
    loader: Callable[..., Detector],
    directory: ModelDirectory,
    runtime: Runtime,
    workers: int | None,
    threads: int | None,
) -> WorkerPlan:
    """`loader` is `docevent.load` with the options that a worker shares with this process.

    Each worker has its own copy of the network, also on a GPU, which one process can't keep busy.
    """
    is_onnx, batch_size = isinstance(runtime, OnnxRuntime), BATCH_SIZE
    worker_count = workers or (1 if threads else _get_worker_count(directory, runtime))
    thread_count = threads or max(1, get_cpu_budget() // worker_count)
    if is_accelerated(runtime):
        loader = partial(loader, device=str(runtime.network.device))
        batch_size *= _ACCELERATOR_BATCH_FACTOR
    create_function = partial(_load_worker, loader, directory.get_local_reference(), thread_count)
    startup_batch_count = _ONNX_STARTUP_BATCH_COUNT if is_onnx else _TORCH_STARTUP_BATCH_COUNT

    @cache
    def get_pool() -> DetectionPool:
        from docevent.worker_pool import WorkerPool

        return WorkerPool(create_function, worker_count)

    return WorkerPlan(
        get_pool,
        worker_count,
        (thread_count, runtime.thread_count) if is_onnx else (1, 1),
        batch_size,
        startup_size=0 if workers else startup_batch_count * batch_size,
        is_batch_dependent=not is_onnx,
    )


def _get_worker_count(directory: ModelDirectory, runtime: Runtime) -> int:
    weight_bytes = _WEIGHT_COPY_COUNT * directory.get_byte_count()
    if isinstance(runtime, OnnxRuntime):
        return get_default_worker_count(_ONNX_WORKER_BYTES + weight_bytes)
    if is_accelerated(runtime):
        max_count = max(1, runtime.get_max_worker_count())
        return min(max_count, get_default_worker_count(_TORCH_WORKER_BYTES + weight_bytes))
    return 1  # on the CPU, torch's own threads use every core


def _load_worker(
    loader: Callable[..., Detector], open_directory: Callable[[], ModelDirectory], thread_count: int
) -> Callable[[DetectionTask], list[ResultOrError]]:
    return loader(open_directory(), threads=thread_count).run_task
