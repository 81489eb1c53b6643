"""Parses HTML and splits a tree into text blocks. No link is followed and no resource is loaded."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree, html

from docevent.errors import InputError
from docevent.formats import limits
from docevent.formats.documents.superscripts import format_superscript

Element = Any

_BLOCK_TAGS = frozenset(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol p pre "
    "section summary table td th tr ul".split()
)
_INVISIBLE_TAGS = "title script style template svg iframe select noembed noframes rt rp del".split()
HIDDEN_CONDITION = (
    "@hidden or @style and (contains(translate(@style, 'DISPLAYNOE ', 'displaynoe'), 'display:none')"
    " or contains(translate(@style, ' ', ''), 'visibility:hidden'))"
)
"""An XPath predicate."""
_SUPERSCRIPT_XPATH = etree.XPath(
    "//sup | //a[starts-with(@href, '#') and string-length() < 4 and number() > 0]"
    " | //*[self::span or self::a][@role='doc-noteref' or contains(@class, 'FootnoteReference')"
    " or contains(translate(@style, ' ', ''), 'vertical-align:super')]"
)
_DROP_CAP_XPATH = etree.XPath(
    "//div[contains(translate(@class, 'DC-_', 'dc'), 'dropcap') and string-length(normalize-space()) < 3]"
)
_MAX_SUPERSCRIPT_LENGTH = 30
_SOURCE_LINE_BREAK = re.compile(r"\n(?<!\w-\n)(?<!\xad\n)")
"""A line break in the markup is a space, but after a hyphen it may divide a word."""
_DOCUMENT_END_TAG = re.compile(r"</(?:body|html)\s*+>", re.IGNORECASE)
"""Browsers continue parsing after these tags, but libxml2 stops."""


def parse_html(markup: str, location: str) -> Element:
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True, huge_tree=True
    )
    root = etree.fromstring(_DOCUMENT_END_TAG.sub("", markup).encode(errors="replace"), parser)
    if root is None:
        return html.Element("html")
    depth = 0
    for event, _ in etree.iterwalk(root, ("start", "end")):
        depth += 1 if event == "start" else -1
        limits.check_nesting(depth, location, limits.MAX_HTML_NESTING)
    for error in parser.error_log.filter_from_fatals():
        raise InputError(f"can't be read as HTML: {error.message.strip()}.", f"{location}:{error.line}")
    return root


def extract_visible_blocks(markup: str, location: str) -> list[str]:
    """Return all displayed text of a fragment that has neither scripts nor boilerplate."""
    root = parse_html(markup, location)
    simplify_tree(root)
    for element in root.xpath(f"descendant::*[{HIDDEN_CONDITION}]"):
        element.clear(keep_tail=True)
    return list(iter_text_blocks(root))


def simplify_tree(root: Element) -> None:
    """Remove invisible and deleted elements, and represent superscripts and drop caps in plain text."""
    etree.strip_elements(root, *_INVISIBLE_TAGS, with_tail=False)
    for element in _DROP_CAP_XPATH(root):
        element.tag, element.tail = "span", _sanitize_text((element.tail or "").lstrip())
    for element in _SUPERSCRIPT_XPATH(root):
        text = "".join(element.itertext())
        if len(text) > _MAX_SUPERSCRIPT_LENGTH or element.getparent() is None:
            continue
        preceding_text = _get_preceding_text(element)
        precedes_word = (element.tail or "")[:1].isalpha()  # the number that starts a footnote
        if element.tag == "a" and not preceding_text[-1:].strip() and (preceding_text or not precedes_word):
            continue  # a number that is a word of the sentence
        del element[:]
        element.text = _sanitize_text(format_superscript(text, preceding_text))


def _get_preceding_text(element: Element) -> str:
    """Return the nearest text before an inline element in its block."""
    while element.tag not in _BLOCK_TAGS and (parent := element.getparent()) is not None:
        if (sibling := element.getprevious()) is not None:
            return str(sibling.tail or "".join(sibling.itertext()) or " ")
        if parent.text:
            return str(parent.text)
        element = parent
    return ""


def _sanitize_text(text: str) -> str:
    """lxml parses control characters, but rejects them in assignments."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", text)


def iter_text_blocks(root: Element, block_tags: frozenset[str] = _BLOCK_TAGS) -> Iterator[str]:
    """Yield the text between consecutive start or end tags of `block_tags`."""
    parts: list[str] = []
    preformatted_depth = 0
    for event, element in etree.iterwalk(root, ("start", "end")):
        is_start = event == "start"
        if element.tag in block_tags:
            yield "".join(parts)
            parts.clear()
        if element.tag == "pre":
            preformatted_depth += 1 if is_start else -1
        elif element.tag in ("br", "lb") and is_start:
            parts.append("\n")
        if text := element.text if is_start else element.tail:
            parts.append(text if preformatted_depth else _SOURCE_LINE_BREAK.sub(" ", text))
    yield "".join(parts)
