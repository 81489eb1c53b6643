"""The sentence filter's network, which scores tokens as triggers at a fraction of a layer's cost."""

import torch
from torch import Tensor, nn

from docevent.pipeline.sentence_filter import CONVOLUTION_RADIUS

_HIDDEN_SIZE = 64


class SentenceFilterNetwork(nn.Module):
    """Trains on the encoder's `token_embeddings`, so that it generalizes to similar words."""

    def __init__(self, token_embeddings: Tensor) -> None:
        super().__init__()
        self._vocabulary_size = len(token_embeddings)
        centered = token_embeddings.detach() - token_embeddings.detach().mean(dim=0)
        self.table: nn.Module = nn.Sequential(
            nn.Embedding.from_pretrained(nn.functional.layer_norm(centered, centered.shape[1:])),
            nn.Linear(token_embeddings.shape[1], _HIDDEN_SIZE),
            nn.ReLU(),
        )
        self.dropout = nn.Dropout(0.1)
        self.window = nn.Conv1d(
            _HIDDEN_SIZE, _HIDDEN_SIZE, 2 * CONVOLUTION_RADIUS + 1, padding=CONVOLUTION_RADIUS
        )
        self.whole = nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE)
        self.output = nn.Linear(_HIDDEN_SIZE, 1)

    def forward(self, ids: Tensor, sentence_of: Tensor, grid: Tensor) -> tuple[Tensor, Tensor]:
        """Return each token's logit and each segment's maximum. `pack_segments` builds the inputs."""
        features = self.dropout(self.table(ids))
        segment_features = self.whole(features[grid].amax(dim=1))[sentence_of]
        logits = self.output((features + self.window(features.T[None])[0].T + segment_features).relu())[:, 0]
        return logits, logits[grid].amax(dim=1)

    @torch.no_grad()
    def precompute_table(self) -> None:
        """Replace the embeddings and their projection with one lookup table, for export."""
        self.table = nn.Embedding.from_pretrained(self.table(torch.arange(self._vocabulary_size)))
        self.eval()
