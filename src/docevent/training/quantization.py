"""Quantizes an encoder's ONNX graph to int8.

Activations have one dynamic scale per token. A per-batch scale would make a document's events depend on the
other documents, and a static scale loses precision to outliers.
"""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array

from docevent.models.directory import Weights
from docevent.models.int8 import SCALE_SUFFIX
from docevent.pipeline.arrays import FloatArray

_MIN_TABLE_ROWS = 1000
_CONSTANTS: Weights = {
    "int8.last_axis": np.array([-1]),
    "int8.epsilon": np.array(1e-12, np.float32),
    "int8.step": np.array(1 / 127, np.float32),
    "int8.zero_point": np.array(128, np.uint8),
}


def quantize_graph(model: onnx.ModelProto, weights: Weights) -> tuple[onnx.ModelProto, Weights]:
    """Return the int8 graph, and the weights that it adds or replaces."""
    nodes = model.graph.node
    matrix_names = {name for name, array in weights.items() if array.ndim == 2}
    transposed = {
        node.output[0]: node.input[0]
        for node in nodes
        if node.op_type == "Transpose" and node.input[0] in matrix_names
    }
    linear_nodes = [node for node in nodes if node.op_type == "MatMul" and node.input[1] in transposed]
    table_names = {name for name in matrix_names if len(weights[name]) >= _MIN_TABLE_ROWS}
    lookup_nodes = [node for node in nodes if node.op_type == "Gather" and node.input[0] in table_names]
    # A weight that any other node also reads stays in fp32.
    quantizable_outputs = {node.output[0] for node in linear_nodes + lookup_nodes} | transposed.keys()
    fp32_names = {
        transposed.get(name, name)
        for node in nodes
        if node.output[0] not in quantizable_outputs
        for name in node.input
    }

    quantized: Weights = {}
    replacements: dict[str, list[onnx.NodeProto]] = {}
    quantized_activations: set[str] = set()  # query, key and value share their input
    for node in linear_nodes:
        activation, name = node.input[0], transposed[node.input[1]]
        if name not in fp32_names:
            matrix, scale = _quantize_rows(weights[name], _compute_pair_magnitudes(weights[name]))
            quantized[name], quantized[name + SCALE_SUFFIX] = np.ascontiguousarray(matrix.T), scale[:, 0]
            prefix = [] if activation in quantized_activations else _build_activation_nodes(activation)
            quantized_activations.add(activation)
            replacements[node.input[1]] = []
            replacements[node.output[0]] = prefix + _build_linear_nodes(activation, name, node.output[0])
    for node in lookup_nodes:
        if (name := node.input[0]) not in fp32_names:
            quantized[name], quantized[name + SCALE_SUFFIX] = _quantize_rows(
                weights[name], np.abs(weights[name])
            )
            replacements[node.output[0]] = _build_lookup_nodes(name, node.input[1], node.output[0])

    result = onnx.ModelProto()
    result.CopyFrom(model)
    result.graph.ClearField("node")
    result.graph.node.extend(new for node in nodes for new in replacements.get(node.output[0], [node]))
    result.graph.ClearField("value_info")
    result.graph.value_info.extend(value for value in model.graph.value_info if value.name not in quantized)
    result.graph.initializer.extend(from_array(array, name) for name, array in _CONSTANTS.items())
    result.opset_import.append(make_opsetid("com.microsoft", 1))
    return result, quantized


def _build_activation_nodes(name: str) -> list[onnx.NodeProto]:
    return [
        make_node("Abs", [name], [f"{name}.abs"]),
        make_node("ReduceMax", [f"{name}.abs", "int8.last_axis"], [f"{name}.max"]),
        make_node("Max", [f"{name}.max", "int8.epsilon"], [f"{name}.range"]),
        make_node("Reciprocal", [f"{name}.range"], [f"{name}.inverse"]),
        make_node("Mul", [name, f"{name}.inverse"], [f"{name}.normalized"]),
        make_node(
            "QuantizeLinear", [f"{name}.normalized", "int8.step", "int8.zero_point"], [f"{name}.uint8"]
        ),
    ]


def _build_linear_nodes(activation: str, weight: str, output: str) -> list[onnx.NodeProto]:
    inputs = [f"{activation}.uint8", weight, "int8.step", weight + SCALE_SUFFIX, "int8.zero_point"]
    return [
        make_node("MatMulIntegerToFloat", inputs, [f"{output}.product"], domain="com.microsoft"),
        make_node("Mul", [f"{output}.product", f"{activation}.range"], [output]),
    ]


def _build_lookup_nodes(table: str, indices: str, output: str) -> list[onnx.NodeProto]:
    return [
        make_node("Gather", [table, indices], [f"{output}.rows"]),
        make_node("Gather", [table + SCALE_SUFFIX, indices], [f"{output}.scales"]),
        make_node("Cast", [f"{output}.rows"], [f"{output}.float"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [f"{output}.float", f"{output}.scales"], [output]),
    ]


def _compute_pair_magnitudes(matrix: FloatArray) -> FloatArray:
    """Return the magnitude of each weight, or of its sum with the preceding weight if that is larger.

    x86 without VNNI accumulates two adjacent products in 16 bits, so such a sum must also fit in 7 bits.
    """
    magnitudes: FloatArray = np.maximum(np.abs(matrix), np.abs(matrix + np.roll(matrix, 1, axis=1)))
    return magnitudes


def _quantize_rows(matrix: FloatArray, magnitudes: FloatArray) -> tuple[NDArray[np.int8], FloatArray]:
    """Return the int8 matrix and its scales, [rows, 1], which map each row's maximum magnitude to 127."""
    scale = np.maximum(magnitudes.max(axis=1, keepdims=True), 1e-12) / np.float32(127)
    return np.round(matrix / scale).astype(np.int8), scale
