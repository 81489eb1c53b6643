"""The default number of epochs, and the convergence check."""

import logging
import math
from collections.abc import Sequence

from docevent.training.record import Epoch

logger = logging.getLogger("docevent")

_SUFFICIENT_UPDATES = 2000
_MIN_EPOCHS, _DEFAULT_EPOCHS, _MAX_EPOCHS = 3, 5, 50
_CONVERGENCE_TOLERANCE = 0.01


def get_default_epoch_count(updates_per_epoch: int, min_updates: int, has_event_tasks: bool = False) -> int:
    """Arguments converge more slowly than triggers, so `has_event_tasks` disables the reduction."""
    required_epochs, sufficient_epochs = (
        math.ceil(total / updates_per_epoch) for total in (min_updates, _SUFFICIENT_UPDATES)
    )
    default_epochs = _DEFAULT_EPOCHS if has_event_tasks else min(_DEFAULT_EPOCHS, sufficient_epochs)
    return min(_MAX_EPOCHS, max(_MIN_EPOCHS, required_epochs, default_epochs))


def warn_if_still_improving(epochs: Sequence[Epoch]) -> None:
    """Warn if the last epoch exceeds the best dev F1 of the first two thirds of the run."""
    scores = [epoch.dev_f1 or 0 for epoch in epochs]
    earlier_scores = scores[: 2 * len(scores) // 3]
    if (
        earlier_scores
        and scores[-1] == max(scores)
        and scores[-1] - max(earlier_scores) > _CONVERGENCE_TOLERANCE
    ):
        logger.warning(
            "Dev F1 was still rising: from %.1f by epoch %d to %.1f at the last epoch, %d. Raise `epochs`.",
            100 * max(earlier_scores),
            len(earlier_scores),
            100 * scores[-1],
            len(scores),
        )
