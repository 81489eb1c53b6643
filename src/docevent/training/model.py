"""An in-memory model, as training builds and updates it."""

from dataclasses import dataclass

from docevent.config import Settings
from docevent.models.torch_runtime import TorchRuntime
from docevent.nn import Network
from docevent.pipeline.classifiers import NeuralClassifier
from docevent.pipeline.detector import Detector
from docevent.pipeline.events.labels import EventLabels
from docevent.pipeline.events.output import OutputComponent, OutputOptions, select_tasks
from docevent.pipeline.runtime import Runtime
from docevent.pipeline.scheduler import Scheduler
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.pipeline.triggers import TriggerComponent


@dataclass(frozen=True)
class TrainableModel:
    settings: Settings
    tag_set: TagSet
    tokenizer: DocumentTokenizer
    network: Network
    event_labels: EventLabels
    languages: list[str] | None = None

    def create_runtime(self) -> Runtime:
        return TorchRuntime(self.network)

    def create_detector(self, runtime: Runtime | None = None, tasks: str | None = None) -> Detector:
        runtime = runtime or self.create_runtime()
        classifier = NeuralClassifier(self.tag_set, runtime, self.network.capabilities)
        triggers = TriggerComponent(classifier, self.settings.decoder.threshold)
        labels = self.event_labels if tasks is None else select_tasks(self.event_labels, tasks)
        scheduler = Scheduler(self.settings, self.tokenizer, runtime)
        return Detector(scheduler, triggers, labels, OutputComponent(None, OutputOptions()))
