"""Composes the accents that a PDF file draws as separate glyphs, as LaTeX's default font encoding does."""

import re
import unicodedata
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

REMOVED_CHARACTER = "\uffff"
"""Takes the index of a composed accent, so that the other characters keep theirs."""

_COMBINING_MARKS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{''.join(_COMBINING_MARKS)}]")
_MAX_ACCENT_COUNT = 2000
_MAX_CENTER_DISTANCE = 0.2
"""The horizontal distance between the centres of an accent and its letter, in font sizes."""


def compose_accents(characters: str, indices: Any, origins: Any, get_center: Callable[[int], float]) -> str:
    """Return `characters` with each accent merged into the letter that it overlaps.

    The match is geometric, because PDFium moves a raised accent away from its letter. `origins` are the
    positions of the characters at `indices`, and `get_center` returns an x coordinate, both in font sizes.
    """
    if not _ACCENT.search(characters):
        return characters
    composed = list(characters)
    for match in islice(_ACCENT.finditer(characters), _MAX_ACCENT_COUNT):
        offsets = origins - origins[np.searchsorted(indices, match.start())]
        center = get_center(match.start())
        for index in indices[(abs(offsets.real) < 1) & (abs(offsets.imag) < 0.6)][:10].tolist():
            letter = unicodedata.normalize(
                "NFC", composed[index].replace("ı", "i") + _COMBINING_MARKS[match[0]]
            )
            if (
                len(letter) == 1
                and letter.isalpha()
                and abs(get_center(index) - center) < _MAX_CENTER_DISTANCE
            ):
                composed[index], composed[match.start()] = letter, REMOVED_CHARACTER
                break
    return "".join(composed)
