"""The torch runtime: for a GPU, for a model that can't be exported, and for a network in training."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from numpy.typing import NDArray

from docevent.errors import ModelError, SettingError
from docevent.models.device_array import DeviceArray
from docevent.models.directory import ModelDirectory
from docevent.models.int8 import dequantize_weights
from docevent.nn import Network
from docevent.nn.encoders import build_encoder
from docevent.pipeline.arrays import FloatArray
from docevent.pipeline.inputs import EncoderInput
from docevent.pipeline.tagging import TagSet
from docevent.resource_limits import get_cpu_count

_MIN_BATCH_TOKENS = 16
_ACCELERATOR_BATCH_TOKENS = 16_384
_WORKER_DEVICE_BYTES = 2 * 2**30  # a process's context and activations


class TorchRuntime:
    """Runs the network without gradients, in its current training or evaluation mode."""

    thread_count = 1  # torch has its own thread pool, and modes such as autocast are thread-local

    def __init__(self, network: Network, batch_tokens: int | None = None, threads: int | None = None) -> None:
        self.network = network
        self._batch_tokens = batch_tokens or (1024 if network.device.type == "cpu" else 8192)
        # torch ignores a container's CPU quota.
        if (
            thread_count := threads or min(torch.get_num_threads(), get_cpu_count())
        ) != torch.get_num_threads():
            torch.set_num_threads(thread_count)

    @torch.no_grad()
    def encode_inputs(self, inputs: Sequence[EncoderInput], stage: str = "encoder") -> list[FloatArray]:
        if not (vectors := self._encode_tensors(inputs, stage)):
            return []
        concatenated = torch.cat(vectors).float().cpu()  # a single transfer from the device
        return [rows.numpy() for rows in concatenated.split([len(rows) for rows in vectors])]

    @torch.no_grad()
    def run_stage(self, stage: str, **inputs: NDArray[Any]) -> list[FloatArray]:
        device = self.network.device
        tensors = {
            name: array.tensor.float()
            if isinstance(array, DeviceArray)
            else torch.from_numpy(array).to(device)
            for name, array in inputs.items()
        }
        outputs = self.network.get_submodule(stage)(**tensors)
        return [
            output.float().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])
        ]

    def _encode_tensors(self, inputs: Sequence[EncoderInput], stage: str) -> list[torch.Tensor]:
        batch_tokens = self._batch_tokens
        while True:
            try:
                vectors = self.network.encode_inputs(inputs, batch_tokens, stage)
            except torch.OutOfMemoryError:
                batch_tokens = halve_batch_tokens(batch_tokens)
            else:
                self._batch_tokens = batch_tokens  # a call that fails at every size leaves it unchanged
                return vectors


class AcceleratorRuntime(TorchRuntime):
    """Detection on a GPU: encoders run in half precision, and word vectors stay on the device.

    float16 rounds less than bfloat16. A call that overflows its range is repeated in float32. The next call
    tries float16 again, so that its result doesn't depend on the earlier batches of this worker.
    """

    def __init__(
        self,
        network: Network,
        batch_tokens: int | None = None,
        threads: int | None = None,
        use_half_precision: bool = True,
    ) -> None:
        super().__init__(network, batch_tokens or _ACCELERATOR_BATCH_TOKENS, threads)
        self._use_half_precision = use_half_precision

    @torch.no_grad()
    def encode_inputs(self, inputs: Sequence[EncoderInput], stage: str = "encoder") -> list[FloatArray]:
        if stage != "encoder":  # a context selects among these vectors on the host
            return super().encode_inputs(inputs, stage)
        return cast(list[FloatArray], list(map(DeviceArray, self._encode_tensors(inputs, stage))))

    def get_max_worker_count(self) -> int:
        """Return the number of further copies of the network that fit in the device's free memory."""
        device = self.network.device
        if not (get_memory_info := getattr(torch.get_device_module(device), "mem_get_info", None)):
            return 0
        weight_bytes = sum(parameter.nbytes for parameter in self.network.parameters())
        return int(get_memory_info(device)[0]) // (_WORKER_DEVICE_BYTES + 2 * weight_bytes)

    def _encode_tensors(self, inputs: Sequence[EncoderInput], stage: str) -> list[torch.Tensor]:
        if self._use_half_precision and inputs:
            with torch.autocast(self.network.device.type, torch.float16):
                vectors = super()._encode_tensors(inputs, stage)
            if torch.cat(vectors).isfinite().all():
                return vectors
        return super()._encode_tensors(inputs, stage)


def halve_batch_tokens(batch_tokens: int) -> int:
    """Return the batch size to retry with after an out-of-memory error."""
    if batch_tokens <= _MIN_BATCH_TOKENS:
        raise SettingError(
            "the device has too little memory for this model, even at the minimum batch size. "
            "Use a smaller encoder or context.budget, or `device='cpu'`."
        )
    return batch_tokens // 2


def load_network(directory: ModelDirectory) -> Network:
    """Return the network in evaluation mode, with its fp32 weights if present, else its int8 weights."""
    manifest = directory.manifest
    if directory.has_weights("fp32"):
        weights = directory.read_weights("fp32")
    else:
        weights = dequantize_weights(directory.read_weights("int8"))
    tag_set = TagSet(manifest.settings.head.scheme, manifest.types)
    try:
        network = Network(
            manifest.settings, build_encoder(manifest.architecture), tag_set, manifest.event_labels
        )
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except (RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(
            f"the weights don't match the network that the installed transformers builds ({cause}). "
            f"The model was saved with transformers {manifest.architecture.get('transformers_version')}.",
            str(directory.path),
        ) from error
    return network.eval()


def resolve_device(name: str) -> torch.device:
    """Return the named device. "auto" is the accelerator if there is one, else the CPU."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    names = ["cpu", "auto"]
    if accelerator:
        indices = range(torch.accelerator.device_count())
        names += [accelerator.type, *(f"{accelerator.type}:{index}" for index in indices)]
    if name not in names:
        raise SettingError(f"torch has no device '{name}' on this machine. Choose from: {', '.join(names)}.")
    return torch.device(name)
