"""One training run, from a corpus to a model directory."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from docevent import __version__
from docevent.config import Settings
from docevent.document import Document, Event
from docevent.errors import InputError
from docevent.models.directory import ModelDirectory
from docevent.models.output import write_model_atomically
from docevent.pipeline.context import CONTEXTS
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.tokenization import TokenizedDocument
from docevent.training.corpus import Corpus
from docevent.training.dataset import Example, build_examples
from docevent.training.dev_scores import compute_mean_f1, score_model
from docevent.training.distillation import Teacher
from docevent.training.distributed import ProcessGroup
from docevent.training.event_groups import iter_event_groups
from docevent.training.export import export_model
from docevent.training.initialization import get_inherited_settings, initialize_model, reuses_trained_head
from docevent.training.labels import Labels, build_gold_labels, compute_tag_frequencies
from docevent.training.language import identify_training_languages, validate_trigger_scripts
from docevent.training.model import TrainableModel
from docevent.training.objective import Objective
from docevent.training.pruning import plan_pruning
from docevent.training.record import TrainingRecord, write_training_record
from docevent.training.reinforce import ReinforceObjective
from docevent.training.tasks import reset_unused_settings, resolve_event_labels
from docevent.training.trainer import Trainer

logger = logging.getLogger("docevent")

_EXPORT_CHECK_DOCUMENT_COUNT = 50
_BOOTSTRAP_RESAMPLES = 1000


def run_training(
    corpus: Corpus,
    settings: Settings,
    initial_model: ModelDirectory | None,
    teacher: Teacher | None,
    output: Path,
    processes: ProcessGroup,
    show_progress: bool,
) -> TrainingRecord:
    model = _initialize_for_corpus(corpus, settings, initial_model, teacher)
    has_trained_head = bool(initial_model and reuses_trained_head(settings, initial_model.manifest))
    pruning = plan_pruning(model.network, settings, has_trained_head)
    model.network.to(processes.device)
    unrepresentable: Counter[str] = Counter()
    documents = [model.tokenizer.tokenize_document(document) for document in corpus.train]
    labels = [_build_trigger_labels(model, tokenized, unrepresentable) for tokenized in documents]
    event_groups = [
        list(iter_event_groups(model, tokenized, tokenized.document.events or (), unrepresentable))
        for tokenized in documents
    ]
    if corpus.trigger_counts and not _has_trigger(labels):
        raise InputError(
            "no training event covers a word. Check the events' offsets.", corpus.train[0].source
        )
    validate_trigger_scripts(documents, model.tokenizer)
    _log_corpus(corpus, model, unrepresentable)
    if teacher:
        with processes.run_main_first():  # the other processes then read the cached scores
            for tokenized, soft_labels, events in teacher.iter_labels(
                corpus.unlabelled, model.tokenizer, model.tag_set, str(processes.device), show_progress
            ):
                documents.append(tokenized)
                labels.append(soft_labels)
                event_groups.append(list(iter_event_groups(model, tokenized, events, Counter())))
        if not _has_trigger(labels):
            raise InputError("the teacher detects no event in these documents. Provide text from its domain.")
    if settings.head.prior_bias and not has_trained_head:
        frequencies = compute_tag_frequencies(labels, len(model.tag_set))
        model.network.tagger.head.initialize_bias(torch.from_numpy(frequencies))

    model = replace(model, languages=identify_training_languages(documents, labels, initial_model))
    examples = build_examples(model, documents, labels, event_groups)
    objective_class = ReinforceObjective if CONTEXTS[settings.context.kind].is_trainable else Objective
    source_models = [initial_model, teacher.model if teacher else None]
    checkpoint_path = _get_checkpoint_path(output, corpus, model, source_models, processes.size)
    trainer = Trainer(
        objective_class(model, examples), processes, checkpoint_path, corpus.can_select_epoch, pruning
    )
    state = trainer.train_network(partial(_compute_dev_f1, model, corpus.dev), show_progress)
    if not processes.is_main:
        return processes.broadcast_from_main(None)

    logger.info("Exporting epoch %d.", state.best_epoch)
    # Without a dev set, training documents still show whether int8 changes the predictions.
    check_documents = corpus.dev or _sample_positive_documents(documents, labels, model.tag_set)
    sample_input = min(examples, key=lambda example: example.token_count).build_inputs_without_context()[0]
    with write_model_atomically(output) as directory:
        score_runtime = partial(score_model, model, check_documents, resamples=_BOOTSTRAP_RESAMPLES)
        runtime, scores = export_model(model, sample_input, score_runtime, directory)
        record = TrainingRecord(
            path=output,
            settings=model.settings,
            train_documents=len(corpus.train),
            unlabelled_documents=len(corpus.unlabelled),
            dev_documents=len(corpus.dev),
            triggers=dict(corpus.trigger_counts),
            unrepresentable=dict(unrepresentable),
            entities=_count_entity_sources(examples),
            epochs=state.epochs,
            updates=trainer.step_count,
            tasks=list(model.event_labels.tasks),
            best_epoch=state.best_epoch,
            seconds=round(state.seconds, 1),
            runtime=runtime,
            dev_scores=scores if corpus.dev else {},
        )
        write_training_record(record, directory, initial_model)
    checkpoint_path.unlink()
    return processes.broadcast_from_main(record)


def _has_trigger(labels: Sequence[Labels]) -> bool:
    return any(document_labels.top_tags.any() for document_labels in labels)


def _initialize_for_corpus(
    corpus: Corpus, settings: Settings, initial_model: ModelDirectory | None, teacher: Teacher | None
) -> TrainableModel:
    types, initial_labels, teacher_labels = set(corpus.trigger_counts), None, None
    if teacher:
        types.update(teacher.model.manifest.output_types)
        teacher_labels = teacher.model.manifest.active_labels
    if initial_model and reuses_trained_head(settings, initial_model.manifest):
        initial_labels = initial_model.manifest.event_labels
    labels = resolve_event_labels(settings.train, corpus.train, initial_labels, teacher_labels)
    settings = reset_unused_settings(settings, labels, get_inherited_settings(initial_model))
    texts = (document.text for document in corpus.train + corpus.unlabelled)
    return initialize_model(settings, types, initial_model, labels, texts)


def _build_trigger_labels(
    model: TrainableModel, tokenized: TokenizedDocument, unrepresentable: Counter[str]
) -> Labels:
    if "triggers" in model.event_labels.tasks and not tokenized.document.has_partial_triggers:
        return build_gold_labels(tokenized, model.tag_set, model.settings.train, unrepresentable)
    return build_gold_labels(tokenized, model.tag_set, model.settings.train, Counter()).without_supervision()


def _compute_dev_f1(model: TrainableModel, documents: list[Document]) -> float | None:
    return compute_mean_f1(score_model(model, documents)) if documents else None


def _sample_positive_documents(
    documents: list[TokenizedDocument], labels: list[Labels], tag_set: TagSet
) -> list[Document]:
    """Return training documents with their gold events, or else the teacher's events."""
    positives = (pair for pair in zip(documents, labels, strict=True) if pair[1].top_tags.any())
    sample = []
    for tokenized, document_labels in islice(positives, _EXPORT_CHECK_DOCUMENT_COUNT):
        offsets = tokenized.word_offsets.tolist()
        events = tokenized.document.events or [
            Event(offsets[start][0], offsets[end - 1][1], event_type)
            for start, end, event_type in tag_set.extract_spans(document_labels.top_tags)
        ]
        sample.append(replace(tokenized.document, events=events))
    return sample


