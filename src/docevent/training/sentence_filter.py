"""Trains and calibrates a sentence filter on a finished model's scores, so it needs no labels."""

import random
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from docevent import defaults
from docevent.document import Document
from docevent.errors import InputError, SettingError
from docevent.models.directory import Graph, ModelDirectory, Weights
from docevent.models.loading import load
from docevent.models.manifest import FILTER_GRAPH_FILE, FILTER_WEIGHTS_FILE, SentenceFilterRecord
from docevent.models.onnx_runtime import OnnxRuntime
from docevent.models.torch_runtime import load_network
from docevent.nn.sentence_filter import SentenceFilterNetwork
from docevent.pipeline.arrays import FloatArray, IntArray
from docevent.pipeline.events.output import OutputOptions
from docevent.pipeline.sentence_filter import CONVOLUTION_RADIUS, FILTER_STAGE, SentenceFilter, pack_segments
from docevent.pipeline.state import DocumentState
from docevent.progress import track_progress
from docevent.training.quantization import quantize_graph
from docevent.training.tracing import bind_weights, trace_stage

_HOLDOUT_STRIDE = 5
_BATCH_SIZE = 24
_EPOCH_COUNT = 4
_MIN_UPDATES = 1000
_LEARNING_RATE = 3e-3
_SEGMENT_LOSS_WEIGHT = 0.1  # of the loss on each segment's maximum logit, relative to the token loss
_MAX_THRESHOLD_LOGIT = -1.0  # on easily separable data, a higher threshold drops events and saves nothing
_MIN_ALLOWED_MISSES = 2  # if `misses` times the held-out event count is less, the threshold is extrapolated
_MAX_REQUIRED_EVENTS = 1000
_TAIL_EVENT_COUNT = 10
_CONFIDENT_SCORE = 0.9
_REFERENCE_LENGTH = 64


class _FilterExample(NamedTuple):
    token_ids: IntArray
    probabilities: FloatArray
    """The model's trigger probability for each token, padded as in `pack_segments`."""
    event_count: int
    max_event_score: float


def add_sentence_filter(
    model: ModelDirectory, documents: Sequence[Document], misses: float, device: str, show_progress: bool
) -> ModelDirectory:
    """Return `model` with a new filter that drops at most the ratio `misses` of its held-out events."""
    if model.manifest.capabilities.mixes_sentences:
        raise SettingError("this model's mixer needs every sentence of a document, so none can be skipped.")
    if model.manifest.output.keep_triggers or "triggers" not in model.manifest.tasks:
        raise SettingError(
            "a sentence filter speeds up only trigger detection. "
            "Use a model that detects triggers, without `keep_triggers`."
        )
    model = model.without_filter()
    # Every mention counts, also one that `realis` or `merge` removes from the output.
    detector = load(model.with_manifest(output=OutputOptions()), device=device, tasks="triggers")
    examples = list[_FilterExample]()
    with track_progress("Detecting", len(documents), 0, show_progress) as advance:
        for state in detector.iter_states(documents):
            examples += _iter_examples(state, detector.triggers.get_log_probabilities(state))
            advance()
    # A repeated segment, such as a footer, must not be in both the training and the held-out set.
    examples = list({example.token_ids.tobytes(): example for example in examples}.values())
    random.Random(0).shuffle(examples)
    event_count = sum(example.event_count for example in examples)
    required_count = min(_HOLDOUT_STRIDE * _MIN_ALLOWED_MISSES / misses, _MAX_REQUIRED_EVENTS)
    held_out = examples[::_HOLDOUT_STRIDE]
    del examples[::_HOLDOUT_STRIDE]
    if event_count < required_count or not examples or not any(example.event_count for example in held_out):
        raise InputError(
            f"the model detects {event_count} events in this text, and calibrating a filter requires "
            f"{required_count:,.0f}. Provide more text, or raise `misses` above 0.01."
        )
    token_embeddings = load_network(model).encoder.get_token_embeddings().weight
    graph, weights = _export_filter(_train_filter(token_embeddings, examples))
    files = {FILTER_GRAPH_FILE: graph.onnx, FILTER_WEIGHTS_FILE: safetensors.numpy.save(weights)}
    return model.with_files(files).with_manifest(screen=_calibrate_filter(graph, weights, held_out, misses))


