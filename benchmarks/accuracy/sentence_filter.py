"""Measures what a model's sentence filter skips and loses, at its own threshold and at others.

    python -m benchmarks.accuracy.sentence_filter MODEL DOCUMENTS [--ids FILE] [--least LOGIT]...

The events are those of the model without its filter. Select a threshold on a dev set only.
"""

import json
from pathlib import Path

import numpy as np
import typer

import docevent
from docevent.models.loading import load_sentence_filter
from docevent.models.lookup import find_model

CONFIDENT_SCORE = 0.9


def main(model: str, documents: Path, ids: Path | None = None, least: list[float] | None = None) -> None:
    """Print the ratio of tokens read, and the events missed, for each threshold."""
    directory = find_model(model)
    sentence_filter = load_sentence_filter(directory)
    if sentence_filter is None:
        raise typer.BadParameter(f"{model} has no sentence filter.")
    segment_rows, event_rows = [], []
    for state in docevent.load(directory.without_filter()).iter_states(docevent.read(documents, ids=ids)):
        tokenized = state.tokenized
        if token_ids := [tokenized.get_token_ids(segment.tokens) for segment in tokenized.segments]:
            logits = sentence_filter.compute_adjusted_logits(token_ids)
            segment_rows += zip(logits, map(len, token_ids), strict=True)
            starts = np.array([tokenized.get_segment_offsets(index)[0] for index in range(len(token_ids))])
            event_rows += [
                (logits[starts.searchsorted(event.start, "right") - 1], event.score) for event in state.events
            ]
    (segment_logits, lengths), (event_logits, scores) = np.array(segment_rows).T, np.array(event_rows).T
    rows = [
        {
            "least": threshold,
            "read": round(lengths[segment_logits >= threshold].sum() / lengths.sum(), 3),
            "events": len(scores),
            "missed": int((event_logits < threshold).sum()),
            "missed_confident": int((scores[event_logits < threshold] >= CONFIDENT_SCORE).sum()),
        }
        for threshold in least or [sentence_filter.min_logit]
    ]
    print(json.dumps(rows))


if __name__ == "__main__":
    typer.run(main)