def _log_corpus(corpus: Corpus, model: TrainableModel, unrepresentable: Counter[str]) -> None:
    counts = corpus.trigger_counts
    dev = f"{len(corpus.dev)} dev documents" + (", held out" if corpus.is_dev_held_out and corpus.dev else "")
    logger.info(
        "%d documents with %d triggers of %d types; %s.", len(corpus.train), counts.total(), len(counts), dev
    )
    if model.event_labels.tasks != ("triggers",):
        logger.info("Tasks: %s. Dev F1 is their mean.", ", ".join(model.event_labels.tasks))
    if corpus.dev and not corpus.can_select_epoch:
        logger.info("The dev set has too few triggers to select an epoch, so the last epoch is kept.")
    if unrepresentable:
        reasons = "; ".join(f"{reason} ({count})" for reason, count in unrepresentable.items())
        logger.warning("Training annotations that can't be represented exactly, by reason: %s.", reasons)


def _get_checkpoint_path(
    output: Path,
    corpus: Corpus,
    model: TrainableModel,
    source_models: list[ModelDirectory | None],
    process_count: int,
) -> Path:
    """The name hashes everything that determines the result, so only an identical run resumes from it."""
    identity = [
        __version__,
        corpus.compute_digest(model.settings.train),
        model.settings.to_dotted_dict(),
        process_count,
        *(source and source.compute_digest() for source in source_models),
    ]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]
    path = output.with_name(f"{output.name}.{digest}.checkpoint")
    for other_path in output.parent.glob("*.checkpoint"):
        if other_path != path and other_path.name.rsplit(".", 2)[0] == output.name:
            logger.warning("%s is from a run with other data or settings, and is not resumed.", other_path)
    return path


def _count_entity_sources(examples: list[Example]) -> dict[str, int]:
    contexts = {example.context for example in examples if example.context.uses_entities}
    return dict(Counter(context.entities.source for context in contexts))
