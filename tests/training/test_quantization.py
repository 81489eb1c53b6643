import numpy as np
import pytest
from onnx import parser

from docevent.models.int8 import dequantize_weights
from docevent.models.onnx_runtime import OnnxRuntime
from docevent.training.quantization import quantize_graph
from docevent.training.tracing import bind_weights

LINEAR_GRAPH = """<ir_version: 10, opset_import: ["" : 23]>
linear (float[B, L, 64] x, float[48, 64] w) => (float[B, L, 48] y) { t = Transpose(w) y = MatMul(x, t) }"""


@pytest.mark.parametrize("is_saturated", [False, True], ids=["random", "saturated"])
def test_int8_layer_approximates_fp32_for_tokens_of_any_magnitude(is_saturated):
    rng = np.random.default_rng(0)
    weight, inputs = (
        np.ones(shape) if is_saturated else rng.normal(size=shape) for shape in ((48, 64), (1, 4, 64))
    )
    weight, inputs = weight.astype(np.float32), (inputs * [[1000], [1], [0.001], [0]]).astype(np.float32)
    graph, quantized = quantize_graph(parser.parse_model(LINEAR_GRAPH), {"w": weight})
    runtime = OnnxRuntime({"layer": bind_weights(graph, quantized)}, quantized, thread_count=1)
    (actual,), expected = runtime.run_stage("layer", x=inputs), inputs @ weight.T
    assert quantized["w"].dtype == np.int8
    assert (np.linalg.norm(actual - expected, axis=-1) <= 0.02 * np.linalg.norm(expected, axis=-1)).all()
    assert dequantize_weights(quantized)["w"] == pytest.approx(weight, abs=0.03)
