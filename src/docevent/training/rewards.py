"""ED3C's rewards (section 2.3), and the REINFORCE estimator."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from docevent.nn.context_selector import Selector
from docevent.pipeline.arrays import FloatArray, IntArray, normalize_rows
from docevent.pipeline.context.entities import EntityIndex
from docevent.pipeline.context.selection import SelectionBatch, SelectionStep
from docevent.pipeline.tagging import TagSet


def compute_task_score(tag_set: TagSet, log_probabilities: FloatArray, gold_tags: IntArray) -> float:
    """Return a sentence's span F1, which is 1 if both sides are empty, or its accuracy under `word`."""
    predicted_tags = tag_set.decode_tags(log_probabilities, np.array([0, len(gold_tags)]))
    if tag_set.scheme == "word":
        return float((predicted_tags == gold_tags).mean())
    predicted, gold = set(tag_set.extract_spans(predicted_tags)), set(tag_set.extract_spans(gold_tags))
    return 2 * len(predicted & gold) / (len(predicted) + len(gold)) if predicted or gold else 1.0


def compute_log_likelihood(log_probabilities: FloatArray, gold_tags: IntArray) -> float:
    """A task reward that distinguishes contexts much earlier in training than F1 does."""
    return float(log_probabilities[np.arange(len(gold_tags)), gold_tags].sum())


def compute_similarity_reward(target_words: FloatArray, context_words: FloatArray, normalize: bool) -> float:
    """Return the dot product, or the cosine, of the max-pooled word vectors of the target and its context."""
    if not len(context_words):
        return 0.0
    pooled = np.stack([target_words.max(axis=0), context_words.max(axis=0)])
    target, context = normalize_rows(pooled) if normalize else pooled
    return float(target @ context)


def compute_discourse_reward(entities: EntityIndex, target: int, context: Sequence[int]) -> float:
    return float(entities.compute_overlap(target, context).mean()) if context else 0.0


def compute_advantages(rewards: Tensor, sample_count: int) -> Tensor:
    """Subtract the baseline: the batch mean, or each target's mean if `sample_count` is above 1."""
    groups = rewards.view(1, -1) if sample_count == 1 else rewards.view(-1, sample_count)
    return (groups - groups.mean(dim=1, keepdim=True)).flatten()


def replay_steps(
    selector: Selector, batch: SelectionBatch, vectors: Tensor, steps: Sequence[SelectionStep]
) -> Tensor:
    """Return action log-probabilities with gradients, [step_count, target_count, candidate_count + 1]."""

    def to_tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(vectors.device)

    vectors, features = vectors[to_tensor(batch.input_indices)], to_tensor(batch.features)
    lstm_state = features.new_zeros(len(vectors), 2, selector.settings.memory)
    log_probabilities = []
    for step in steps:
        logits, lstm_state = selector(vectors, features, to_tensor(step.previous_selection), lstm_state)
        log_probabilities.append(logits.masked_fill(~to_tensor(step.action_mask), -1e9).log_softmax(dim=-1))
    return torch.stack(log_probabilities)


def compute_policy_loss(
    log_probabilities: Tensor, steps: Sequence[SelectionStep], advantages: Tensor
) -> Tensor:
    """Return the mean of -(R - b) log P(C). An action over the budget counts too, since it ends C."""
    actions = torch.from_numpy(np.stack([step.actions for step in steps])).to(log_probabilities.device)
    return -(advantages * log_probabilities.gather(-1, actions[..., None]).sum(dim=(0, 2))).mean()


def compute_salience_loss(
    batch: SelectionBatch, vectors: Tensor, first_step: SelectionStep, first_log_policy: Tensor
) -> Tensor:
    """Train a segment's salience to predict the first selection without the target."""
    candidate_mask = torch.from_numpy(first_step.action_mask[:, :-1]).to(vectors.device)
    salience = vectors[torch.from_numpy(batch.input_indices[:, 1:]).to(vectors.device), -1]
    targets = first_log_policy[:, :-1].detach().exp()
    return torch.nn.functional.cross_entropy(salience.masked_fill(~candidate_mask, -1e9), targets)
