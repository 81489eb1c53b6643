"""The head `space` (DENSS): classifies a word by cosine similarity to type embeddings in a shared space."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from docevent.config import Settings
from docevent.nn.heads.base import Head
from docevent.pipeline.batching import WordLayout
from docevent.pipeline.tagging import TagSet

_LOGIT_SCALE = 20.0
_HINGE_KEYS = {"space.margin", "space.boundaries"}


class SemanticSpaceHead(Head):
    shape_keys = (*Head.shape_keys, "space.names", "space.loss", "space.boundaries")
    ranks_types = True

    named: Tensor
    """[tag_count, encoder_size] The encoder's embedding of each tag's type name."""

    def __init__(self, settings: Settings, input_size: int, encoder_size: int, tag_set: TagSet) -> None:
        super().__init__(settings, input_size, encoder_size, tag_set)
        self.settings = space = settings.space
        size = settings.head.hidden or input_size
        has_prefix_classifier = space.loss == "hinge" and space.boundaries == "classifier"
        self.prefix_count = len(tag_set.prefixes) if has_prefix_classifier else 1
        """The number of consecutive tags that share one embedding, and that `identify` distinguishes."""
        self.project = nn.Linear(input_size, size) if settings.head.hidden else nn.Identity()
        self.identify = nn.Linear(input_size, self.prefix_count) if space.loss == "hinge" else None
        self.place = nn.Linear(encoder_size, size, bias=False) if space.names else None
        if space.names:
            self.register_buffer("named", torch.zeros(len(tag_set), encoder_size))
        has_learned_embeddings = space.loss == "softmax" or not space.names
        self.learned = (
            nn.Parameter(0.02 * torch.randn(len(tag_set), size)) if has_learned_embeddings else None
        )

    @classmethod
    def get_setting_keys(cls, settings: Settings) -> set[str]:
        keys = super().get_setting_keys(settings)
        return (
            keys | _HINGE_KEYS if settings.space.loss == "hinge" else keys - _HINGE_KEYS - {"head.prior_bias"}
        )

    def initialize_bias(self, tag_frequencies: Tensor) -> None:
        assert self.identify is not None
        prefix_frequencies = tag_frequencies[1:].view(-1, self.prefix_count).sum(dim=0)
        self.identify.bias.data.copy_((prefix_frequencies / tag_frequencies[0]).log())

    def on_epoch_start(self, update_label_embeddings: Callable[[Tensor], None]) -> None:
        if self.settings.names:
            update_label_embeddings(self.named)

    def compute_tag_embeddings(self) -> Tensor:
        """Return unit vectors, [tag_count, size]."""
        if self.place is None:
            assert self.learned is not None
            return normalize(self.learned)
        if self.learned is None:
            return normalize(self.place(self.named))
        # Name embeddings have a large common component, which would make all cosines similar.
        return normalize(self.place(normalize(self.named - self.named.mean(dim=0))) + self.learned)

    def forward(self, words: Tensor, layout: WordLayout[Tensor]) -> Tensor:
        words = self.dropout(words)
        with torch.autocast(words.device.type, enabled=False):  # half precision can't separate close cosines
            words = words.float()
            projected, embeddings = normalize(self.project(words)), self.compute_tag_embeddings()
            if self.identify is None:
                return (_LOGIT_SCALE * (projected @ embeddings.T)).log_softmax(dim=-1)
            logits = _LOGIT_SCALE * (
                projected @ normalize(embeddings[1:].unflatten(0, (-1, self.prefix_count)).sum(1)).T
            )
            # The nearest type gets the whole trigger probability, so that only identification predicts O.
            identification = pad(self.identify(words), (1, 0)).log_softmax(dim=-1)
            tag_scores = identification[:, None, 1:] + (logits - logits.amax(dim=-1, keepdim=True))[..., None]
            return torch.cat([identification[:, :1], tag_scores.flatten(1)], dim=-1)

    def compute_tag_losses(self, scores: Tensor, tags: Tensor) -> Tensor:
        """As published: the identification cross-entropy, plus for a trigger a hinge on each wrong type."""
        if self.identify is None:
            return super().compute_tag_losses(scores, tags)
        by_prefix = scores[:, 1:].unflatten(1, (-1, self.prefix_count)).transpose(1, 2)
        prefixes = ((tags - 1) % self.prefix_count)[..., None].expand(-1, -1, by_prefix.shape[-1])
        type_scores = by_prefix.gather(1, prefixes)  # [word_count, k, type_count], with the gold prefix
        differences = (type_scores - scores.gather(1, tags)[..., None]) / _LOGIT_SCALE
        margin = self.settings.margin
        hinge = (margin + differences).clamp(min=0).sum(dim=-1) - margin  # the gold type's term is the margin
        return torch.where(tags > 0, hinge - type_scores.amax(dim=-1), -scores[:, :1])
