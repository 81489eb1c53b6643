"""The published heads, compared with values computed by hand or by an explicit loop."""

import math

import pytest
import torch

from docevent.config import Settings
from docevent.nn.grid import build_tensor_layout
from docevent.nn.heads import HEADS
from docevent.pipeline.tagging import TagSet


def create_head(kind, overrides):
    torch.manual_seed(0)
    head = HEADS[kind](Settings().with_overrides(overrides), 2, 2, TagSet("bio", "AB"))
    return head.eval().requires_grad_(False)


def compute_tag_vectors(lstm, to_tags, feedback, inputs):
    """Return one sentence's tag vectors. The LSTM's bias absorbs that of the previous tag vector."""
    hidden = cell = previous_tag = torch.zeros(lstm.hidden_size)
    tags = []
    for row in inputs:
        gates = lstm.weight_ih_l0 @ row + lstm.weight_hh_l0 @ hidden + feedback @ previous_tag
        input_gate, forget_gate, update, output_gate = (gates + lstm.bias_ih_l0 + lstm.bias_hh_l0).chunk(4)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * update.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
        tags.append(to_tags(hidden))
        previous_tag = tags[-1] - to_tags.bias
    return torch.stack(tags)


def test_space_head_adds_the_prefix_loss_to_a_hinge_between_types_only():
    head = create_head("space", {"space.names": False})
    # A's two rows sum to (3, 4) and B's to (4, 3), so the cosines with the word are 0.6 and 0.8.
    head.learned.copy_(torch.tensor([[9.0, 9], [3, 4], [3, 4], [4, 3], [4, 3]]))
    head.identify.weight.zero_()
    head.identify.bias.copy_(torch.tensor([5.0, 2]).log())  # O, B and I have 1/8, 5/8 and 2/8
    scores = head(torch.tensor([[5.0, 0]]), build_tensor_layout([1]))
    assert scores.exp()[0, [0, 3, 4]].tolist() == pytest.approx([1 / 8, 5 / 8, 2 / 8])
    begin, inside, hinge = -math.log(5 / 8), -math.log(2 / 8), 0.1 - 0.6 + 0.8
    losses = head.compute_tag_losses(scores, torch.tensor([[0, 1, 2, 3, 4]]))
    expected = [math.log(8), begin + hinge, inside + hinge, begin, inside]
    assert losses[0].tolist() == pytest.approx(expected, abs=1e-5)


def test_space_head_with_tag_embeddings_includes_the_other_prefix_in_the_hinge():
    head = create_head("space", {"space.names": False, "space.boundaries": "embedding"})
    head.learned.copy_(torch.tensor([[9.0, 9], [3, 4], [3, 4], [-1, 0], [-1, 0]]))
    head.identify.weight.zero_()
    head.identify.bias.zero_()
    scores = head(torch.tensor([[5.0, 0]]), build_tensor_layout([1]))
    assert head.compute_tag_losses(scores, torch.tensor([[1]])).item() == pytest.approx(math.log(2) + 0.1)


def test_tag_aware_head_with_feedback_equals_an_explicit_loop():
    head = create_head("tag-aware", {"head.hidden": 3})
    head.feedback.normal_()
    head.relatedness.weight.normal_()
    words, expected = torch.randn(6, 2), []
    for sentence in words.split([2, 4]):
        first = compute_tag_vectors(head.first, head.first_tags, head.feedback[0], sentence)
        inputs = torch.cat([sentence, head.relatedness(first).softmax(dim=-1) @ first], dim=-1)
        second = compute_tag_vectors(head.second, head.second_tags, head.feedback[1], inputs)
        expected.append(head.output((first + second) / 2).log_softmax(dim=-1))
    actual = head(words, build_tensor_layout([2, 4]))
    assert torch.allclose(actual, torch.cat(expected), atol=1e-5)
    head.feedback.zero_()
    assert not torch.allclose(head(words, build_tensor_layout([2, 4])), actual, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "output_layer", "expected"),
    [
        ("classifier", "output", [0.8, 0.1, 0.02, 0.05, 0.03]),
        ("tag-aware", "output", [0.8, 0.1, 0.02, 0.05, 0.03]),
        ("space", "identify", [0.8, 0.15, 0.05, 0.15, 0.05]),  # equally near types share the prefix's value
    ],
)
def test_prior_bias_reproduces_the_tag_frequencies(kind, output_layer, expected):
    head = create_head(kind, {"head.hidden": 3})
    head.initialize_bias(torch.tensor([0.8, 0.1, 0.02, 0.05, 0.03]))
    head.get_submodule(output_layer).weight.zero_()
    scores = head(torch.ones(1, 2), build_tensor_layout([1]))
    assert scores.exp()[0].tolist() == pytest.approx(expected)
