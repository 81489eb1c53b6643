"""ED3C's selection loop (section 2.2): selects one segment per step, for a batch of targets.

Training samples actions and detection takes the argmax. Training then replays the steps with gradients.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from docevent.config import SelectorSettings
from docevent.pipeline.arrays import BoolArray, FloatArray, IntArray
from docevent.pipeline.inputs import EncoderInput
from docevent.pipeline.runtime import Runtime

FEATURE_COUNT = 7


@dataclass(frozen=True, slots=True, eq=False)
class CandidateSet:
    """One target segment and the segments that may become its context."""

    target: int
    capacity: int
    """The number of context tokens that fit in the target's input."""
    candidates: list[int]
    token_counts: list[int]
    features: FloatArray
    """[candidate_count, FEATURE_COUNT]"""
    inputs: list[EncoderInput]
    """The candidate encoder's input for the target, then for each candidate."""


@dataclass(frozen=True, slots=True)
class SelectionStep:
    """One action for each target. The action after the last candidate is the stop action."""

    previous_selection: FloatArray
    """[target_count, candidate_count] One-hot."""
    action_mask: BoolArray
    """[target_count, candidate_count + 1] A finished target has only the stop action."""
    actions: IntArray


class SelectionBatch:
    """Candidate sets padded to one candidate count."""

    def __init__(self, candidate_sets: Sequence[CandidateSet]) -> None:
        self.candidate_sets = candidate_sets
        counts = np.array([len(candidate_set.candidates) for candidate_set in candidate_sets])
        self.mask = np.arange(counts.max()) < counts[:, None]
        self.token_counts = np.zeros(self.mask.shape, dtype=np.int64)
        self.token_counts[self.mask] = np.concatenate([entry.token_counts for entry in candidate_sets])
        self.features = np.zeros((*self.mask.shape, FEATURE_COUNT), dtype=np.float32)
        self.features[self.mask] = np.concatenate([entry.features for entry in candidate_sets])
        indices: dict[EncoderInput, int] = {}
        self.input_indices = np.zeros((len(candidate_sets), 1 + counts.max()), dtype=np.int64)
        """For each target and each of its candidates, the index in `inputs`."""
        for row, entry in zip(self.input_indices, candidate_sets, strict=True):
            row[: len(entry.inputs)] = [indices.setdefault(key, len(indices)) for key in entry.inputs]
        self.inputs = list(indices)

    def select_contexts(
        self,
        vectors: FloatArray,
        settings: SelectorSettings,
        runtime: Runtime,
        rng: np.random.Generator | None = None,
    ) -> tuple[list[list[int]], list[SelectionStep]]:
        """Return each target's selected segments, and the steps taken.

        `vectors` has one row for each of `inputs`. With `rng`, actions are sampled.
        """
        target_count, candidate_count = self.mask.shape
        stage_inputs = {"vectors": vectors[self.input_indices], "features": self.features}
        lstm_state = np.zeros((target_count, 2, settings.memory), dtype=np.float32)
        previous = np.zeros(self.mask.shape, dtype=np.float32)
        is_available = self.mask.copy()
        capacities = np.array([candidate_set.capacity for candidate_set in self.candidate_sets])
        contexts: list[list[int]] = [[] for _ in self.candidate_sets]
        steps: list[SelectionStep] = []
        while len(steps) < (settings.picks or candidate_count):
            is_feasible = is_available & (self.token_counts <= capacities[:, None])
            is_active = is_feasible.any(axis=1, keepdims=True)
            if not is_active.any():
                break
            action_mask = np.hstack(
                [is_feasible, np.ones_like(is_active)]
                if settings.stop
                else [is_available & is_active, ~is_active]
            )
            logits, lstm_state = runtime.run_stage(
                "selector", **stage_inputs, last=previous, memory=lstm_state
            )
            noise = 0 if rng is None else rng.gumbel(size=logits.shape)  # Gumbel-max sampling
            actions = np.where(action_mask, logits + noise, -np.inf).argmax(axis=1)
            steps.append(SelectionStep(previous, action_mask, actions))
            # A segment that exceeds the capacity is not added, and acts as the stop action.
            is_selected = (np.arange(candidate_count) == actions[:, None]) & is_feasible
            has_selection = is_selected.any(axis=1)
            for row in np.flatnonzero(has_selection).tolist():
                contexts[row].append(self.candidate_sets[row].candidates[actions[row]])
            is_available &= ~is_selected & has_selection[:, None]
            capacities = capacities - (self.token_counts * is_selected).sum(axis=1)
            previous = is_selected.astype(np.float32)
        return contexts, steps
