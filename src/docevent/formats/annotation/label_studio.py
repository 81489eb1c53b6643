"""Label Studio: reads its JSON and JSON-MIN exports, and writes tasks with predictions for import."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, TypedDict

from docevent.document import Document
from docevent.errors import InputError
from docevent.formats.annotation.graph import EventGraph, iter_event_graphs
from docevent.formats.annotation.label_studio_results import FORMAT_NAME, Result, build_results, parse_results
from docevent.formats.annotation.spans import (
    TASKS_KEY,
    AnnotatedRecord,
    AnnotatorFilter,
    build_user_fields,
    read_annotated_records,
)
from docevent.formats.context import ReadContext, ReadResult, WriteContext
from docevent.formats.json_records import (
    JsonObject,
    Record,
    encode_record,
    starts_with_object,
    validate_schema,
    write_json_array,
)
from docevent.formats.offsets import CODE_POINTS, UTF16
from docevent.formats.source import Source

_EXPORT_KEYS = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_ID_KEY = "docevent_id"
"""A copy of the id, because the JSON-MIN export overwrites `id` with the task's number."""
_STORAGE_PATH = re.compile(
    r"/(data/(upload|local-files)|tasks/\d+/(presign|resolve))/.*|(s3|gs|azure-blob|file)://.*"
    r"|(https?://|/|upload/)\S+\.txt(\?\S*)?"
)
_URL = re.compile(r"(https?://|/)\S+")


class _Annotation(TypedDict):
    result: list[Result]


def matches(fields: JsonObject) -> bool:
    if isinstance(data := fields.get("data"), dict) and "text" not in fields:
        return "text" in data or not fields.keys().isdisjoint(("annotations", "completions", "predictions"))
    is_export = {"annotation_id", "annotator", "lead_time"} <= fields.keys()
    has_spans = any(map(_is_span_list, fields.values()))
    return (is_export and has_spans) or ((is_export or has_spans) and "events" not in fields)


def _is_span_list(value: Any) -> bool:
    return any(starts_with_object(value, "start", "end", key) for key in ("labels", "taxonomy"))


def read(source: Source) -> Iterator[ReadResult]:
    annotators = AnnotatorFilter(source.context)
    return read_annotated_records(source, lambda record: _parse_task(record, annotators, source.context))


def _parse_task(record: Record, annotators: AnnotatorFilter, context: ReadContext) -> AnnotatedRecord | None:
    task, location = record
    if not isinstance(task.get("data"), dict):
        if not annotators.should_read(task.get("id"), task.get("annotation_id"), location):
            return None
        task = _expand_json_min(task)
    exported_annotations = task.get("annotations", task.get("completions"))
    is_export = exported_annotations is not None
    if is_export:
        submitted = validate_schema(exported_annotations, list[dict[str, Any]], FORMAT_NAME, "annotations")
        annotations = [
            annotation
            for annotation in submitted
            if not (annotation.get("was_cancelled") or annotation.get("skipped"))
        ]
        if submitted and not annotations:
            context.add_warning("Label Studio tasks dropped because their annotators skipped them", location)
            return None
        if not submitted:
            context.add_warning("Label Studio tasks without annotations, read as unlabelled", location)
    else:
        annotations = validate_schema(
            task.get("predictions") or [], list[dict[str, Any]], FORMAT_NAME, "predictions"
        )
    if len(annotations) > 1:
        category = "Label Studio tasks with several annotations, read from the ground truth or the latest"
        context.add_warning(category, location)
    results = []
    if annotations:
        results = validate_schema(max(reversed(annotations), key=_get_priority), _Annotation, FORMAT_NAME)[
            "result"
        ]
    data = {"id": task.get("id")} | task["data"]
    data["id"] = data.pop(_ID_KEY, data["id"])
    if not context.options.text_column and (text_key := _infer_text_key(data, results)):
        data["text"] = data.pop(text_key)
    text_key = context.options.text_column or "text"
    _reject_path(data.get(text_key), results)
    spans, relations = (
        parse_results(results, data, text_key, context, location) if annotations else (None, [])
    )
    if is_export:  # an accepted prediction keeps its score
        spans = spans and [span._replace(score=None) for span in spans]
        relations = [relation._replace(score=None) for relation in relations]
    return AnnotatedRecord(Record(data, location), spans, relations, (CODE_POINTS, UTF16))


def _reject_path(text: Any, results: Sequence[Result]) -> None:
    """With `valueType="url"`, a task has the address of its text. A post may also be just a link."""
    if not isinstance(text, str):
        return
    values = (result.get("value") or {} for result in results)
    if _STORAGE_PATH.fullmatch(text) or (
        _URL.fullmatch(text)
        and any("start" in value and str(value.get("text") or " ") not in text for value in values)
    ):
        raise InputError(
            f"the task holds the path or URL {reprlib.repr(text)} instead of its text, which Label Studio "
            "doesn't export. Replace each path in the export with the content of its file."
        )


def _expand_json_min(fields: JsonObject) -> JsonObject:
    """Convert a JSON-MIN record, which has the data and one annotation's spans, but no relations."""
    span_lists = {
        key: value for key, value in fields.items() if _is_span_list(value) or _is_other_region_list(value)
    }
    results = [
        # The name of a control substitutes for the name of its text tag, which this export omits.
        {"value": value, "from_name": key, "to_name": f"<{key}>" if _is_span_list(values) else None}
        for key, values in span_lists.items()
        for value in values
    ]
    return {
        "data": {
            key: value for key, value in fields.items() if key not in (*span_lists, *_EXPORT_KEYS, TASKS_KEY)
        },
        "annotations": [{"result": results}] if results or fields.get("annotation_id") else [],
    }


def _is_other_region_list(value: Any) -> bool:
    return any(
        starts_with_object(value, "start", "end", key)
        for key in ("hypertextlabels", "htmllabels", "paragraphlabels")
    )


def _get_priority(annotation: JsonObject) -> tuple[bool, str]:
    timestamp = annotation.get("updated_at") or annotation.get("created_at") or ""
    return bool(annotation.get("ground_truth")), str(timestamp)


def _infer_text_key(data: JsonObject, results: list[Result]) -> str | None:
    """The key is project-specific. It is usually the results' `to_name`, or the only string field."""
    if "text" in data:
        return None
    string_keys = {key for key, value in data.items() if isinstance(value, str) and key != "id"}
    candidate_keys = string_keys & {result.get("to_name") for result in results} or string_keys
    return candidate_keys.pop() if len(candidate_keys) == 1 else None


def write(documents: Iterable[Document], stream: BinaryIO, context: WriteContext) -> None:
    records = (
        encode_record(_build_task(document, graph, context), document, context)
        for document, graph in iter_event_graphs(documents, context, has_scores=True)
    )
    write_json_array(records, stream)


def _build_task(document: Document, graph: EventGraph, context: WriteContext) -> JsonObject:
    data = build_user_fields(document, graph, context, [_ID_KEY])
    if document.id is not None:
        data[_ID_KEY] = document.id
    prediction = {"model_version": "docevent", "result": build_results(document.text, graph)}
    return {"data": data, "predictions": [] if document.events is None else [prediction]}
