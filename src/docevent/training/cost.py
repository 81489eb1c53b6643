"""Estimates the training cost of a pairwise candidate encoder, which is quadratic in document length."""

import logging
import timeit
from collections.abc import Sequence

from docevent.training.dataset import Example, build_epoch_batches
from docevent.training.model import TrainableModel

logger = logging.getLogger("docevent")

_FORWARD_EQUIVALENTS = 4  # per input: two forward passes, and a backward pass that costs as much as two
_TIMING_SAMPLE_SIZE = 32


def log_pairwise_cost(model: TrainableModel, examples: Sequence[Example], epoch_count: int) -> None:
    budget, pair_count, token_count = model.tokenizer.token_budget, 0, 0
    examples = [
        example for batch in build_epoch_batches(examples, model.settings.train, 0) for example in batch
    ]
    for example in examples:
        tokenized = example.context.tokenized
        segment_count, document_length = len(tokenized.segments), len(tokenized.token_ids)
        pair_count += segment_count - 1
        token_count += (segment_count - 1) * min(
            budget, example.token_count + document_length // segment_count
        )
        token_count += min(budget, example.token_count + document_length)
    sample = examples[:: 1 + len(examples) // _TIMING_SAMPLE_SIZE]
    inputs = [encoder_input for example in sample for encoder_input in example.build_inputs_without_context()]
    runtime = model.create_runtime()
    seconds = min(timeit.repeat(lambda: runtime.encode_inputs(inputs), repeat=2, number=1))
    seconds_per_token = seconds / sum(len(encoder_input.token_ids) for encoder_input in inputs)
    minutes = epoch_count * _FORWARD_EQUIVALENTS * token_count * seconds_per_token / 60
    logger.warning(
        "Each epoch encodes %s sentence pairs: %s tokens, %.0f times as many as the recipe 'sentence'. "
        "%d epochs will take about %s on this machine. The recipe 'ed3c' has linear cost.",
        f"{pair_count:,}",
        f"{token_count:,}",
        token_count / sum(example.token_count for example in examples),
        epoch_count,
        f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes:.0f} minutes",
    )
