"""Represents raised text in plain text, so that a footnote mark never fuses with its word."""

import re

SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"

_SUPERSCRIPT_TABLE = str.maketrans("0123456789+-−", SUPERSCRIPT_DIGITS + "⁺⁻⁻")
_NUMBER = re.compile(r"[-−+]?[0-9]+[-−+]?")
_FOOTNOTE_MARK = re.compile(r"\(?((?:[0-9]+|[a-z]|[ivx]+)(?: ?[-–,;] ?(?:[0-9]+|[a-z]))*)[),]?")
_ABBREVIATION_SUFFIXES = frozenset("st nd rd th d e er re ème o a º ª".split())


def format_superscript(text: str, preceding_text: str) -> str:
    """Return a number in superscript digits, another footnote mark in brackets, and `1st` as it is."""
    mark, previous_character = text.strip(), preceding_text[-1:]
    if previous_character.isdecimal() and mark.lower() in _ABBREVIATION_SUFFIXES:
        return text
    if _NUMBER.fullmatch(mark):
        formatted = mark.translate(_SUPERSCRIPT_TABLE) + ("" if preceding_text.strip() else " ")
    elif match := _FOOTNOTE_MARK.fullmatch(mark):
        formatted = f"[{match[1]}]"
    else:
        is_word_end = len(preceding_text) > 2 and preceding_text[-3:].isalpha()
        formatted = f" {mark}" if is_word_end and mark[:1].isalnum() else mark
    return text.replace(mark, formatted, 1)
