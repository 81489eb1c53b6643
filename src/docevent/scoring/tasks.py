"""Accumulates the scores of arguments, realis and coreference for one or two systems."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from docevent.document import Document
from docevent.event import Task
from docevent.scoring.alignment import align_events
from docevent.scoring.arguments import ArgumentAccumulator
from docevent.scoring.coreference import CoreferenceAccumulator
from docevent.scoring.matching import Match
from docevent.scoring.pairing import Prediction
from docevent.scoring.realis import RealisAccumulator
from docevent.scoring.resampling import CountsHistogram, compute_f1_interval
from docevent.scoring.results import Counts

_Accumulator = ArgumentAccumulator | RealisAccumulator | CoreferenceAccumulator


class TaskScorer:
    """`histograms` has the headline counts of the gold documents that count for each task."""

    def __init__(self, system_count: int, match: Match) -> None:
        self._match = match
        self._accumulators: dict[Task, list[_Accumulator]] = {
            "arguments": [ArgumentAccumulator(match) for _ in range(system_count)],
            "realis": [RealisAccumulator() for _ in range(system_count)],
            "coreference": [CoreferenceAccumulator() for _ in range(system_count)],
        }
        self.histograms: dict[Task, CountsHistogram] = {task: Counter() for task in self._accumulators}
        self._gold_tasks: set[Task] = set()
        self._predicted_tasks: list[set[Task]] = [set() for _ in range(system_count)]

    def add_document(self, gold: Document, predictions: Sequence[Prediction]) -> None:
        gold_tasks = gold.annotated_tasks
        self._gold_tasks |= gold_tasks
        for predicted_tasks, prediction in zip(self._predicted_tasks, predictions, strict=True):
            predicted_tasks |= prediction.tasks
        # A document without events counts for every task, because any prediction in it is a false positive.
        is_negative = not gold.events and "triggers" in gold_tasks
        tasks = [task for task in self._accumulators if is_negative or task in gold_tasks]
        if not tasks:
            return
        alignments = [align_events(gold, prediction.events, self._match) for prediction in predictions]
        for task in tasks:
            system_counts = tuple(
                accumulator.add_document(gold, alignment) if alignment else Counts()
                for accumulator, alignment in zip(self._accumulators[task], alignments, strict=True)
            )
            self.histograms[task][system_counts] += 1

    def compute_scores(self, system_index: int, resamples: int, seed: int) -> dict[str, Any]:
        """Return the scores of each task that both the gold and the system annotate."""
        return {
            task: self._accumulators[task][system_index].compute_scores(
                histogram.total(), compute_f1_interval(histogram, system_index, resamples, seed)
            )
            for task, histogram in self.histograms.items()
            if task in self._gold_tasks and task in self._predicted_tasks[system_index]
        }
