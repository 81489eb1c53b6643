"""Builds a document from the text blocks of a formatted file: headings, paragraphs and table cells."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from docevent.document import Document
from docevent.formats.source import Source

type Metadata = dict[str, Any]

SUPERSET_ENCODINGS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
"""Browsers and mail programs decode these declared encodings as their supersets."""

# Soft hyphens and ligatures would change how a word is tokenized.
_TYPOGRAPHY_CHARACTER = re.compile("[\xadﬀ-ﬆ]")
_TYPOGRAPHY_TABLE = str.maketrans(
    {"\xad": "", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
)
_SOFT_HYPHEN_LINE_END = re.compile(r"\xad\r?\n *")
_BLANK_LINES = re.compile(r"\n{3,}")


def read_blocks(
    source: Source, extract_blocks: Callable[[Source, Metadata], Iterable[str]]
) -> Iterator[Document]:
    """Yield one document. Blocks are separated by blank lines, so that no sentence spans two blocks."""
    if source.context.is_requested(source.id):
        meta: Metadata = {}
        text = "\n\n".join(filter(None, map(_normalize_block, extract_blocks(source, meta))))
        if not text:
            source.context.add_warning("documents without any text", source.name)
        yield Document(text, source.id, meta=meta, source=source.name)


def _normalize_block(block: str) -> str:
    if _TYPOGRAPHY_CHARACTER.search(block):
        block = _SOFT_HYPHEN_LINE_END.sub("", block).translate(_TYPOGRAPHY_TABLE)
    lines = (" ".join(line.split()) for line in block.splitlines())
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()
