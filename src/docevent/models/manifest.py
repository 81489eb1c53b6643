"""The schema of a model's `docevent.json`, and the names of its other files."""

from typing import Any, Literal

from pydantic import Field

from docevent.config import FrozenModel, Settings
from docevent.event import Task
from docevent.models.migration import FORMAT_VERSION
from docevent.pipeline.events.labels import EventLabels
from docevent.pipeline.events.output import OutputOptions, select_tasks
from docevent.pipeline.runtime import Capabilities
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.type_examples import TypeExamples

MANIFEST_FILE = "docevent.json"
TRAINING_RECORD_FILE = "training.json"
SUMMARY_FILE = "summary.json"
CARD_FILE = "README.md"
TOKENIZER_FILE = "tokenizer.json"
FILTER_GRAPH_FILE = "screen.onnx"
FILTER_WEIGHTS_FILE = "screen.safetensors"
MATCHER_FILE = "matcher.safetensors"

Precision = Literal["int8", "fp32"]
RuntimeName = Literal["int8", "fp32", "torch"]


class SentenceFilterRecord(FrozenModel):
    """A sentence filter's threshold, and its measurements on the held-out sentences that set it."""

    least: float
    """The minimum logit of a sentence that is encoded."""
    reference_length: int = Field(default=1, ge=1)
    """The token count under which the minimum logit falls with the logarithm of a sentence's length."""
    weights: list[str]
    events: int
    """The number of events that the unfiltered model detected."""
    missed: int
    """The number of those events that the filter drops."""
    read: float
    """The ratio of tokens that the filter keeps."""


class Manifest(FrozenModel):
    format_version: int = FORMAT_VERSION
    types: list[str] = Field(min_length=1)
    """The event types that the network was trained on."""
    examples: dict[str, TypeExamples] | None = Field(default=None, min_length=1)
    """Few-shot types, which replace `types`."""
    only: list[str] | None = None
    event_labels: EventLabels = EventLabels()
    """The tasks, roles and realis labels that the network was trained on."""
    selected_tasks: tuple[Task, ...] | None = None
    output: OutputOptions = OutputOptions()
    screen: SentenceFilterRecord | None = None
    languages: list[str] | None = Field(default=None, min_length=1)
    """The language codes of the training data. Text in other languages is skipped, unless this is None."""
    settings: Settings
    capabilities: Capabilities
    runtime: RuntimeName
    """The fastest runtime that preserved the model's accuracy."""
    architecture: dict[str, Any]
    """See `Encoder.architecture`."""
    graphs: dict[Precision, dict[str, list[str]]]
    """The weight names of each exported stage, by precision."""
    files: dict[str, str]
    """The SHA-256 of each model file."""
    borrowed: dict[str, str] = Field(default_factory=dict)
    """For a bundled model: each file that is stored with another bundled model, and that model's name."""

    @property
    def is_few_shot(self) -> bool:
        """Whether the model serves types defined by examples, so that training reuses only its encoder."""
        return bool(self.examples) or MATCHER_FILE in self.files

    @property
    def tag_set(self) -> TagSet:
        """The tags of the word classifier."""
        return (
            TagSet("bio", list(self.examples))
            if self.examples
            else TagSet(self.settings.head.scheme, self.types)
        )

    @property
    def active_labels(self) -> EventLabels:
        """`event_labels` with the tasks that the model performs. Typed heads can't serve few-shot types."""
        labels = self.event_labels
        if self.examples:
            tasks = tuple(dict.fromkeys(("triggers", *labels.tasks)))
            labels = labels.model_copy(update={"tasks": tasks}) if labels.ignores_types else EventLabels()
        return labels if self.selected_tasks is None else select_tasks(labels, self.selected_tasks)

    @property
    def tasks(self) -> list[Task]:
        return list(self.active_labels.tasks)

    @property
    def output_types(self) -> list[str]:
        return self.only or list(self.tag_set.labels)

    def to_bytes(self) -> bytes:
        return (self.model_dump_json(indent=1) + "\n").encode()


def get_weights_filename(precision: Precision) -> str:
    return f"weights.{precision}.safetensors"


def get_graph_filename(stage: str, precision: Precision) -> str:
    return f"{stage}.{precision}.onnx"
