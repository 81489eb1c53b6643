"""Assembles a detector from a saved model."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Unpack, get_args

import safetensors.numpy

from docevent.errors import ModelError, SettingError, require_extra, suggest_name
from docevent.models.directory import Graph, ModelDirectory
from docevent.models.lookup import ModelSource
from docevent.models.manifest import FILTER_GRAPH_FILE, FILTER_WEIGHTS_FILE, MATCHER_FILE, RuntimeName
from docevent.models.onnx_runtime import OnnxRuntime
from docevent.models.options import ModelOptions, resolve_model
from docevent.models.workers import is_accelerated, plan_workers
from docevent.pipeline.classifiers import NeuralClassifier, WordClassifier
from docevent.pipeline.detector import Detector
from docevent.pipeline.events.output import OutputComponent
from docevent.pipeline.few_shot.classifier import FewShotClassifier
from docevent.pipeline.few_shot.matcher import Matcher
from docevent.pipeline.language import LanguageFilter
from docevent.pipeline.runtime import Runtime
from docevent.pipeline.scheduler import Scheduler
from docevent.pipeline.sentence_filter import FILTER_STAGE, SentenceFilter
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.pipeline.triggers import TriggerComponent
from docevent.pipeline.word_features import WordFeatureBuilder
from docevent.resource_limits import get_cpu_budget, validate_counts

if TYPE_CHECKING:
    import torch


def load(
    model: ModelSource | None = None,
    *,
    device: str = "cpu",
    runtime: RuntimeName | None = None,
    workers: int | None = None,
    threads: int | None = None,
    batch_pieces: int | None = None,
    **options: Unpack[ModelOptions],
) -> Detector:
    """Load a bundled model by name, a model directory, or a Hugging Face hub id. The default is `news`.

    `types` is a TOML file, or a mapping of that shape, that defines event types by examples, and
    `corrections` is a marked table from `review`, or several, that refines them. `threshold` is
    the minimum event score, and `only` lists the types to keep. `tasks` selects among the model's tasks.
    `keep_triggers`, `realis` and `merge` set the defaults of `Detector.detect`.

    `runtime` is "int8" or "fp32" on onnxruntime, or "torch". The default is the runtime that training chose,
    or torch in half precision on a device other than the CPU, where "fp32" is torch in full precision.

    `workers` (processes), `threads` (per process) and `batch_pieces` (tokens per batch) change only the
    speed. By default a call uses one thread per core, or `OMP_NUM_THREADS`, and switches to as many processes
    once its input is large. `workers=1`, or `threads` alone, keeps it in this process.
    """
    validate_counts(workers=workers, threads=threads, batch_pieces=batch_pieces)
    directory = resolve_model(model, **options)
    manifest, settings = directory.manifest, directory.manifest.settings
    if settings.context.budget is None:
        raise ModelError(
            "the model's settings lack context.budget. Restore its docevent.json.", str(directory.path)
        )
    with ThreadPoolExecutor(1) as executor:  # the tokenizer is parsed while the weights are read and hashed
        backend = executor.submit(directory.read_tokenizer)
        network_runtime = _create_runtime(directory, runtime, device, threads, batch_pieces)
    fields = () if manifest.examples else manifest.capabilities.document_fields
    tokenizer = DocumentTokenizer(
        backend.result(), settings.context.budget, WordFeatureBuilder(fields, settings.mixer.parser)
    )
    classifier: WordClassifier
    if manifest.examples:
        matcher = Matcher(safetensors.numpy.load(directory.read_file(MATCHER_FILE)))
        classifier = FewShotClassifier(manifest.examples, matcher, tokenizer, network_runtime)
        # The examples are encoded without context, so documents must be too.
        settings = settings.with_overrides({"context.kind": "none", "head.scheme": classifier.tag_set.scheme})
    else:
        classifier = NeuralClassifier(
            manifest.tag_set,
            network_runtime,
            manifest.capabilities,
            batches_windows=is_accelerated(network_runtime),
        )
    language_filter = LanguageFilter(manifest.languages) if manifest.languages else None
    labels = manifest.active_labels
    loader = partial(load, device=device, runtime=runtime, batch_pieces=batch_pieces)
    return Detector(
        Scheduler(
            settings,
            tokenizer,
            network_runtime,
            load_sentence_filter(directory),
            language_filter,
            splits_windows=not manifest.capabilities.mixes_sentences,
        ),
        TriggerComponent(classifier, settings.decoder.threshold),
        labels,
        OutputComponent(manifest.only, manifest.output),
        partial(loader, directory, workers=workers, threads=threads),
        plan_workers(loader, directory, network_runtime, workers, threads),
        batches_documents=is_accelerated(network_runtime),
    )


def load_sentence_filter(directory: ModelDirectory) -> SentenceFilter | None:
    """The filter always runs on onnxruntime, so that every runtime encodes the same sentences."""
    if (record := directory.manifest.screen) is None:
        return None
    graph = Graph(directory.read_file(FILTER_GRAPH_FILE), record.weights)
    weights = safetensors.numpy.load(directory.read_file(FILTER_WEIGHTS_FILE))
    return SentenceFilter(
        OnnxRuntime({FILTER_STAGE: graph}, weights, 1), record.least, record.reference_length
    )


def _create_runtime(
    directory: ModelDirectory,
    name: RuntimeName | None,
    device: str,
    threads: int | None,
    batch_pieces: int | None,
) -> Runtime:
    if name is not None and name not in get_args(RuntimeName):
        raise SettingError(f"unknown runtime '{name}'. {suggest_name(name, get_args(RuntimeName))}")
    if device == "auto" and name != "torch" and (name is not None or not _has_accelerator()):
        device = "cpu"
    if name == "int8" and device != "cpu":
        raise SettingError(f"the runtime '{name}' runs on the CPU only. For '{device}', omit `runtime`.")
    name = name or (directory.manifest.runtime if device == "cpu" else "torch")
    if name == "torch" or device != "cpu":
        with require_extra("train", "The torch runtime" if device == "cpu" else f"The device '{device}'"):
            from docevent.models.torch_runtime import (
                AcceleratorRuntime,
                TorchRuntime,
                load_network,
                resolve_device,
            )
        torch_device = resolve_device(device)
        network = load_network(directory).to(torch_device)
        if not _is_accelerator(torch_device):
            return TorchRuntime(network, batch_pieces, threads)
        return AcceleratorRuntime(network, batch_pieces, threads, use_half_precision=name != "fp32")
    if not (graphs := directory.read_graphs(name)):
        raise SettingError(f"this model has no {name} export. Omit `runtime`, or use `runtime='torch'`.")
    return OnnxRuntime(graphs, directory.read_weights(name), threads or get_cpu_budget(), batch_pieces)


def _has_accelerator() -> bool:
    try:
        from docevent.models.torch_runtime import resolve_device
    except ModuleNotFoundError:
        return False
    return _is_accelerator(resolve_device("auto"))


def _is_accelerator(device: torch.device) -> bool:
    return device.type != "cpu"
