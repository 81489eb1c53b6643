"""The stages that contexts add to a network: a candidate encoder, and ED3C's selector (section 2.2)."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor, nn

from docevent.config import SelectorSettings
from docevent.nn.base import ExportInputs, NetworkComponent
from docevent.nn.encoders.base import Encoder, get_encoder_export_inputs
from docevent.pipeline.context.selection import FEATURE_COUNT

_POOLED_SIZE = 128


class TokenPoolingEncoder(NetworkComponent):
    """A candidate encoder that max-pools token features, at a thousandth of a transformer's cost.

    The last element of its output is the segment's salience: how often it is selected for any target.
    """

    hidden_size = _POOLED_SIZE + 1

    def __init__(self, token_embeddings: Tensor) -> None:
        """Token features are the whitened principal components of `token_embeddings`."""
        super().__init__()
        centered = (token_embeddings - token_embeddings.mean(dim=0)).detach()
        variances, directions = torch.linalg.eigh(centered.T @ centered / len(centered))
        deviations = (variances[-_POOLED_SIZE:] + 1e-3 * variances.mean()).sqrt()
        components = centered @ directions[:, -_POOLED_SIZE:] / deviations
        self.table = nn.Embedding.from_pretrained(components, freeze=True)
        self.detectors = nn.Linear(components.shape[1], _POOLED_SIZE)
        self.salience = nn.Linear(_POOLED_SIZE, 1)

    def forward(self, ids: Tensor, spans: Tensor, mask: Tensor | None = None) -> Tensor:
        features = self.detectors(self.table(ids)).relu()
        if mask is not None:
            features = features * mask[..., None]
        vectors = nn.functional.layer_norm(features.amax(dim=1, keepdim=True), [_POOLED_SIZE])
        return torch.cat([vectors, self.salience(vectors.detach())], dim=-1)

    def get_export_inputs(self) -> ExportInputs:
        return get_encoder_export_inputs()


class Selector(NetworkComponent):
    """One selection step: sc_j = sigmoid(G([x_j : h_k])), with h_k from an LSTM over earlier selections.

    In this class, x_j is the vector of the (candidate, target) pair from a copy of the encoder.
    """

    def __init__(self, settings: SelectorSettings, vector_size: int, tag_count: int) -> None:
        super().__init__()
        self.settings = settings
        self.vector_size = vector_size
        input_size = self.get_input_size()
        self.lstm = nn.LSTMCell(input_size, settings.memory) if settings.sequential else None
        # G's first layer is split, since its term for h_k is the same for all candidates.
        self.of_candidate = nn.Linear(input_size, settings.hidden)
        self.of_memory = nn.Linear(settings.memory, settings.hidden, bias=False)
        self.score = nn.Linear(settings.hidden, 1)
        self.stop = nn.Linear(vector_size + settings.memory, 1) if settings.stop else None
        if settings.guess:  # used only in training
            self.guess_from_pick = nn.Linear(vector_size, tag_count)
            self.guess_from_target = nn.Linear(vector_size, tag_count)

    @staticmethod
    def build_candidate_encoder(encoder: Encoder) -> Encoder | TokenPoolingEncoder:
        return deepcopy(encoder)

    def get_input_size(self) -> int:
        return self.vector_size

    def represent_candidates(self, target: Tensor, candidates: Tensor, features: Tensor) -> Tensor:
        """Return x_j, [target_count, candidate_count, input_size]."""
        return candidates

    def forward(
        self, vectors: Tensor, features: Tensor, last: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return logits, [target_count, candidate_count + 1] with the stop action last, and the new state.

        `vectors` is [target_count, 1 + candidate_count, vector_size] with the target first, `last` is
        `SelectionStep.previous_selection`, and `memory` is [target_count, 2, size]: the LSTM's h and c.
        """
        target = vectors[:, :1]
        candidates = self.represent_candidates(target, vectors[:, 1:], features)
        if self.lstm is None:
            memory = torch.zeros_like(memory)  # an ONNX graph can't return one of its inputs
        else:
            selected = (last[:, None] @ candidates)[:, 0]
            updated = torch.stack(self.lstm(selected, (memory[:, 0], memory[:, 1])), dim=1)
            memory = torch.where(last.sum(dim=1)[:, None, None] > 0, updated, memory)
        logits = self.score((self.of_candidate(candidates) + self.of_memory(memory[:, :1])).relu())[..., 0]
        if self.stop is None:
            stop_logits = torch.zeros_like(logits[:, :1])
        else:
            stop_logits = self.stop(torch.cat([target[:, 0].detach(), memory[:, 0]], dim=-1))
        logits = torch.cat([logits, stop_logits], dim=1).float()
        return logits.sigmoid() if self.settings.sigmoid else logits, memory

    def predict_tags(self, vectors: Tensor) -> Tensor:
        """Return, for each action, the log-probabilities of the first tag of a trigger in the target."""
        candidate_logits = nn.functional.pad(self.guess_from_pick(vectors[:, 1:]), [0, 0, 0, 1])
        logits: Tensor = candidate_logits + self.guess_from_target(vectors[:, :1])
        return logits.float().log_softmax(dim=-1)

    def get_export_inputs(self) -> ExportInputs:
        return {
            "vectors": (torch.zeros(3, 6, self.vector_size), (0, 1)),
            "features": (torch.zeros(3, 5, FEATURE_COUNT), (0, 1)),
            "last": (torch.zeros(3, 5), (0, 1)),
            "memory": (torch.zeros(3, 2, self.settings.memory), (0,)),
        }


class InteractionSelector(Selector):
    """x_j concatenates the candidate's vector, the target's vector, their product and the pair's features."""

    def __init__(self, settings: SelectorSettings, vector_size: int, tag_count: int) -> None:
        super().__init__(settings, vector_size, tag_count)
        # With the default initialization, the hundreds of vector columns would dominate the features.
        nn.init.normal_(self.of_candidate.weight[:, -FEATURE_COUNT:], std=0.3)

    @staticmethod
    def build_candidate_encoder(encoder: Encoder) -> TokenPoolingEncoder:
        return TokenPoolingEncoder(encoder.get_token_embeddings().weight)

    def get_input_size(self) -> int:
        return 3 * (self.vector_size - 1) + FEATURE_COUNT

    def represent_candidates(self, target: Tensor, candidates: Tensor, features: Tensor) -> Tensor:
        target, candidates = target[..., :-1], candidates[..., :-1]  # without the salience
        return torch.cat([candidates, target.expand_as(candidates), target * candidates, features], dim=-1)


SELECTORS: dict[str, type[Selector]] = {"pair": Selector, "words": InteractionSelector}
Stages = dict[str, NetworkComponent]


def _build_similarity_stages(settings: SelectorSettings, encoder: Encoder, tag_count: int) -> Stages:
    return {"scout": deepcopy(encoder).requires_grad_(False)}


def _build_selector_stages(settings: SelectorSettings, encoder: Encoder, tag_count: int) -> Stages:
    selector_class = SELECTORS[settings.scout]
    candidate_encoder = selector_class.build_candidate_encoder(encoder)
    selector = selector_class(settings, candidate_encoder.hidden_size, tag_count)
    return {"scout": candidate_encoder, "selector": selector}


CONTEXT_STAGE_BUILDERS: dict[str, Callable[[SelectorSettings, Encoder, int], Stages]] = {
    "similar": _build_similarity_stages,
    "learned": _build_selector_stages,
}
"""For the values of `context.kind` that have weights."""
