"""Writes a model's generated README.md."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from docevent.models.directory import ModelDirectory
from docevent.models.manifest import CARD_FILE

_HEADER = """\
---
library_name: docevent
pipeline_tag: token-classification
tags: [event-detection]
---

# Event detection model

Detects and classifies event triggers: `docevent detect article.txt --model DIRECTORY`.
"""
_SOURCE_HEADER = "\n---\n\nThe rest, including its scores, describes the model that supplied the weights.\n\n"
_FRONT_MATTER_OR_CHECKSUM = re.compile(r"\A---\n.*?\n---\n|<!-- generated \w+ -->\n", re.DOTALL)


def write_model_card(directory: Path, paragraphs: Iterable[str], source: ModelDirectory | None) -> None:
    """`source` supplied the weights. Its card is appended, since it states their training data and terms."""
    card = _HEADER + "".join(f"\n{paragraph}\n" for paragraph in paragraphs)
    if source and (path := source.path / CARD_FILE).is_file():
        source_card = path.read_text(encoding="utf-8", errors="replace")
        card += _SOURCE_HEADER + _FRONT_MATTER_OR_CHECKSUM.sub("", source_card)
    (directory / CARD_FILE).write_bytes(_append_checksum(card.encode(errors="replace")))


def is_generated_card(card: bytes) -> bool:
    """Return False if the card was edited after `write_model_card`."""
    return card == _append_checksum(card.rpartition(b"<!-- generated")[0])


def escape_markdown(text: str) -> str:
    return "".join(char if char.isalnum() or char in " .-/:" else f"&#{ord(char)};" for char in text)


def _append_checksum(card: bytes) -> bytes:
    return card + b"<!-- generated %08x -->\n" % zlib.crc32(card)
