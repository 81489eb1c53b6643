import pytest
import torch
from torch.nn import functional

from docevent.nn.encoders.cpu_kernels import CpuKernels


def test_attention_kernel_matches_torch():
    torch.manual_seed(0)
    query, key, value = (torch.randn(2, 3, 5, 8).bfloat16() for _ in range(3))
    mask = (torch.arange(5) < torch.tensor([[5], [2]]))[:, None, None]
    with CpuKernels():
        actual = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask)
    expected = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask)
    assert torch.allclose(actual, expected, atol=0.03)


def test_dropout_kernel_preserves_the_mean():
    torch.manual_seed(0)
    with CpuKernels():
        output = torch.nn.Dropout(0.25)(torch.ones(301, 333))
    assert output.unique().tolist() == pytest.approx([0, 4 / 3])
    assert output.mean() == pytest.approx(1, abs=0.01)
