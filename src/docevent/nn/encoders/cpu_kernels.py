"""Faster replacements for two torch CPU kernels that otherwise take a third of the training time."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_MAX_ATTENTION_LENGTH = 1024  # above it, torch's blockwise kernel is faster than the full matrix


class CpuKernels(TorchFunctionMode):
    """Intercepts calls in any architecture. A replacement returns None to defer to torch."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        replacement = _REPLACEMENTS.get(func)
        result = replacement(*args, **kwargs) if replacement else None
        return func(*args, **kwargs) if result is None else result


def _apply_dropout(
    values: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor | None:
    """Generate one random byte per value instead of eight. `p` is rounded to a multiple of 1/256."""
    cutoff = round(256 * p)
    if not training or not 0 < cutoff < 256:
        return None
    random_bits = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    mask = random_bits.view(torch.uint8)[: values.numel()].view(values.shape) >= cutoff
    return values * mask.view(torch.uint8).to(values.dtype) * (256 / (256 - cutoff))


def _compute_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor | None:
    """In bf16, the fused kernel's backward pass is up to seven times slower than matrix multiplications."""
    is_supported = query.dtype == torch.bfloat16 and key.shape[-2] <= _MAX_ATTENTION_LENGTH
    if not is_supported or dropout_p or is_causal or enable_gqa:
        return None
    logits = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    if attn_mask is not None:
        bias = torch.where(attn_mask, 0, -1e9) if attn_mask.dtype == torch.bool else attn_mask
        logits = logits + bias.clamp(min=-1e9).to(logits.dtype)
    return logits.softmax(dim=-1) @ value


_REPLACEMENTS: dict[Any, Any] = {
    functional.dropout: _apply_dropout,
    functional.scaled_dot_product_attention: _compute_attention,
}
