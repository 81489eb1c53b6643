"""The head `tag-aware` (HBTNGMA): a second tagging LSTM attends over the tag vectors of the first."""

import torch
from torch import Tensor, nn

from docevent.config import Settings
from docevent.errors import SettingError
from docevent.nn.attention import BilinearAttention
from docevent.nn.base import ParameterGroups
from docevent.nn.grid import compute_masked_softmax, pad_words, unpad_words
from docevent.nn.heads.base import Head
from docevent.nn.recurrent import run_recurrent
from docevent.pipeline.batching import WordLayout
from docevent.pipeline.tagging import TagSet


class TagAwareHead(Head):
    def __init__(self, settings: Settings, input_size: int, encoder_size: int, tag_set: TagSet) -> None:
        super().__init__(settings, input_size, encoder_size, tag_set)
        size = settings.head.hidden
        self.first = nn.LSTM(input_size, size, batch_first=True)
        self.second = nn.LSTM(input_size + size, size, batch_first=True)
        self.first_tags, self.second_tags = nn.Linear(size, size), nn.Linear(size, size)
        self.relatedness = BilinearAttention(size, use_tanh=True)
        self.output = nn.Linear(size, len(tag_set))
        self.feedback = nn.Parameter(torch.zeros(2, 4 * size, size)) if settings.head.feedback else None

    @classmethod
    def get_setting_keys(cls, settings: Settings) -> set[str]:
        return super().get_setting_keys(settings) | {"head.feedback"}

    @classmethod
    def validate_settings(cls, settings: Settings) -> None:
        if not settings.head.hidden:
            raise SettingError("head.kind=tag-aware requires the size of its LSTMs. Set head.hidden=128.")

    def initialize_bias(self, tag_frequencies: Tensor) -> None:
        self.output.bias.data.copy_(tag_frequencies.log())

    def get_parameter_groups(self) -> ParameterGroups:
        return {"output": list(self.output.parameters())}

    def forward(self, words: Tensor, layout: WordLayout[Tensor]) -> Tensor:
        padded = pad_words(self.dropout(words), layout)
        # A tag vector is linear in the LSTM's state, so its feedback adds to the recurrent weight.
        first_feedback = second_feedback = None
        if self.feedback is not None:
            first_feedback = self.feedback[0] @ self.first_tags.weight
            second_feedback = self.feedback[1] @ self.second_tags.weight
        first_tags = self.first_tags(run_recurrent(self.first, padded, first_feedback))
        attended = compute_masked_softmax(self.relatedness(first_tags), layout) @ first_tags
        second_tags = self.second_tags(
            run_recurrent(self.second, torch.cat([padded, attended], dim=-1), second_feedback)
        )
        logits: Tensor = self.output(unpad_words((first_tags + second_tags) / 2, layout))
        return logits.float().log_softmax(dim=-1)
