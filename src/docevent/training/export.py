"""Exports a trained model to its directory, and verifies each runtime before saving it."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
import torch
from onnx_ir.passes import PassError
from onnxruntime.capi import onnxruntime_pybind11_state as onnxruntime_errors

from docevent.models.directory import Graph, Weights, compute_checksums
from docevent.models.manifest import (
    MANIFEST_FILE,
    TOKENIZER_FILE,
    Manifest,
    Precision,
    RuntimeName,
    get_graph_filename,
    get_weights_filename,
)
from docevent.models.onnx_runtime import OnnxRuntime
from docevent.pipeline.inputs import EncoderInput
from docevent.pipeline.runtime import Runtime
from docevent.resource_limits import get_cpu_count
from docevent.scoring import Scores
from docevent.training.dev_scores import compute_mean_f1
from docevent.training.model import TrainableModel
from docevent.training.quantization import quantize_graph
from docevent.training.tracing import bind_weights, trace_stage

logger = logging.getLogger("docevent")

_INT8_F1_TOLERANCE = 0.005
_ENCODER_STAGES = "encoder", "scout", "argument_scout"

_TracedGraphs = dict[str, onnx.ModelProto]


class GraphMismatchError(Exception):
    """An exported graph's outputs differ from torch's."""


_EXPORT_ERRORS = (
    GraphMismatchError,
    PassError,
    torch.onnx.OnnxExporterError,
    onnxruntime_errors.Fail,
    onnxruntime_errors.InvalidArgument,
    onnxruntime_errors.InvalidGraph,
    onnxruntime_errors.NotImplemented,
    onnxruntime_errors.RuntimeException,
)


@dataclass(frozen=True)
class _Export:
    graphs: dict[str, Graph]
    weights: Weights

    def create_runtime(self) -> OnnxRuntime:
        return OnnxRuntime(self.graphs, self.weights, get_cpu_count())


def export_model(
    model: TrainableModel,
    sample_input: EncoderInput,
    score_runtime: Callable[[Runtime], Scores],
    directory: Path,
) -> tuple[RuntimeName, dict[RuntimeName, Scores]]:
    """Write the model's files. Return its default runtime, and the scores of each exported runtime."""
    requested = model.settings.export.weights
    torch_scores = (
        score_runtime(model.create_runtime()) if requested == "torch" else None
    )  # on the training device
    model.network.cpu().eval()
    weights = {name: tensor.contiguous().numpy() for name, tensor in model.network.state_dict().items()}
    exports: dict[Precision, _Export] = {}
    scores: dict[RuntimeName, Scores] = {}
    try:
        for precision, export in () if torch_scores else _iter_exports(model, weights, sample_input):
            if requested in (precision, "both"):
                scores[precision] = score_runtime(export.create_runtime())
            exports[precision] = export
    except _EXPORT_ERRORS as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        if exports:
            logger.warning("This model can't be exported to int8 (%s). It will run in fp32.", cause)
            scores = scores or {"fp32": score_runtime(exports["fp32"].create_runtime())}
        else:
            logger.warning("This model can't be exported to ONNX (%s). It will run in torch.", cause)
    if not exports:
        exports["fp32"] = _Export({}, weights)
        scores["torch"] = torch_scores or score_runtime(model.create_runtime())
    if "int8" in exports and requested == "int8":
        del exports["fp32"]
    runtime = list(scores)[-1]
    if len(scores) > 1:
        f1_loss = compute_mean_f1(scores["fp32"]) - compute_mean_f1(scores["int8"])
        if f1_loss > _INT8_F1_TOLERANCE:
            logger.warning("int8 costs this model %.1f F1, so it will run in fp32 by default.", 100 * f1_loss)
            runtime = "fp32"
    _write_model_files(model, exports, runtime, directory)
    return runtime, scores


def _iter_exports(
    model: TrainableModel, weights: Weights, sample_input: EncoderInput
) -> Iterator[tuple[Precision, _Export]]:
    """Yield fp32 first, so that it is available if int8 fails."""
    # Tracing can fix a branch that depends on the length, so the graph is also verified at the token budget.
    longest = replace(sample_input, token_ids=np.resize(sample_input.token_ids, model.tokenizer.token_budget))
    test_inputs = [sample_input, sample_input, longest]
    try:
        graphs = _trace_and_verify(model, weights, test_inputs, opset=23)
    except _EXPORT_ERRORS:  # that opset's fused attention and rotary embeddings don't support every encoder
        for encoder in model.network.encoders:
            encoder.disable_fused_operators()
        graphs = _trace_and_verify(model, weights, test_inputs, opset=22)
    yield "fp32", _bind_graphs(graphs, weights)
    if model.settings.export.weights != "fp32":
        int8_weights = dict(weights)
        for stage in filter(graphs.__contains__, _ENCODER_STAGES):
            graphs[stage], quantized_weights = quantize_graph(graphs[stage], weights)
            int8_weights |= quantized_weights
        yield "int8", _bind_graphs(graphs, int8_weights)


def _trace_and_verify(
    model: TrainableModel, weights: Weights, test_inputs: list[EncoderInput], opset: int
) -> _TracedGraphs:
    graphs = {
        name: trace_stage(name, stage, stage.get_export_inputs(), weights, opset)
        for name, stage in model.network.stages.items()
    }
    runtimes = _bind_graphs(graphs, weights).create_runtime(), model.create_runtime()
    for stage in filter(graphs.__contains__, _ENCODER_STAGES):
        actual, expected = (np.concatenate(runtime.encode_inputs(test_inputs, stage)) for runtime in runtimes)
        if not np.allclose(actual, expected, rtol=1e-2, atol=1e-2):
            raise GraphMismatchError(f"the outputs of the {stage} graph differ from torch's")
    return graphs


def _bind_graphs(graphs: _TracedGraphs, weights: Weights) -> _Export:
    return _Export({stage: bind_weights(graph, weights) for stage, graph in graphs.items()}, weights)


def _write_model_files(
    model: TrainableModel, exports: dict[Precision, _Export], runtime: RuntimeName, directory: Path
) -> None:
    files = {TOKENIZER_FILE: model.tokenizer.backend.to_str().encode()}
    for precision, export in exports.items():
        files[get_weights_filename(precision)] = safetensors.numpy.save(export.weights)
        files |= {get_graph_filename(stage, precision): graph.onnx for stage, graph in export.graphs.items()}
    manifest = Manifest(
        types=list(model.tag_set.labels),
        event_labels=model.event_labels,
        languages=model.languages,
        settings=model.settings,
        capabilities=model.network.capabilities,
        runtime=runtime,
        architecture=model.network.encoder.architecture,
        graphs={
            precision: {stage: graph.weight_names for stage, graph in export.graphs.items()}
            for precision, export in exports.items()
        },
        files=compute_checksums(files),
    )
    files[MANIFEST_FILE] = manifest.to_bytes()
    for name, data in files.items():
        (directory / name).write_bytes(data)
