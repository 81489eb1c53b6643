"""Checks that the column or key whose name suggests the text contains the prose.

A name alone is unreliable: `sentence` may be a prison term, and `article` a section of a law.
"""

import re
from collections.abc import Mapping, Sequence

_WORD = re.compile(r"[\u2e80-\u9fff]{1,2}|[^\s\u2e80-\u9fff]+")
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»)\s]*\Z")
_AMBIGUOUS_NAMES = ("sentence", "article")
_SAMPLE_LENGTH = 400
_MIN_PROSE_WORDS = 3
_MIN_SENTENCE_WORDS = 4
_CERTAIN_PROSE_WORDS = 12
"""A column with this mean word count is prose even without punctuation."""


def find_competing_fields[Key](
    text_key: Key, samples: Mapping[Key, Sequence[object]], *, name: str
) -> list[Key]:
    """Return the fields that contain prose, if the sampled values of `text_key` don't.

    `name` is the field's normalized name. `text` is rejected only if its values have at most two words.
    """
    word_count, is_punctuated = _measure_values(samples[text_key])
    is_ambiguous_name = name in _AMBIGUOUS_NAMES
    if word_count >= (_MIN_PROSE_WORDS if name == "text" else _CERTAIN_PROSE_WORDS):
        return []
    if is_punctuated and (word_count >= _MIN_SENTENCE_WORDS or not is_ambiguous_name):
        return []
    measures = {
        key: _measure_values(values)
        for key, values in samples.items()
        if key != text_key and (is_ambiguous_name or not _are_names(values))
    }
    return [
        key
        for key, (other_count, is_other_punctuated) in measures.items()
        if other_count > word_count
        and (other_count >= 2 * max(word_count, _MIN_PROSE_WORDS) or is_other_punctuated)
        and (other_count >= _MIN_PROSE_WORDS or not is_punctuated)
    ]


def is_sentence(value: str) -> bool:
    word_count, is_punctuated = _measure_values([value])
    return is_punctuated and word_count >= _MIN_PROSE_WORDS


def _are_names(values: Sequence[object]) -> bool:
    """Return whether the values are names, addresses or user agents: mixed case, but few lower-case words."""
    words = [word for text in _list_texts(values) for word in text[:_SAMPLE_LENGTH].split()]
    capitalized_count = sum(word[0].isupper() and not word.isupper() for word in words)
    return 2 * sum(word.islower() for word in words) < capitalized_count


def _list_texts(values: Sequence[object]) -> list[str]:
    decoded_values = (
        value.decode(errors="replace") if isinstance(value, bytes) else value for value in values
    )
    return [value for value in decoded_values if isinstance(value, str) and value.strip()]


def _measure_values(values: Sequence[object]) -> tuple[float, bool]:
    """Return the mean word count of the non-blank strings, and whether most of them end like a sentence."""
    if not (texts := _list_texts(values)):
        return 0, False
    punctuated_count = sum(bool(_SENTENCE_END.search(text[-_SAMPLE_LENGTH:])) for text in texts)
    word_count = sum(len(_WORD.findall(text[:_SAMPLE_LENGTH])) for text in texts)
    return word_count / len(texts), 2 * punctuated_count > len(texts)
