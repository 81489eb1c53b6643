"""ED3C's rewards, and the REINFORCE estimator."""

import math
from itertools import permutations

import numpy as np
import pytest
import torch
from helpers import tiny

from docevent import Document
from docevent.config import ContextSettings, SelectorSettings
from docevent.models.torch_runtime import TorchRuntime
from docevent.nn.context_selector import SELECTORS
from docevent.pipeline.context.entities import EntityIndex
from docevent.pipeline.context.selection import FEATURE_COUNT, CandidateSet, SelectionBatch
from docevent.pipeline.inputs import EncoderInput
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.training import rewards

TOKEN_COUNTS, CAPACITY = [2, 3, 4], 6


def build_log_probabilities(tags):
    """Give each of `tags` the probability 0.6, and the four other tags 0.1."""
    return np.log(np.where(np.eye(5, dtype=bool)[tags], 0.6, 0.1)).astype(np.float32)


@pytest.mark.parametrize(
    ("scheme", "predicted", "gold", "expected"),
    [
        ("bio", [1, 2, 0, 3, 1], [1, 2, 0, 1, 0], 0.4),  # 1 correct, 3 predicted, 2 gold
        ("bio", [0, 0], [0, 0], 1),
        ("bio", [0, 1], [0, 0], 0),
        ("word", [1, 0, 0, 2], [1, 0, 0, 1], 0.75),
    ],
)
def test_task_score_is_span_f1_or_word_accuracy(scheme, predicted, gold, expected):
    log_probabilities = build_log_probabilities(predicted)
    assert (
        rewards.compute_task_score(TagSet(scheme, ["A", "B"]), log_probabilities, np.array(gold)) == expected
    )


def test_log_likelihood_sums_over_gold_tags():
    actual = rewards.compute_log_likelihood(build_log_probabilities([1, 0]), np.array([1, 2]))
    assert actual == pytest.approx(math.log(0.06))


def test_similarity_reward_is_the_dot_product_of_max_pooled_vectors():
    target, context = np.array([[1.0, -2], [0, 3]]), np.array([[2.0, -1], [4, -5]])
    assert rewards.compute_similarity_reward(target, context, normalize=False) == 1 * 4 + 3 * -1
    assert rewards.compute_similarity_reward(target, context[:0], normalize=False) == 0


def test_discourse_reward_is_the_mean_entity_overlap():
    document = Document("Ada met Bo. Bo met Cy. The town was quiet. Cy met Ada.")
    entities = EntityIndex(
        DocumentTokenizer(tiny.build_tokenizer(), 32).tokenize_document(document), ContextSettings()
    )
    assert rewards.compute_discourse_reward(entities, 0, [1, 2]) == pytest.approx((1 / 3 + 0) / 2)
    assert rewards.compute_discourse_reward(entities, 0, []) == 0


def test_advantages_subtract_the_batch_mean_or_the_target_mean():
    returns = torch.tensor([1.0, 3, 0, 8])
    assert rewards.compute_advantages(returns, sample_count=1).tolist() == [-2, 0, -3, 5]
    assert rewards.compute_advantages(returns, sample_count=2).tolist() == [-1, 1, -4, 4]


def compute_reward(selections):
    return sum([1.0, -2.0, 3.0][index] / step for step, index in enumerate(selections, 1))


def compute_expected_reward(selector, vectors, features):
    """Enumerate every selection order, independently of `SelectionBatch`."""
    settings, stop_action = selector.settings, len(TOKEN_COUNTS)

    def compute_value(selections, lstm_state):
        capacity = CAPACITY - sum(TOKEN_COUNTS[index] for index in selections)
        available = [index for index in range(stop_action) if index not in selections]
        feasible = [index for index in available if TOKEN_COUNTS[index] <= capacity]
        if not feasible:
            return compute_reward(selections)
        previous = torch.eye(stop_action)[selections[-1:]] if selections else torch.zeros(1, stop_action)
        logits, lstm_state = selector(vectors[None], features[None], previous, lstm_state)
        actions = [*feasible, stop_action] if settings.stop else available
        values = [
            compute_value([*selections, action], lstm_state)
            if action in feasible
            else compute_reward(selections)
            for action in actions
        ]
        probabilities = logits[0, actions].softmax(0)
        return sum(probability * value for probability, value in zip(probabilities, values, strict=True))

    return compute_value([], torch.zeros(1, 2, settings.memory))


@pytest.mark.parametrize(
    "overrides", [{}, {"sequential": False}, {"scout": "words", "sigmoid": False, "stop": True}], ids=str
)
def test_sampled_policy_gradient_approximates_the_exact_gradient(overrides):
    torch.manual_seed(0)
    settings, network = SelectorSettings(hidden=8, memory=4, **overrides), torch.nn.Module()
    network.selector = selector = SELECTORS[settings.scout](settings, vector_size=5, tag_count=3)
    network.device = torch.device("cpu")
    vectors, features = 2 * torch.randn(4, 5), torch.rand(3, FEATURE_COUNT)

    def compute_gradient(objective):
        gradients = torch.autograd.grad(objective, list(selector.parameters()), materialize_grads=True)
        return torch.cat([gradient.flatten() for gradient in gradients])

    inputs = [EncoderInput(np.zeros(1), np.zeros(1), range(0), 0) for _ in vectors]
    batch = SelectionBatch(
        [CandidateSet(9, CAPACITY, [0, 1, 2], TOKEN_COUNTS, features.numpy(), inputs)] * 40_000
    )
    contexts, steps = batch.select_contexts(
        vectors.numpy(), settings, TorchRuntime(network), np.random.default_rng(0)
    )
    returns = torch.tensor(list(map(compute_reward, contexts)), dtype=torch.float32)
    log_policy = rewards.replay_steps(selector, batch, vectors, steps)
    loss = rewards.compute_policy_loss(log_policy, steps, rewards.compute_advantages(returns, sample_count=1))

    exact_gradient = compute_gradient(compute_expected_reward(selector, vectors, features))
    assert (compute_gradient(-loss) - exact_gradient).norm() < 0.04 * exact_gradient.norm()
    feasible_orders = {
        order
        for length in range(3)
        for order in permutations(range(3), length)
        if sum(TOKEN_COUNTS[index] for index in order) <= CAPACITY
    }
    assert set(map(tuple, contexts)) <= feasible_orders
