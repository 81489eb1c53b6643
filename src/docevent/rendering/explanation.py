"""Formats an event's explanation as lines of text for a page or a terminal."""

from collections.abc import Mapping
from typing import Any


def describe_explanation(meta: Mapping[str, Any]) -> list[str]:
    """Return the explanation in an event's `meta`, excluding its context sentences.

    The list is empty if there is no explanation, or if its keys hold user metadata of another shape.
    """
    lines = []
    try:
        if example := meta.get("nearest_example"):
            lines.append(f"Nearest example ({example['similarity']:.2f}): {example['text']}")
        if words := meta.get("attended_words"):
            weights = ", ".join(f"{word['text']} {word['weight']:.2f}" for word in words)
            lines.append(f"Attended words: {weights}")
        for sentence in meta.get("attended_sentences", ()):
            lines.append(f"Attended sentence ({sentence['weight']:.2f}): {sentence['text']}")
        if alternatives := meta.get("other_types"):
            scores = ", ".join(f"{entry['type']} {entry['score']:.2f}" for entry in alternatives)
            lines.append(f"Next types: {scores}")
    except LookupError, TypeError, ValueError:
        return []
    return lines
