"""The storage layout of int8 weights, which the quantizer writes and the torch runtime reads.

An embedding table NAME, [rows, size], has NAME.scale, [rows, 1]. A linear layer's NAME is transposed to
[inputs, outputs], and has NAME.scale, [outputs].
"""

import numpy as np

from docevent.models.directory import Weights
from docevent.models.migration import INPUT_SCALE_SUFFIX, apply_input_scales

SCALE_SUFFIX = ".scale"


def dequantize_weights(quantized: Weights) -> Weights:
    weights = dict(quantized)
    for name, array in quantized.items():
        if array.dtype == np.int8:
            scale = weights.pop(name + SCALE_SUFFIX)
            weights[name] = (array * scale).T if scale.ndim == 1 else array * scale
    return apply_input_scales(weights)


def get_quantization_steps(quantized: Weights) -> Weights:
    """Return the step size of each element of each int8 weight, in the shape of the dequantized weight."""
    ones = {name: np.ones_like(array) for name, array in quantized.items() if array.dtype == np.int8}
    suffixes = SCALE_SUFFIX, INPUT_SCALE_SUFFIX
    return dequantize_weights(
        ones | {name: array for name, array in quantized.items() if name.endswith(suffixes)}
    )
