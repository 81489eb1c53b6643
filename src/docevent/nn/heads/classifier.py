"""The head `classifier`: a softmax over each word's tags."""

from torch import Tensor, nn

from docevent.config import Settings
from docevent.nn.base import ParameterGroups
from docevent.nn.heads.base import Head
from docevent.pipeline.batching import WordLayout
from docevent.pipeline.tagging import TagSet


class ClassifierHead(Head):
    def __init__(self, settings: Settings, input_size: int, encoder_size: int, tag_set: TagSet) -> None:
        super().__init__(settings, input_size, encoder_size, tag_set)
        hidden_size = settings.head.hidden
        self.hidden = (
            nn.Sequential(nn.Linear(input_size, hidden_size), nn.ReLU()) if hidden_size else nn.Identity()
        )
        self.output = nn.Linear(hidden_size or input_size, len(tag_set))

    def initialize_bias(self, tag_frequencies: Tensor) -> None:
        self.output.bias.data.copy_(tag_frequencies.log())

    def get_parameter_groups(self) -> ParameterGroups:
        return {"output": list(self.output.parameters())}

    def forward(self, words: Tensor, layout: WordLayout[Tensor]) -> Tensor:
        logits: Tensor = self.output(self.hidden(self.dropout(words)))
        return logits.float().log_softmax(dim=-1)
