"""Extracts the article of a web page with trafilatura. A short page keeps all but its boilerplate."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from charset_normalizer.utils import any_specified_encoding
from lxml import etree

from docevent.errors import require_extra
from docevent.formats.documents.blocks import SUPERSET_ENCODINGS, Metadata
from docevent.formats.documents.html_metadata import extract_metadata
from docevent.formats.documents.html_tree import (
    HIDDEN_CONDITION,
    Element,
    iter_text_blocks,
    parse_html,
    simplify_tree,
)
from docevent.formats.source import Source

with require_extra("documents", "Reading HTML"), warnings.catch_warnings(action="ignore"):
    from trafilatura import bare_extraction

logging.getLogger("trafilatura").propagate = False

_MIN_ARTICLE_LENGTH = 500
"""In fewer characters, an article can't be distinguished from boilerplate."""
_MIN_ANCHOR_LENGTH = 40
"""A block with this many characters is unlikely to also occur in a menu."""
_MIN_PARAGRAPH_LENGTH = 120
"""A block with this many characters is included if it is adjacent to the article."""
_MAX_ELEMENT_COUNT = 10_000
"""A larger page is a book or a table rather than an article, and extraction would be too slow."""

_BOILERPLATE_XPATH = (
    "descendant::*[self::nav or self::button or self::dialog or self::noscript"
    f" or {HIDDEN_CONDITION}"
    " or self::aside and .//a and not(.//p[not(a)] | .//blockquote)"
    " or (self::aside or self::footer or self::header and not(.//h1)) and not(ancestor::article)"
    " or @role='navigation' or @role='banner' or @role='contentinfo' or @role='complementary']"
)
_BOILERPLATE_CLASS = re.compile(
    r"(?<!\S)(?:(?:site|main|top)[-_])?"
    r"(?:menu|nav|navbar|navigation|sidebar|footer|breadcrumbs?|comments|ads?|advert(?:isement)?"
    r"|related[-_](?:articles|links|posts|stories)"
    r"|cookie[-_]\w+|share[-_](?:bar|buttons|links))(?!\S)",
    re.IGNORECASE,
)
_CONTAINS_ARTICLE = etree.XPath("boolean(self::body | descendant-or-self::main | .//h1)")
_MAY_WRAP_ARTICLE = etree.XPath(
    "boolean(self::noscript | @hidden | @style | self::*[contains(@class, 'sidebar')])"
)
"""Scripts may unhide an element, and the class `sidebar` may only mean that the layout has a sidebar."""
_INLINE_TAGS = "abbr b big cite code em font i ins mark q small span strong sub sup time tt u".split()
_TRAFILATURA_BLOCK_TAGS = frozenset("cell code div head item list p quote row table".split())
_AUTODETECTED_ENCODINGS = ("utf", "ascii", "latin_1", "cp1252")


def extract_blocks(source: Source, meta: Metadata) -> list[str]:
    root = parse_html(source.read_text(_get_declared_encoding(source)), source.name)
    meta.update(extract_metadata(root))
    if source.suffix == ".pdf":
        source.context.add_warning("web pages named .pdf, probably failed downloads", source.name)
    simplify_tree(root)
    all_blocks = list(iter_text_blocks(root))
    _remove_boilerplate(root)
    content_blocks = list(filter(_remove_whitespace, iter_text_blocks(root)))
    blocks = _select_article_blocks(root, content_blocks) or content_blocks or all_blocks
    return blocks if _count_characters(blocks) else [meta.get("title", "")]


