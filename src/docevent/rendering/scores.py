"""The evaluation report page."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from docevent.rendering.page import render_page


def render_score_report(
    scores: Mapping[str, Any], errors: Iterable[Mapping[str, Any]], *, candidates: bool = False
) -> Iterator[str]:
    """Yield the page in chunks. `scores` is `Scores.to_dict()`, plus `has_trigger_scores` and `tasks`.

    Each task has `name`, `documents`, `interval` and `tables`, and each table a `title` and (name, metrics)
    `rows`. Each error has `task`, `kind`, `document` (its id or source), `start`, the labels `gold` and
    `predicted`, and `excerpts`. An excerpt has `text`, `offset` (its start in the document) and `spans`, each
    with `start` and `end` (document offsets), `side` and `label`.
    """
    # A list preserves the order of the types. A JavaScript object would move keys such as "7" to the front.
    summary = {**scores, "types": list(scores["types"].items()), "candidates": candidates}
    return render_page("Evaluation", ["scores.html", "scores.css", "scores.js"], [summary, *errors])
