"""Decides whether a hyphen at the end of a PDF line divides a word or belongs to a compound."""

import json
import re
from functools import cache
from importlib.resources import files

_LINE_END_HYPHEN = re.compile(r"-\n(?=(\w*))")
_INFLECTIONS = ("", "s", "es", "d", "ed", "ing", "ly")
_PREFIXES = ("com", "con", "dis", "mis", "pro", "sur")
_MIN_STEM_LENGTH = 4


def resolve_hyphens(texts: list[str]) -> list[str]:
    """Spell a word that is split across lines as the document does elsewhere, or else as the vocabulary does.

    Without such evidence the hyphen and the line break remain, and detection decides with its tokenizer.
    """
    words = {word.strip(".,;:!?()\"'“”‘’") for word in set(" ".join(texts).lower().split())}

    def resolve_hyphen(match: re.Match[str]) -> str:
        preceding = match.string[max(match.start() - 30, 0) : match.start()]
        left, right = re.match(r"\w*", preceding[::-1])[0][::-1], match[1]  # type: ignore[index]
        if f"{left}-{right}".lower() in words or not (left.isalpha() and right.isalpha()):
            return "-"
        if (left + right).lower() in words:
            return ""
        if right.istitle():
            return "-"
        # In "face-to-face" or "tit-for-tat", two adjacent parts may spell a word coincidentally.
        is_in_compound = preceding.removesuffix(left).endswith("-")
        return "" if not is_in_compound and _is_english_word(left.lower(), right.lower()) else match[0]

    return [_LINE_END_HYPHEN.sub(resolve_hyphen, text) for text in texts]


def _is_english_word(left: str, right: str) -> bool:
    """Return whether the parts spell a word, and don't also form a compound as "run" and "off" do."""
    word, vocabulary = left + right, _load_vocabulary()
    if min(len(left), len(right)) < 2:  # typesetters leave two letters on each line, unlike in "e-mail"
        return False
    is_affixed = left in _PREFIXES or right in _INFLECTIONS
    if len(left) > 2 and left in vocabulary and right in vocabulary and not is_affixed:
        return False
    stems = {word.removesuffix(inflection) for inflection in _INFLECTIONS}
    min_stem_length = _MIN_STEM_LENGTH if is_affixed else max(_MIN_STEM_LENGTH, len(left) + 2)
    return any(stem in vocabulary and len(stem) >= min_stem_length for stem in stems)


@cache
def _load_vocabulary() -> frozenset[str]:
    """The bundled WordPiece vocabulary lists about 20,000 frequent English words."""
    tokenizer = json.loads(files("docevent").joinpath("models", "news", "tokenizer.json").read_bytes())
    return frozenset(tokenizer["model"]["vocab"])