def estimate_lower_quantile(values: FloatArray, ratio: float) -> float:
    """Return the quantile `ratio` of `values`. With too few values, extrapolate an exponential tail."""
    quantile = float(np.quantile(values, ratio, method="lower"))
    if ratio * len(values) >= _MIN_ALLOWED_MISSES:
        return quantile
    tail = np.sort(values)[:_TAIL_EVENT_COUNT]
    scale = (tail[-1] - tail).mean()
    return min(quantile, float(tail[-1] - scale * np.log(len(tail) / (ratio * len(values)))))


def _iter_examples(state: DocumentState, log_probabilities: FloatArray) -> Iterator[_FilterExample]:
    tokenized = state.tokenized
    probabilities = np.zeros(len(tokenized.token_ids), np.float32)
    for word in np.flatnonzero(log_probabilities[:, 0] < -0.01):
        probabilities[slice(*tokenized.word_tokens[word, :2])] = 1 - np.exp(log_probabilities[word, 0])
    trigger_words = tokenized.word_offsets[:, 0].searchsorted([event.start for event in state.events])
    for words, tokens in tokenized.segments:
        start, end = trigger_words.searchsorted([words.start, words.stop])
        padded = np.pad(probabilities[tokens.start : tokens.stop], CONVOLUTION_RADIUS)
        max_score = max((event.score or 0 for event in state.events[start:end]), default=0)
        yield _FilterExample(tokenized.get_token_ids(tokens), padded, int(end - start), max_score)


def _train_filter(token_embeddings: Tensor, examples: Sequence[_FilterExample]) -> SentenceFilterNetwork:
    torch.manual_seed(0)
    network, rng = SentenceFilterNetwork(token_embeddings), random.Random(0)
    update_count = max(_MIN_UPDATES, _EPOCH_COUNT * len(examples) // _BATCH_SIZE)
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=0.1, fused=True)
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, update_count)
    for _ in range(update_count):
        batch = rng.choices(examples, k=_BATCH_SIZE)
        arrays = pack_segments([example.token_ids for example in batch])
        token_ids, segment_indices, grid = map(torch.from_numpy, arrays.values())
        targets = torch.from_numpy(np.concatenate([example.probabilities for example in batch]))
        token_logits, segment_logits = network(token_ids, segment_indices, grid)
        token_loss = binary_cross_entropy_with_logits(token_logits, targets)
        segment_loss = binary_cross_entropy_with_logits(segment_logits, targets[grid].amax(dim=1))
        (token_loss + _SEGMENT_LOSS_WEIGHT * segment_loss).backward()
        optimizer.step()
        optimizer.zero_grad()
        scheduler.step()
    network.precompute_table()
    return network


def _export_filter(network: SentenceFilterNetwork) -> tuple[Graph, Weights]:
    weights = {f"{FILTER_STAGE}.{name}": tensor.numpy() for name, tensor in network.state_dict().items()}
    arrays = pack_segments([np.zeros(length, np.int64) for length in (2, 6, 4)])
    inputs = {name: (torch.from_numpy(array), tuple(range(array.ndim))) for name, array in arrays.items()}
    graph, quantized = quantize_graph(trace_stage(FILTER_STAGE, network, inputs, weights, opset=22), weights)
    return bind_weights(graph, weights | quantized), weights | quantized


def _calibrate_filter(
    graph: Graph, weights: Weights, examples: Sequence[_FilterExample], misses: float
) -> SentenceFilterRecord:
    sentence_filter = SentenceFilter(OnnxRuntime({FILTER_STAGE: graph}, weights, 1), 0, _REFERENCE_LENGTH)
    batches = batched((example.token_ids for example in examples), _BATCH_SIZE, strict=False)
    logits = np.concatenate([sentence_filter.compute_adjusted_logits(batch) for batch in batches])
    event_counts, lengths = np.array(
        [(example.event_count, len(example.token_ids)) for example in examples]
    ).T
    min_logit = min(_MAX_THRESHOLD_LOGIT, estimate_lower_quantile(logits.repeat(event_counts), misses))
    if misses <= defaults.SCREEN_MISSES:
        is_confident = [example.max_event_score >= _CONFIDENT_SCORE for example in examples]
        min_logit = float(logits[is_confident].min(initial=min_logit))
    return SentenceFilterRecord(
        least=min_logit,
        reference_length=_REFERENCE_LENGTH,
        weights=graph.weight_names,
        events=int(event_counts.sum()),
        missed=int(event_counts[logits < min_logit].sum()),
        read=round(float(lengths[logits >= min_logit].sum() / lengths.sum()), 3),
    )
