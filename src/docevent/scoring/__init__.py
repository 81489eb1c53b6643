"""Metrics and significance tests for predicted events against gold annotations."""

from docevent.scoring.matching import Match, Outcome
from docevent.scoring.results import (
    ArgumentScores,
    Average,
    ClusterMetrics,
    Comparison,
    Confusion,
    CoreferenceScores,
    Counts,
    Difference,
    Rates,
    RealisScores,
    Scores,
)
from docevent.scoring.scorer import compare, score

__all__ = [
    "ArgumentScores",
    "Average",
    "ClusterMetrics",
    "Comparison",
    "Confusion",
    "CoreferenceScores",
    "Counts",
    "Difference",
    "Match",
    "Outcome",
    "Rates",
    "RealisScores",
    "Scores",
    "compare",
    "score",
]
