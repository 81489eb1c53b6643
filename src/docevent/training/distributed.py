"""The device and precision of training, and synchronization with the processes that a launcher started."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from docevent.config import TrainSettings
from docevent.errors import SettingError
from docevent.models.torch_runtime import resolve_device

_TIMEOUT = timedelta(days=7)  # the other processes wait while the main process runs a teacher, and exports
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class ProcessGroup:
    """All processes start from the same weights and apply the same updates. Only the main one writes files.

    `accelerate launch` and `torchrun` describe the group in WORLD_SIZE, RANK and LOCAL_RANK.
    """

    def __init__(self, settings: TrainSettings, device: str) -> None:
        self.device = resolve_device(device)
        self.dtype = _DTYPES[_resolve_precision(settings, self.device)]
        self.size = int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.size > 1 else 0
        self.is_main = self.rank == 0
        if self.size > 1 and self.device.type != "cpu":
            index = int(os.environ["LOCAL_RANK"]) % torch.accelerator.device_count()
            self.device = torch.device(self.device.type, index)
            torch.accelerator.set_device_index(index)
        if self.size > 1 and not distributed.is_initialized():
            backend = distributed.get_default_backend_for_device(self.device)
            distributed.init_process_group(backend, timeout=_TIMEOUT)

    def enable_autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def shard_batches[Batch](self, batches: Sequence[Batch]) -> list[Batch]:
        """Return this process's batches. All processes get equally many, so the first batches may repeat."""
        step_count = -(-len(batches) // self.size)
        return [batches[(step * self.size + self.rank) % len(batches)] for step in range(step_count)]

    def average_gradients(self, parameters: Iterable[torch.Tensor]) -> None:
        """Replaces DistributedDataParallel, which would deadlock if one process had no loss in a phase.

        A parameter without a gradient in any process keeps none, so that the optimizer skips it.
        """
        if self.size == 1:
            return
        trainable = [parameter for parameter in parameters if parameter.requires_grad]
        has_gradient = [parameter.grad is not None for parameter in trainable]
        counts = torch.tensor(has_gradient, dtype=torch.int32, device=self.device)
        distributed.all_reduce(counts)
        if updated := [
            parameter for parameter, count in zip(trainable, counts.tolist(), strict=True) if count
        ]:
            gradients = [torch.zeros_like(value) if value.grad is None else value.grad for value in updated]
            total = torch.cat([gradient.flatten() for gradient in gradients])
            distributed.all_reduce(total)
            means = (total / self.size).split([parameter.numel() for parameter in updated])
            for parameter, mean in zip(updated, means, strict=True):
                parameter.grad = mean.view_as(parameter)

    def broadcast_from_main[Value](self, value: Value | None) -> Value:
        values: list[Any] = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        result: Value = values[0]
        return result

    @contextmanager
    def run_main_first(self) -> Iterator[None]:
        if self.size > 1 and not self.is_main:
            distributed.barrier()
        yield
        if self.size > 1 and self.is_main:
            distributed.barrier()


def _resolve_precision(settings: TrainSettings, device: torch.device) -> str:
    if settings.precision == "fp16" and device.type == "cpu":
        raise SettingError("train.precision=fp16 requires a GPU. Set it to auto, fp32 or bf16.")
    if settings.precision != "auto":
        return settings.precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    features = torch.cpu.get_capabilities()
    has_bf16 = device.type == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bf16" if has_bf16 else "fp32"
