"""The objective of a learned context (ED3C, section 2.3): alternating predictor and selector updates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from docevent.pipeline.context.candidates import CANDIDATE_ENCODINGS
from docevent.pipeline.context.learned import LearnedContext, compute_uncertainty
from docevent.pipeline.context.selection import SelectionBatch, SelectionStep
from docevent.pipeline.inputs import EncoderInput
from docevent.training import rewards
from docevent.training.cost import log_pairwise_cost
from docevent.training.dataset import Example
from docevent.training.model import TrainableModel
from docevent.training.objective import ForwardResult, Objective, average_losses

# Negative examples per positive example in the second pass, so that having context doesn't predict an event.
_NEGATIVE_RATIO = 1 / 3


@dataclass
class Rollouts:
    """Sampled contexts, with one row for each sample of each target."""

    examples: list[Example]
    inputs: list[EncoderInput]
    selection: SelectionBatch
    candidate_vectors: Tensor
    steps: list[SelectionStep]
    result: ForwardResult


class ReinforceObjective(Objective):
    phase_count = 2

    def __init__(self, model: TrainableModel, examples: Sequence[Example]) -> None:
        super().__init__(model, examples)
        self._is_pairwise = CANDIDATE_ENCODINGS[self.settings.selector.scout].is_pairwise
        self._rollouts: Rollouts | None = None
        self._second_pass_probability = self._compute_second_pass_probability()

    def on_training_start(self, epoch_count: int) -> None:
        if self._is_pairwise:
            log_pairwise_cost(self.model, self.examples, epoch_count)

    def forward(self, batch: list[Example], phase: int) -> Tensor | None:
        return self._compute_selector_loss() if phase else self._compute_predictor_loss(batch)

    def _compute_predictor_loss(self, batch: list[Example]) -> Tensor:
        rng = np.random.default_rng(torch.initial_seed())
        if self.settings.selector.reread is None:
            self._rollouts = rollouts = self._sample_rollouts(batch, rng)
            remaining = [example for example in batch if not rollouts or example not in rollouts.examples]
            results = [self._run_without_context(remaining)] if remaining else []
        else:
            results = [self._run_without_context(batch)]
            self._rollouts = rollouts = self._sample_rollouts(
                self._select_second_pass(batch, results[0], rng), rng
            )
        return average_losses(
            [*results, rollouts.result] if rollouts else results, self.compute_event_loss(batch, {})
        )

    def _run_without_context(self, batch: list[Example]) -> ForwardResult:
        return self.run_forward(batch, [example.build_inputs_without_context() for example in batch])

    def _compute_second_pass_probability(self) -> float:
        """Return the ratio of positive examples that `selector.practice` allows in the second pass."""
        selector, budget = self.settings.selector, self.model.tokenizer.token_budget
        lengths = np.array([example.token_count for example in self.examples])
        positive_lengths = lengths[[example.gold_tags.any() for example in self.examples]]
        lengths_with_context = np.minimum(
            budget, positive_lengths + (selector.picks or budget) * lengths.mean()
        )
        token_count = selector.samples * (1 + _NEGATIVE_RATIO) * max(1, lengths_with_context.sum())
        return float(selector.practice * lengths.sum() / token_count)

    def _select_second_pass(
        self, batch: list[Example], first_pass: ForwardResult, rng: np.random.Generator
    ) -> list[Example]:
        positives = [
            example
            for example in batch
            if example.gold_tags.any() and rng.random() < self._second_pass_probability
        ]
        word_counts = [len(example.gold_tags) for example in batch]
        uncertainty = compute_uncertainty(first_pass.scores.detach().cpu().numpy(), word_counts)
        negatives = [batch[index] for index in np.argsort(-uncertainty) if not batch[index].gold_tags.any()]
        return positives + negatives[: int(len(positives) * _NEGATIVE_RATIO + rng.random())]

    def _sample_rollouts(self, batch: list[Example], rng: np.random.Generator) -> Rollouts | None:
        settings = self.settings.selector
        examples, candidate_sets = [], []
        for example in batch:
            if candidate_set := cast(LearnedContext, example.context).build_candidate_set(
                example.targets[0][0]
            ):
                examples += [example] * settings.samples
                candidate_sets += [candidate_set] * settings.samples
        if not examples:
            return None
        selection = SelectionBatch(candidate_sets)
        max_tokens = min(2048 if self.network.device.type == "cpu" else 32_768, 4 * self._max_tokens)
        # A pairwise candidate encoder can have thousands of inputs, too many to keep their activations.
        needs_checkpointing = sum(len(entry.token_ids) for entry in selection.inputs) > max_tokens
        outputs = self.network.encode_inputs(
            selection.inputs, max_tokens, "scout", use_checkpointing=self._is_pairwise and needs_checkpointing
        )
        vectors = torch.cat(outputs).float()
        contexts, steps = selection.select_contexts(
            vectors.detach().cpu().numpy(),
            settings,
            self.model.create_runtime(),
            rng if settings.sampling else None,
        )
        inputs = [
            example.context.build_input(
                example.targets[0], context, pool_context=self.settings.reward.similarity > 0
            )
            for example, context in zip(examples, contexts, strict=True)
        ]
        result = self.run_forward(examples, [[encoder_input] for encoder_input in inputs])
        return Rollouts(examples, inputs, selection, vectors, steps, result)

    def _compute_selector_loss(self) -> Tensor | None:
        rollouts, self._rollouts = self._rollouts, None
        if rollouts is None:
            return None
        settings, selection, vectors = self.settings.selector, rollouts.selection, rollouts.candidate_vectors
        log_policy = rewards.replay_steps(self.network.selector, selection, vectors, rollouts.steps)
        returns = torch.tensor(self._compute_rewards(rollouts)).to(log_policy)
        advantages = rewards.compute_advantages(returns, settings.samples)
        entropy = -(log_policy.exp() * log_policy).sum(dim=(0, 2)).mean()
        loss = (
            rewards.compute_policy_loss(log_policy, rollouts.steps, advantages) - settings.entropy * entropy
        )
        if settings.guess:
            rows = vectors[torch.from_numpy(selection.input_indices).to(vectors.device)]
            loss = loss + settings.guess * self._compute_auxiliary_loss(
                rollouts.examples, rows, log_policy[0]
            )
        if settings.shortlist:
            loss = loss + rewards.compute_salience_loss(selection, vectors, rollouts.steps[0], log_policy[0])
        return loss

    def _compute_auxiliary_loss(
        self, examples: list[Example], vectors: Tensor, first_log_policy: Tensor
    ) -> Tensor:
        """Return the loss of predicting the target's types from the first selection.

        It trains the selector before the predictor has learned to use context. It is marginalized over all
        actions, so its gradient has no sampling variance.
        """
        tag_log_probabilities = self.network.selector.predict_tags(vectors)
        tag_mask = torch.zeros(len(examples), tag_log_probabilities.shape[-1])
        for row, example in zip(tag_mask, examples, strict=True):
            spans = self.model.tag_set.extract_spans(example.gold_tags)
            row[[int(example.gold_tags[start]) for start, _, _ in spans]] = 1
        log_likelihoods = (tag_log_probabilities * tag_mask.to(tag_log_probabilities)[:, None]).sum(dim=-1)
        return -(first_log_policy + log_likelihoods).logsumexp(dim=-1).mean()

    @torch.no_grad()
    def _compute_rewards(self, rollouts: Rollouts) -> list[float]:
        settings, result = self.settings.reward, rollouts.result
        if settings.fresh:
            was_training = self.network.training
            self.network.eval()
            try:
                result = self.run_forward(
                    rollouts.examples, [[encoder_input] for encoder_input in rollouts.inputs]
                )
            finally:
                self.network.train(was_training)
        all_scores = result.scores.detach().cpu().split([entry.word_count for entry in rollouts.inputs])
        totals = []
        for example, encoder_input, scores, vectors in zip(
            rollouts.examples, rollouts.inputs, all_scores, result.vectors, strict=True
        ):
            instance = slice(None) if example.candidate_word is None else [example.candidate_word]
            log_probabilities, gold_tags = scores.numpy()[instance], example.gold_tags[instance]
            if settings.measure == "score":
                task_reward = rewards.compute_task_score(self.model.tag_set, log_probabilities, gold_tags)
            else:
                task_reward = rewards.compute_log_likelihood(log_probabilities, gold_tags)
            words = np.split(vectors.detach().float().cpu().numpy()[1:], [encoder_input.word_count])
            similarity = rewards.compute_similarity_reward(words[0], words[1], settings.normalize)
            target, context = encoder_input.target[0], encoder_input.context
            discourse = rewards.compute_discourse_reward(example.context.entities, target, context)
            totals.append(
                settings.task * task_reward
                + settings.similarity * similarity
                + settings.discourse * discourse
                - settings.cost * len(context)
            )
        return totals
