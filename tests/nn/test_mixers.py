"""The mixers' arithmetic, against precomputed values."""

import math

import numpy as np
import pytest
import torch

from docevent.config import Settings
from docevent.nn.grid import build_tensor_layout
from docevent.nn.mixers import MIXERS
from docevent.nn.mixers.base import MixerOutput

WORDS = torch.tensor([[1.0, 0], [0, 1], [2, 0]])
SENTENCES = torch.tensor([[1.0, 0], [0, 2]])
LAYOUT = build_tensor_layout([2, 1])


def run_gated_mixer(**overrides):
    """Both attention matrices are the identity, and the gate is [0.75, 0.5]."""
    settings = Settings().with_overrides({"gated": {"lstm": False} | overrides})
    mixer = MIXERS["gated"](settings, 2).requires_grad_(False)
    for attention in filter(None, [mixer.sentence, mixer.document]):
        attention.weight.copy_(torch.eye(2))
    if mixer.gate:
        mixer.gate.weight.zero_()
        mixer.gate.bias.copy_(torch.tensor([math.log(3), 0]))
    return mixer(WORDS, SENTENCES, LAYOUT)


def test_tanh_attention_is_normalized_within_each_sentence():
    low, high = 0.6817, 0.7309  # sigmoid(tanh(1)) and sigmoid(tanh(4))
    word_attention, sentence_attention = run_gated_mixer().attention
    np.testing.assert_allclose(word_attention, [[low, 1 - low], [1 - low, low], [1, 0]], atol=1e-4)
    np.testing.assert_allclose(sentence_attention, [[low, 1 - low], [1 - high, high]], atol=1e-4)


def test_dot_attention_exceeds_the_tanh_bound():
    _, sentence_attention = run_gated_mixer(attention="dot").attention
    assert sentence_attention[1, 1] == pytest.approx(0.9442, abs=1e-4)  # sigmoid(4 / sqrt(2))


@pytest.mark.parametrize(
    ("overrides", "expected_context"),
    [  # The last word's sentence summary is (2, 0), and its document summary is (0.2691, 1.4618).
        ({}, [0.75 * 2 + 0.25 * 0.2691, 0.5 * 1.4618]),
        ({"gate": False}, [(2 + 0.2691) / 2, 1.4618 / 2]),
        ({"sentence": False}, [0.2691, 1.4618]),
        ({"document": False}, [2, 0]),
    ],
)
def test_gated_mixer_concatenates_the_gated_summaries_and_the_word(overrides, expected_context):
    assert run_gated_mixer(**overrides).words[2].tolist() == pytest.approx(
        [*expected_context, 2, 0], abs=2e-4
    )


def test_supervised_mixer_loss_is_the_squared_error_against_trigger_attention():
    mixer = MIXERS["supervised"](Settings(), 2)
    attention = torch.tensor([[0.5, 0.5], [0.5, 0.5], [1, 0]]), torch.tensor([[0.75, 0.25]] * 2)
    output = MixerOutput(WORDS, attention)
    loss = mixer.compute_loss(output, LAYOUT, torch.tensor([False, True, False]))
    assert loss == pytest.approx(2 * 0.5**2 + 2 * 0.25**2)
    assert mixer.compute_loss(output, LAYOUT, torch.zeros(3, dtype=torch.bool)) == 0
