"""Markdown (CommonMark with tables): the rendered text."""

import re
from collections.abc import Iterator
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from docevent.dates import parse_date
from docevent.document import Document
from docevent.formats import limits
from docevent.formats.documents.blocks import Metadata, read_blocks
from docevent.formats.documents.superscripts import format_superscript
from docevent.formats.source import Source

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

SUFFIXES = (".md", ".markdown")

_FRONT_MATTER = re.compile(r"(---|\+\+\+) *+\n([\w-]++ *+[:=].*?)\n\1 *+(?:\n|\Z)", re.DOTALL)
_FRONT_MATTER_FIELD = re.compile(
    r"""^(\w++) *+[:=] *+(?:"(.*)"|'(.*)'|([^\s>|].*?))(?: +#.*)? *$""", re.MULTILINE
)
_DATE_KEYS = ("publishdate", "pubdate", "published_at", "published", "date")
_INLINE_TAG = re.compile(r"</?(?:br|sup|del|span|a)\b", re.IGNORECASE)
"""The tags that affect the text. Others may be placeholders in prose, such as <name>."""
_FOOTNOTE_LABEL = re.compile(r"\[\^([^][\s]++)\](:?)")
_CARET_SUPERSCRIPT = re.compile(r"\^([\d,–-]++)\^")


def matches(source: Source) -> bool:
    return source.suffix in SUFFIXES


def read(source: Source) -> Iterator[Document]:
    return read_blocks(source, _extract_blocks)


@cache
def _get_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # The parser silently drops content below `maxNesting`, so MAX_NESTING must be exceeded first.
    return MarkdownIt("js-default", {"html": True, "maxNesting": limits.MAX_NESTING + 2})


def _extract_blocks(source: Source, meta: Metadata) -> Iterator[str]:
    from docevent.formats.documents.html_tree import extract_visible_blocks

    text = re.sub(r"\r\n?", "\n", source.read_text())
    if match := _FRONT_MATTER.match(text):
        meta.update(_read_front_matter(match[2]))
        text = text[match.end() :]
    for token in _get_parser().parse(_number_footnotes(text)):
        limits.check_nesting(token.level, source.name)
        if token.type == "html_block":
            yield from extract_visible_blocks(token.content, source.name)
        elif token.children is None:
            yield token.content
        elif any(map(_is_inline_tag, token.children)):
            markup = "".join(map(_render_html, token.children))
            yield from extract_visible_blocks(markup, source.name)
        else:
            yield "".join(map(_render_text, token.children, [None, *token.children], strict=False))


def _read_front_matter(front_matter: str) -> Metadata:
    """Return the front matter verbatim, with its top-level title and date. It is YAML or TOML."""
    fields = {
        key.lower(): double_quoted.replace('\\"', '"') + single_quoted.replace("''", "'") + plain
        for key, double_quoted, single_quoted, plain in reversed(_FRONT_MATTER_FIELD.findall(front_matter))
    }
    date = next(filter(None, (parse_date(fields.get(key, "")) for key in _DATE_KEYS)), None)
    meta = {"front_matter": front_matter, "title": fields.get("title"), "date": date}
    return {key: value for key, value in meta.items() if value}


def _number_footnotes(text: str) -> str:
    """Replace the labels of defined footnotes, which CommonMark lacks, with superscript numbers."""
    labels = dict.fromkeys(re.findall(rf"(?m)^ *{_FOOTNOTE_LABEL.pattern}(?<=:)", text))
    numbers = {label: number for number, (label, _) in enumerate(labels, 1)}

    def replace_label(match: re.Match[str]) -> str:
        if match[1] not in numbers:
            return match[0]
        is_definition = match[2] and not text[max(match.start() - 1, 0) : match.start()].strip()
        return (
            f"\n<sup>{numbers[match[1]]}</sup>"
            if is_definition
            else f"<sup>{numbers[match[1]]}</sup>{match[2]}"
        )

    return _FOOTNOTE_LABEL.sub(replace_label, text) if numbers else text


def _is_inline_tag(token: Token) -> bool:
    return token.type == "html_inline" and bool(_INLINE_TAG.match(token.content))


def _render_html(token: Token) -> str:
    if _is_inline_tag(token):
        return token.content
    return {"hardbreak": "<br>", "softbreak": "\n"}.get(token.type) or escape(_render_text(token, None))


def _render_text(token: Token, previous: Token | None) -> str:
    if token.type == "softbreak":
        return "\n" if previous and previous.content.endswith(("-", "\xad")) else " "
    if token.type == "text":
        return _CARET_SUPERSCRIPT.sub(
            lambda match: format_superscript(match[1], match.string[: match.start()]), token.content
        )
    return {"hardbreak": "\n", "html_inline": "", "image": ""}.get(token.type, token.content)
