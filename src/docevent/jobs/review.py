"""The public function `review`, which writes predictions for a user to mark as correct or incorrect."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from docevent import defaults
from docevent.atomic_write import lock_output
from docevent.document import Document
from docevent.errors import InputError, SettingError
from docevent.formats import FORMATS, Written, get_output_format_name, write
from docevent.formats.inputs import Documents, iter_documents
from docevent.formats.registry import TABLE_FORMATS
from docevent.formats.tables.corrections import VERDICT_COLUMN, has_verdicts, read_corrections
from docevent.formats.tables.event_table import find_sentence_cell
from docevent.jobs.batch import EmptyInputError, ErrorHandler, is_stream_output
from docevent.jobs.review_selection import Prediction, PredictionSampler
from docevent.models.directory import ModelDirectory
from docevent.models.loading import load
from docevent.models.lookup import ModelSource
from docevent.models.manifest import RuntimeName
from docevent.models.options import pop_model_options, resolve_model
from docevent.paths import PathLike
from docevent.pipeline.corrections import Correction, compute_position_key
from docevent.pipeline.events.output import OutputOptions
from docevent.pipeline.type_examples import list_corrections
from docevent.progress import track_progress_delayed
from docevent.resource_limits import validate_counts
from docevent.segmentation import split_sentences

logger = logging.getLogger("docevent")

_NEAR_MISS_FACTOR = 0.2  # times the threshold: the lowest score of a near miss


def review(
    texts: Documents,
    output: PathLike,
    model: ModelSource | None = None,
    *,
    rows: int = defaults.REVIEW_ROWS,
    device: str = "cpu",
    runtime: RuntimeName | None = None,
    workers: int | None = None,
    threads: int | None = None,
    progress: bool = True,
    on_error: ErrorHandler | None = None,
    **options: Any,
) -> Written:
    """Write the `rows` most informative predictions on `texts` as a table with an empty column `correct`.

    `output` is a CSV, TSV, XLSX or Parquet file, or `-` for CSV on standard output. An existing file is
    replaced only if it is such a table without a verdict. Some rows are near misses, below the threshold.

    Of `options`, `types`, `corrections`, `threshold` and `only` go to `docevent.load`, and the others to
    `docevent.read`. Rows that are marked in `corrections` aren't repeated, for any model.
    """
    validate_counts(rows=rows)
    format_name = "csv" if is_stream_output(output) else _get_table_format_name(output)
    _check_replaceable(output)
    directory, corrections = _resolve_model(model, pop_model_options(options))
    threshold = directory.manifest.settings.decoder.threshold
    threshold = 0.5 if threshold is None else threshold
    documents = iter_documents(texts, on_error=on_error, **options)
    detector = load(
        directory,
        threshold=_NEAR_MISS_FACTOR * min(threshold, 0.5) + max(0, threshold - 0.5),
        tasks="triggers",
        device=device,
        runtime=runtime,
        workers=workers,
        threads=threads,
    )
    sampler, document_number = PredictionSampler(rows, threshold), 0
    marked_keys = {(entry.position_key, None if entry.is_correct else entry.type) for entry in corrections}
    with track_progress_delayed("Documents", progress) as advance:
        for document_number, document in enumerate(detector.detect_many(documents, on_error=on_error), 1):
            for prediction in _iter_predictions(document, document_number):
                event, sentence = prediction.event, prediction.sentence
                key = compute_position_key(
                    sentence, (0, len(sentence)), event.start - prediction.sentence_start
                )
                if marked_keys.isdisjoint([(key, None), (key, event.type)]):
                    sampler.add_prediction(prediction, key)
            advance()
    if not document_number:
        raise EmptyInputError("the input contains no valid documents, so no output was written.")
    if not (predictions := sampler.select_predictions()):
        raise InputError(
            "the model predicts nothing to review. Provide more documents, or lower `threshold`."
        )
    if output == "-":
        return write(map(_build_row_document, predictions), output, format=format_name, workers=1)
    with lock_output(Path(output)):
        _check_replaceable(output)  # it may have been marked during detection
        return write(map(_build_row_document, predictions), output, format=format_name, workers=1)


def _resolve_model(
    model: ModelSource | None, options: dict[str, Any]
) -> tuple[ModelDirectory, list[Correction]]:
    """Return the model with `options` applied, and the corrections whose rows are excluded."""
    for name in "tasks", "keep_triggers", "realis", "merge":
        if options.get(name):
            raise SettingError(f"a review covers only detected triggers. Omit `{name}`.")
    source = options.pop("corrections", None)
    directory = resolve_model(model, **options)
    directory = directory.with_manifest(output=OutputOptions())
    if source and directory.manifest.examples:
        directory = resolve_model(directory, corrections=source)
    elif source:
        return directory, read_corrections(source, directory.manifest.types, allow_new_types=True)
    return directory, list_corrections(directory.manifest.examples or {})


def _get_table_format_name(output: PathLike) -> str:
    suffixes = [format.output_suffixes[0] for format in TABLE_FORMATS]
    try:
        if FORMATS[name := get_output_format_name(output)] in TABLE_FORMATS:
            return name
    except SettingError:
        pass
    raise SettingError(f"a review is a table. Use one of the suffixes {', '.join(suffixes)}.", str(output))


def _check_replaceable(output: PathLike) -> None:
    if is_stream_output(output) or not Path(output).is_file() or not Path(output).stat().st_size:
        return
    try:
        cause = f"has verdicts in its column '{VERDICT_COLUMN}'" if has_verdicts(output) else None
    except InputError:  # a marked table may have lost its header, or have a corrupt row
        cause = "exists, and isn't an unmarked review"
    if cause:
        raise SettingError(f"{cause}, so it is not overwritten. Use another `output`.", str(output))


def _iter_predictions(document: Document, document_number: int) -> Iterator[Prediction]:
    document_id = (document.source or document_number) if document.id is None else document.id
    sentences = split_sentences(document) if document.events else []
    for event in document.events or ():
        start, end, _ = find_sentence_cell(sentences, event)
        yield Prediction(document_id, event, document.text[start:end], start)


def _build_row_document(prediction: Prediction) -> Document:
    """Spaces replace the text before the sentence, so that the row has the original offsets."""
    text = " " * prediction.sentence_start + prediction.sentence
    event = replace(prediction.event, meta={VERDICT_COLUMN: None})
    return Document(text, prediction.document_id, [event], [(prediction.sentence_start, len(text))])