def _remove_boilerplate(root: Element) -> None:
    """Clear navigation and similar elements, unless an unclosed tag has nested the article in them."""
    elements_by_class = (
        element
        for element in root.iterdescendants("div", "ul", "section")
        if _BOILERPLATE_CLASS.search(f"{element.get('id', '')} {element.get('class', '')}")
    )
    paragraph_lengths = _compute_paragraph_lengths(root)
    min_wrapper_length = max(2 * _MIN_PARAGRAPH_LENGTH, 0.8 * paragraph_lengths[root])
    for element in [*root.xpath(_BOILERPLATE_XPATH), *elements_by_class]:
        is_wrapper = _MAY_WRAP_ARTICLE(element) and paragraph_lengths[element] >= min_wrapper_length
        if not (is_wrapper or _CONTAINS_ARTICLE(element)):
            element.clear(keep_tail=True)


def _compute_paragraph_lengths(root: Element) -> Counter[Element]:
    """Return, for each element, the number of characters in the <p> elements of its subtree."""
    text_lengths, paragraph_lengths = Counter[Element](), Counter[Element]()
    for _, element in etree.iterwalk(root):  # post-order
        text_lengths[element] = _count_characters([element.text or ""]) + sum(
            text_lengths[child] + _count_characters([child.tail or ""]) for child in element
        )
        paragraph_lengths[element] = (
            text_lengths[element]
            if element.tag == "p"
            else sum(paragraph_lengths[child] for child in element)
        )
    return paragraph_lengths


def _select_article_blocks(root: Element, blocks: list[str]) -> list[str] | None:
    """Return the contiguous blocks that cover trafilatura's result, which has gaps even inside sentences."""
    if (
        _count_characters(blocks) < _MIN_ARTICLE_LENGTH
        or root.xpath("count(descendant::*)") > _MAX_ELEMENT_COUNT
    ):
        return None
    extracted_keys = _run_trafilatura(root)
    keys = list(map(_remove_whitespace, blocks))
    anchors = [
        index for index, key in enumerate(keys) if key in extracted_keys and len(key) >= _MIN_ANCHOR_LENGTH
    ]
    if not anchors:
        return None
    is_content = [False, *(key in extracted_keys or len(key) >= _MIN_PARAGRAPH_LENGTH for key in keys), False]
    # A single other block between two content blocks, such as a caption, is included.
    is_included = [
        is_content[index + 1] or (is_content[index] and is_content[index + 2]) for index in range(len(keys))
    ]
    start, end = anchors[0], anchors[-1] + 1
    while start and is_included[start - 1]:
        start -= 1
    while end < len(blocks) and is_included[end]:
        end += 1
    if _count_characters(blocks[start:end]) < max(
        _MIN_ARTICLE_LENGTH, 0.9 * _count_characters(extracted_keys)
    ):
        return None
    headline = root.xpath("string((//article//h1 | //main//h1)[1])") or root.xpath("string(//h1)")
    has_headline = _remove_whitespace(headline) in keys[start:end]
    return ([] if has_headline else [" ".join(headline.split())]) + blocks[start:end]


def _run_trafilatura(root: Element) -> set[str]:
    """Return the blocks that trafilatura extracts, without whitespace."""
    page = deepcopy(root)
    etree.strip_tags(page, *_INLINE_TAGS)
    with suppress(RecursionError):
        extraction: Any = bare_extraction(page, fast=True, favor_recall=True, include_comments=False)
        if extraction:
            return set(map(_remove_whitespace, iter_text_blocks(extraction.body, _TRAFILATURA_BLOCK_TAGS)))
    return set()


def _remove_whitespace(block: str) -> str:
    return "".join(block.split())


def _count_characters(blocks: Iterable[str]) -> int:
    return sum(len(_remove_whitespace(block)) for block in blocks)


def _get_declared_encoding(source: Source) -> str | None:
    """Return the encoding of the <meta> tag, unless the page has since been re-encoded as UTF-8."""
    encoding = any_specified_encoding(source.head)
    is_utf8 = not source.head.isascii() and "\ufffd" not in source.head_text[:-1]
    if not encoding or encoding.startswith(_AUTODETECTED_ENCODINGS) or is_utf8:
        return None
    return SUPERSET_ENCODINGS.get(encoding, encoding)
