"""Array type aliases and vector normalization."""

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float32]
BoolArray = NDArray[np.bool_]


def normalize_rows(vectors: FloatArray) -> FloatArray:
    """Scale the last axis to unit L2 norm."""
    normalized: FloatArray = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return normalized
