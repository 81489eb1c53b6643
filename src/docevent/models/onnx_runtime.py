"""The base install's runtime: exported stages on onnxruntime.

Results don't depend on batching or thread count: each token has its own int8 scale, a batch holds only
inputs of equal length, and each batch runs on a single thread.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from docevent.concurrency import map_in_threads
from docevent.models.directory import Graph, Weights
from docevent.models.migration import select_graph_inputs
from docevent.pipeline.arrays import FloatArray
from docevent.pipeline.batching import collate_inputs, group_by_length
from docevent.pipeline.inputs import EncoderInput

_BATCH_TOKENS = 512  # small enough for a batch's activations to stay in the CPU cache


class OnnxRuntime:
    def __init__(
        self,
        graphs: Mapping[str, Graph],
        weights: Weights,
        thread_count: int,
        batch_tokens: int | None = None,
    ) -> None:
        self._sessions = {stage: _create_session(graph, weights) for stage, graph in graphs.items()}
        self._input_names = {
            stage: [value.name for value in session.get_inputs()] for stage, session in self._sessions.items()
        }
        self.thread_count = thread_count
        self._batch_tokens = batch_tokens or _BATCH_TOKENS

    def encode_inputs(self, inputs: Sequence[EncoderInput], stage: str = "encoder") -> list[FloatArray]:
        vectors: dict[int, FloatArray] = {}

        def encode_batch(batch: list[int]) -> None:
            (output,) = self.run_stage(stage, **collate_inputs([inputs[index] for index in batch]))
            for index, rows in zip(batch, output, strict=True):
                vectors[index] = rows[: len(inputs[index].pooling_spans)]

        lengths = [len(encoder_input.token_ids) for encoder_input in inputs]
        batches = list(group_by_length(lengths, self._batch_tokens, max_padding_ratio=0))
        map_in_threads(encode_batch, batches, self.thread_count)
        return [vectors[index] for index in range(len(inputs))]

    def run_stage(self, stage: str, **inputs: NDArray[Any]) -> list[FloatArray]:
        feeds = select_graph_inputs(self._input_names[stage], inputs)
        outputs: list[FloatArray] = self._sessions[stage].run(None, feeds)
        return outputs


def _create_session(graph: Graph, weights: Weights) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would cache one allocation pattern for every input shape
    options.log_severity_level = 4  # errors are raised as exceptions
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weights[name]) for name in graph.weight_names]
    options.add_external_initializers(graph.weight_names, values)
    # The fused kernel for an addition and a layer norm is three times slower than the separate kernels.
    return onnxruntime.InferenceSession(
        graph.onnx, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
