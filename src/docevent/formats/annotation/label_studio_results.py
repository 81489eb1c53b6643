"""The results of one Label Studio annotation: regions, their per-region controls, and relations."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from docevent.formats.annotation.graph import EventGraph, Relation
from docevent.formats.annotation.label_schema import LabelledSpan
from docevent.formats.annotation.spans import parse_id
from docevent.formats.context import ReadContext
from docevent.formats.json_records import JsonObject, validate_schema
from docevent.formats.offsets import has_integer_offsets, parse_raw_span

FORMAT_NAME = "Label Studio"

_ARGUMENT_CONTROL = re.compile(r"arguments?|roles?", re.IGNORECASE)


class Result(TypedDict, total=False):
    id: Any
    type: Any
    value: dict[str, Any] | None
    from_name: Any
    to_name: str | None
    score: Any
    from_id: Any
    to_id: Any
    direction: Any
    labels: Any
    scores: Any


class _SpanValue(TypedDict):
    start: Any
    end: Any
    labels: NotRequired[list[str] | str | None]
    taxonomy: NotRequired[list[list[str]] | None]
    text: NotRequired[str | None]


def parse_results(
    results: Sequence[Result], data: Mapping[str, Any], text_key: str, context: ReadContext, location: str
) -> tuple[list[LabelledSpan] | None, list[Relation]]:
    """Return the spans of `data[text_key]`, or None if it has only unreadable ones, and the relations."""
    regions: dict[Hashable, list[Result]] = {}
    relations = []
    for result in results:
        value = result.get("value") or {}
        if result.get("type") == "relation":
            relations += _parse_relations(result)
        elif "start" in value:
            key = parse_id(result.get("id")), result.get("to_name"), repr((value["start"], value.get("end")))
            regions.setdefault(key, []).append(result)
        else:
            context.add_warning("Label Studio results other than labelled text spans, dropped", location)
    text = data[text_key] if isinstance(data.get(text_key), str) else ""
    has_literal_escape = "\\n" in text
    spans_by_tag: dict[str | None, list[LabelledSpan]] = {}
    for region in regions.values():
        if region_spans := list(_iter_region_spans(region, text, has_literal_escape, location)):
            spans_by_tag.setdefault(region[0].get("to_name"), []).extend(region_spans)
        else:
            context.add_warning(
                "Label Studio regions that are not labelled spans of plain text, dropped", location
            )
    spans = []
    for tag_name, tag_spans in spans_by_tag.items():
        if other_key := _find_other_field(tag_name, tag_spans, data, text):
            for _ in tag_spans:
                context.add_warning(
                    f"spans of the field '{other_key}', dropped (`text_column` selects it)", location
                )
        else:
            spans += tag_spans
    if regions and not spans:
        context.add_warning("Label Studio tasks whose spans were all dropped, read as unlabelled", location)
        return None, []
    return spans, relations


def _parse_relations(result: Result) -> list[Relation]:
    source_id, target_id = parse_id(result.get("from_id")), parse_id(result.get("to_id"))
    if result.get("direction") == "left":
        source_id, target_id = target_id, source_id
    labels, scores = result.get("labels"), result.get("scores")
    labels = labels if isinstance(labels, list) and labels else [labels or None]
    scores = scores if isinstance(scores, list) and len(scores) == len(labels) else [None] * len(labels)
    return [Relation(source_id, target_id, *pair) for pair in zip(labels, scores, strict=True)]


def _iter_region_spans(
    region: Sequence[Result], text: str, has_literal_escape: bool, location: str
) -> Iterator[LabelledSpan]:
    """A taxonomy gives the label of a region that has no other."""
    label_key = "labels" if any((result["value"] or {}).get("labels") for result in region) else "taxonomy"
    attributes, labelled_results = {}, []
    for result in region:
        value = result["value"] or {}
        if value.get(label_key):
            labelled_results.append(result)
        elif isinstance(choices := value.get("choices") or value.get("taxonomy") or value.get("text"), list):
            attributes[str(result.get("from_name"))] = "+".join(map(str, choices))
    for result in labelled_results:
        span = validate_schema(result["value"], _SpanValue, FORMAT_NAME, "value")
        quoted_text = span.get("text") or None
        # The editor stores a line break in the quoted text as a backslash and an n.
        if quoted_text and "\\n" in quoted_text and not (has_literal_escape and quoted_text in text):
            quoted_text = quoted_text.replace("\\n", "\n")
        raw_span = parse_raw_span(span["start"], span["end"], quoted_text, location)
        labels = span.get("labels") or [".".join(path) for path in span.get("taxonomy") or ()]
        is_argument = bool(_ARGUMENT_CONTROL.fullmatch(str(result.get("from_name"))))
        for label in [labels] if isinstance(labels, str) else labels:
            yield LabelledSpan(
                raw_span, label, result.get("score"), parse_id(result.get("id")), attributes, is_argument
            )


def _find_other_field(
    tag_name: str | None, spans: Sequence[LabelledSpan], data: Mapping[str, Any], text: str
) -> str | None:
    """Return the key of the field that a text tag shows, or None for `text`. An export omits it."""

    def count_matches(field_text: str) -> int:
        return sum(
            has_integer_offsets(raw_span)
            and raw_span.end <= len(field_text)
            and raw_span.quoted_text in (None, field_text[raw_span.start : raw_span.end])
            for raw_span, *_ in spans
        )

    other_texts = {key: value for key, value in data.items() if isinstance(value, str) and value != text}
    text_match_count = count_matches(text)
    if tag_name in other_texts and count_matches(other_texts[tag_name]) >= text_match_count:
        return tag_name
    if text_match_count == len(spans):
        return None
    return next((key for key, value in other_texts.items() if count_matches(value) == len(spans)), None)


def build_results(text: str, graph: EventGraph) -> list[JsonObject]:
    """The names match Label Studio's named entity recognition template, and the manual's configuration."""
    results: list[JsonObject] = []
    ids = {
        node.id: f"{'e' if node.is_trigger else 'a'}{number}" for number, node in enumerate(graph.nodes, 1)
    }
    for node in graph.nodes:
        assert node.span is not None
        value = {"start": node.span[0], "end": node.span[1], "text": text[slice(*node.span)]}
        region = {
            "id": ids[node.id],
            "from_name": "label" if node.is_trigger else "argument",
            "to_name": "text",
        }
        score_field = {} if node.score is None else {"score": node.score}
        results.append(region | {"type": "labels", "value": value | {"labels": [node.label]}} | score_field)
        if node.realis is not None:
            results.append(
                region
                | {"from_name": "realis", "type": "choices", "value": value | {"choices": [node.realis]}}
            )
    relations_by_pair: dict[tuple[Hashable, Hashable], list[Relation]] = {}
    for relation in (*graph.links.arguments, *graph.links.coreference):
        relations_by_pair.setdefault((relation.source_id, relation.target_id), []).append(relation)
    # Label Studio allows one relation per pair of regions.
    for (source_id, target_id), relations in relations_by_pair.items():
        result: JsonObject = {"type": "relation", "from_id": ids[source_id], "to_id": ids[target_id]}
        result |= {"direction": "right", "labels": [relation.label for relation in relations]}
        if any(relation.score is not None for relation in relations):
            result["scores"] = [relation.score for relation in relations]
        results.append(result)
    return results
