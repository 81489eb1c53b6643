"""The tables of arguments, realis and coreference, shared by the terminal and the HTML report."""

from collections.abc import Mapping
from typing import NamedTuple

from docevent.scoring.results import ArgumentScores, ClusterMetrics, Counts, Rates, RealisScores, TaskScores

MetricRows = Mapping[str, Counts | Rates]


class MetricTable(NamedTuple):
    title: str
    rows: MetricRows

    @property
    def headline_name(self) -> str:
        """The first row of a summary table has the headline metric."""
        return next(iter(self.rows))


def create_task_tables(scores: TaskScores) -> tuple[MetricTable, MetricTable]:
    """Return a task's summary, and its breakdown by label or its baseline."""
    if isinstance(scores, ArgumentScores):
        rows = {
            "AC+": scores.attached_classification,
            "AC+ across sentences": scores.cross_sentence,
            "AI+": scores.attached_identification,
            "AC": scores.classification,
            "AI": scores.identification,
        }
        return MetricTable("Arguments", rows), MetricTable("Role", scores.roles)
    if isinstance(scores, RealisScores):
        summary = MetricTable("Realis", {"Micro average": scores.classification})
        return summary, MetricTable("Realis label", scores.labels)
    baseline = MetricTable("Same-type baseline", _get_cluster_rows(scores.baseline))
    return MetricTable("Coreference", _get_cluster_rows(scores)), baseline


def _get_cluster_rows(metrics: ClusterMetrics) -> MetricRows:
    return {"MUC": metrics.muc, "B-cubed": metrics.b_cubed, "CEAF-e": metrics.ceaf_e, "Links": metrics.links}
