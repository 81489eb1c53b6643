"""Converts the XML of a DOCX part to the text that Word displays once all changes are accepted."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from docevent.formats.documents.superscripts import format_superscript

type Element = Any
type XmlEvent = tuple[str, str, Element]
"""`start` or `end`, the tag without its namespace, and the element."""
type Formatting = dict[str, bool]
"""The run properties `vanish` (hidden) and `vertAlign` (superscript), where they are set."""
type _Run = tuple[str, bool]
"""The text, and whether it is a superscript."""

_CHARACTERS_BY_TAG = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_IGNORED_TAGS = ("del", "moveFrom", "Fallback", "rt")
"""Tracked deletions, the compatibility copy of a text box, and ruby annotations."""
_FALSE_VALUES = ("0", "false", "off")
_MAX_STYLE_DEPTH = 20


def read_styles(events: Iterable[XmlEvent]) -> dict[str | None, Formatting]:
    """Return the formatting of each style id, including what the style inherits."""
    elements = {
        _get_attribute(element, "styleId"): element
        for event, tag, element in events
        if (event, tag) == ("end", "style")
    }

    def resolve_style(style_id: str | None, depth: int) -> Formatting:
        if style_id is None or style_id not in elements or depth > _MAX_STYLE_DEPTH:
            return {}
        parent_id = _get_attribute(elements[style_id].find("{*}basedOn"), "val")
        return resolve_style(parent_id, depth + 1) | _read_formatting(elements[style_id].find("{*}rPr"), {})

    return {style_id: resolve_style(style_id, 0) for style_id in elements}


def iter_paragraphs(events: Iterable[XmlEvent], styles: dict[str | None, Formatting]) -> Iterator[str]:
    """Yield each paragraph's text. A note is skipped if its reference in an earlier part isn't displayed."""
    omitted_notes: set[tuple[str, str | None]] = set()
    # A text box nests a paragraph inside another.
    run_stack: list[list[_Run]] = [[]]
    formatting_stack: list[Formatting] = [{}]
    pending_runs: list[_Run] = []  # of paragraphs that are merged with the next one
    run_formatting: Formatting = {}
    ignored_element = None
    for event, tag, element in events:
        is_hidden = ignored_element is not None or run_formatting.get("vanish")
        if tag in ("footnoteReference", "endnoteReference") and is_hidden:
            omitted_notes.add((tag.removesuffix("Reference"), _get_attribute(element, "id")))
        if ignored_element is not None:
            ignored_element = None if element is ignored_element else ignored_element
        elif event == "start":
            if tag == "p":
                run_stack.append([])
                formatting_stack.append({})
            elif tag == "r":
                run_formatting = formatting_stack[-1]
            elif tag in _IGNORED_TAGS or (
                tag in ("footnote", "endnote") and (tag, _get_attribute(element, "id")) in omitted_notes
            ):
                ignored_element = element
        elif tag == "t" or tag in _CHARACTERS_BY_TAG:
            if not is_hidden:
                text = _CHARACTERS_BY_TAG.get(tag) or element.text or ""
                run_stack[-1].append((text, run_formatting.get("vertAlign", False)))
        elif tag == "rPr":
            run_formatting = formatting_stack[-1] | _read_formatting(element, styles)
        elif tag == "pStyle" and element.getparent().getparent().tag.rpartition("}")[2] == "p":
            formatting_stack[-1] = styles.get(_get_attribute(element, "val"), {})
        elif tag == "ddList" and not is_hidden:
            run_stack[-1].append((_get_selected_entry(element), False))
        elif tag == "p":
            formatting_stack.pop()
            pending_runs += run_stack.pop()
            if not _merges_with_next(element):
                yield _join_runs(pending_runs)
                pending_runs = []
            element.clear()
        elif tag in ("tc", "txbxContent", "body", "footnote", "endnote") and pending_runs:
            yield _join_runs(pending_runs)
            pending_runs = []
    yield _join_runs(pending_runs)


def _get_attribute(element: Element | None, name: str) -> str | None:
    attributes = () if element is None else element.items()
    return next((value for key, value in attributes if key.rpartition("}")[2] == name), None)


def _read_formatting(properties: Element | None, styles: dict[str | None, Formatting]) -> Formatting:
    formatting: Formatting = {}
    if properties is not None:
        for child in properties.iterchildren("{*}rStyle", "{*}vanish", "{*}vertAlign"):
            tag, value = child.tag.rpartition("}")[2], _get_attribute(child, "val")
            if tag == "rStyle":
                formatting = styles.get(value, {}) | formatting
            else:
                formatting[tag] = value == "superscript" if tag == "vertAlign" else value not in _FALSE_VALUES
    return formatting


def _merges_with_next(paragraph: Element) -> bool:
    """Return whether the paragraph is a drop cap, or its paragraph mark is deleted or hidden."""
    if not len(paragraph) or not (properties := paragraph[0]).tag.endswith("pPr"):
        return False
    for child in properties.iterchildren("{*}framePr", "{*}rPr"):
        is_drop_cap = _get_attribute(child, "dropCap") in ("drop", "margin")
        is_deleted = next(child.iterchildren("{*}del", "{*}moveFrom"), None) is not None
        if is_drop_cap or is_deleted or _read_formatting(child, {}).get("vanish"):
            return True
    return False


def _get_selected_entry(drop_down: Element) -> str:
    entries = [_get_attribute(entry, "val") or "" for entry in drop_down.iterchildren("{*}listEntry")]
    selected_index = _get_attribute(drop_down.find("{*}result"), "val") or "0"
    return next((entry for index, entry in enumerate(entries) if str(index) == selected_index), "")


def _join_runs(runs: list[_Run]) -> str:
    text = ""
    for is_superscript, group in groupby(runs, itemgetter(1)):
        part = "".join(map(itemgetter(0), group))
        text += format_superscript(part, text) if is_superscript else part
    return text
