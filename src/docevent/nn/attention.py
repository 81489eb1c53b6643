"""Bilinear self-attention logits, shared by the gated mixer and the tag-aware head."""

import torch
from torch import Tensor, nn


class BilinearAttention(nn.Module):
    """Computes x' W y for each pair of rows: under a tanh as published, or scaled, which is unbounded."""

    def __init__(self, hidden_size: int, use_tanh: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(hidden_size, hidden_size))  # random values saturate the tanh
        self.bias = nn.Parameter(torch.zeros(1)) if use_tanh else None

    def forward(self, vectors: Tensor) -> Tensor:
        logits: Tensor = vectors @ self.weight @ vectors.transpose(-1, -2)
        if self.bias is not None:
            return (logits + self.bias).tanh()
        scale: float = len(self.weight) ** 0.5
        return logits / scale
