"""The stages for arguments, realis and coreference, which read the shared encoder's word vectors."""

import torch
from torch import Tensor, nn

from docevent.config import Settings
from docevent.nn.base import ExportInputs, NetworkComponent
from docevent.nn.context_selector import CONTEXT_STAGE_BUILDERS, Stages
from docevent.nn.encoders import Encoder
from docevent.nn.grid import build_tensor_layout, pad_words, unpad_words
from docevent.nn.recurrent import BidirectionalRNN
from docevent.pipeline.batching import WordLayout
from docevent.pipeline.events import coreference, windows
from docevent.pipeline.events.labels import EventLabels
from docevent.pipeline.events.triggers import UNKNOWN_TYPE_ID

_DROPOUT = 0.2
_TYPE_DROPOUT = 0.03  # trains the embedding of `UNKNOWN_TYPE_ID`
_PAIR_SIZE = 256
_MASKED_LOGIT = -1e4


def _create_projection(input_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(nn.Dropout(0.1), nn.Linear(input_size, output_size), nn.LayerNorm(output_size))


class _TypeEmbedding(nn.Embedding):
    def forward(self, type_ids: Tensor) -> Tensor:
        if self.training:
            type_ids = type_ids.masked_fill(
                torch.rand_like(type_ids.float()) < _TYPE_DROPOUT, UNKNOWN_TYPE_ID
            )
        return super().forward(type_ids)


class ArgumentHead(NetworkComponent):
    """Tags each word of an event's window, conditioned on the trigger's vector, position and type."""

    has_label_dimensions = True

    allowed_tags: Tensor
    """[type_count + 1, tag_count] 1 for O and for the roles that a type has in the training data."""

    def __init__(self, settings: Settings, encoder_size: int, type_count: int, tag_count: int) -> None:
        super().__init__()
        size = 2 * settings.arguments.hidden
        self.encoder_size = encoder_size
        self.word_projection = _create_projection(encoder_size, size)
        self.trigger_projection = _create_projection(encoder_size, 2 * size)
        self.interaction = nn.Linear(2 * size, size)
        self.feature_embedding = nn.Embedding(windows.FEATURE_ID_COUNT, size)
        self.type_embedding = _TypeEmbedding(type_count + 1, size)
        for embedding in self.feature_embedding, self.type_embedding:
            nn.init.normal_(embedding.weight, std=0.3)
        layers = range(settings.arguments.layers)
        self.layers = nn.ModuleList(BidirectionalRNN(nn.LSTM, size, size // 2) for _ in layers)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in layers)
        self.dropout = nn.Dropout(_DROPOUT)
        self.output = nn.Linear(size, tag_count)
        self.output.bias.data[0] = 5  # most words are O
        self.register_buffer("allowed_tags", torch.zeros(type_count + 1, tag_count))

    def forward(
        self,
        words: Tensor,
        features: Tensor,
        type_ids: Tensor,
        sentence_of: Tensor,
        grid: Tensor,
        places: Tensor,
    ) -> Tensor:
        """Return log-probabilities, [word_count, tag_count]. The layout has one row for each event."""
        layout = WordLayout(sentence_of, grid, places)
        is_trigger = pad_words(features[:, 0] == windows.TRIGGER_FEATURE_ID, layout) & (grid >= 0)
        weights = is_trigger.to(words.dtype)[:, None]
        triggers = (weights @ pad_words(words, layout) / weights.sum(dim=-1, keepdim=True))[:, 0]
        scales, shifts = self.trigger_projection(triggers).chunk(2, dim=-1)
        event_vectors = 0.5 * shifts + self.type_embedding(type_ids)
        states = self.word_projection(words)
        states = self.interaction(torch.cat([states, states * scales[sentence_of]], dim=-1))
        states = pad_words(
            states + event_vectors[sentence_of] + self.feature_embedding(features).sum(dim=1), layout
        )
        for layer, norm in zip(self.layers, self.norms, strict=True):
            states = norm(states + layer(self.dropout(states), layout))
        logits: Tensor = self.output(self.dropout(unpad_words(states, layout))).float()
        return (logits + _MASKED_LOGIT * (1 - self.allowed_tags[type_ids[sentence_of]])).log_softmax(dim=-1)

    def get_export_inputs(self) -> ExportInputs:
        layout = build_tensor_layout([2, 6, 4])
        return {
            "words": (torch.zeros(12, self.encoder_size), (0,)),
            "features": (torch.full((12, 3), windows.TRIGGER_FEATURE_ID), (0,)),
            "type_ids": (torch.zeros(3, dtype=torch.int64), (0,)),
            "sentence_of": (layout.sentence_of, (0,)),
            "grid": (layout.grid, (0, 1)),
            "places": (layout.places, (0,)),
        }


class RealisHead(NetworkComponent):
    has_label_dimensions = True

    def __init__(self, encoder_size: int, label_count: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        self.output = nn.Linear(2 * encoder_size, label_count)

    def forward(self, mentions: Tensor) -> Tensor:
        """Map [mention_count, 2 * encoder_size] to log-probabilities, [mention_count, label_count]."""
        logits: Tensor = self.output(self.dropout(mentions))
        return logits.float().log_softmax(dim=-1)

    def get_export_inputs(self) -> ExportInputs:
        return {"mentions": (torch.zeros(3, self.output.in_features), (0,))}


class CoreferenceHead(NetworkComponent):
    """Scores a mention and a candidate antecedent of the same type."""

    has_label_dimensions = True

    def __init__(self, encoder_size: int, type_count: int) -> None:
        super().__init__()
        self.mention_size = 2 * encoder_size
        self.projection = _create_projection(self.mention_size, _PAIR_SIZE)
        self.interaction = nn.Linear(4 * _PAIR_SIZE, _PAIR_SIZE)
        self.feature_embedding = nn.Embedding(
            coreference.FEATURE_COUNT * coreference.FEATURE_VALUE_COUNT, _PAIR_SIZE
        )
        self.type_embedding = _TypeEmbedding(type_count + 1, _PAIR_SIZE)
        for embedding in self.feature_embedding, self.type_embedding:
            nn.init.normal_(embedding.weight, std=0.3)
        self.scorer = nn.Sequential(nn.ReLU(), nn.Dropout(_DROPOUT), nn.Linear(_PAIR_SIZE, 1))

    def forward(self, anaphors: Tensor, antecedents: Tensor, type_ids: Tensor, features: Tensor) -> Tensor:
        """Return each pair's logit, relative to starting a new cluster. See `MentionPairs`."""
        first, second = self.projection(anaphors), self.projection(antecedents)
        hidden = self.interaction(torch.cat([first, second, first * second, (first - second).abs()], dim=-1))
        offsets = (
            torch.arange(coreference.FEATURE_COUNT, device=features.device) * coreference.FEATURE_VALUE_COUNT
        )
        hidden = (
            hidden + self.feature_embedding(features + offsets).sum(dim=1) + self.type_embedding(type_ids)
        )
        logits: Tensor = self.scorer(hidden)[:, 0]
        return logits.float()

    def get_export_inputs(self) -> ExportInputs:
        return {
            "anaphors": (torch.zeros(3, self.mention_size), (0,)),
            "antecedents": (torch.ones(3, self.mention_size), (0,)),
            "type_ids": (torch.zeros(3, dtype=torch.int64), (0,)),
            "features": (torch.zeros(3, coreference.FEATURE_COUNT, dtype=torch.int64), (0,)),
        }


def build_event_stages(settings: Settings, encoder: Encoder, type_count: int, labels: EventLabels) -> Stages:
    stages: Stages = {}
    if "arguments" in labels.tasks:
        stages["arguments"] = ArgumentHead(
            settings, encoder.hidden_size, type_count, len(labels.role_tag_set)
        )
        if build_stages := CONTEXT_STAGE_BUILDERS.get(settings.arguments.context):
            context_stages = build_stages(windows.derive_context_settings(settings).selector, encoder, 0)
            stages |= {windows.STAGE_PREFIX + name: stage for name, stage in context_stages.items()}
    if "realis" in labels.tasks:
        stages["realis"] = RealisHead(encoder.hidden_size, len(labels.realis))
    if "coreference" in labels.tasks:
        stages["coreference"] = CoreferenceHead(encoder.hidden_size, type_count)
    return stages
