"""Records the languages of the training data, and checks that the encoder supports its scripts."""

import json
import logging
import math
import reprlib
from collections import Counter
from collections.abc import Sequence

from docevent.errors import InputError
from docevent.models.directory import ModelDirectory
from docevent.normalization import normalize_text
from docevent.pipeline.language import identify_languages
from docevent.pipeline.tokenization import DocumentTokenizer, TokenizedDocument
from docevent.segmentation import find_overlapping
from docevent.training.labels import Labels

logger = logging.getLogger("docevent")

_MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MAX_SAMPLE_SEGMENTS = 20_000
_MIN_UNREADABLE_TRIGGERS = 3  # fewer are stray symbols, unless they are most of the data


def identify_training_languages(
    documents: Sequence[TokenizedDocument], labels: Sequence[Labels], initial_model: ModelDirectory | None
) -> list[str] | None:
    """Return the languages of `documents` and of `initial_model`, or None if the data's are unknown."""
    segments = [
        (tokenized, index)
        for tokenized, document_labels in zip(documents, labels, strict=True)
        for index, (words, _) in enumerate(tokenized.segments)
        if document_labels.probabilities[words.start : words.stop].any()  # a teacher skips other languages
    ]
    languages = identify_languages(
        normalize_text(tokenized.document.text[slice(*tokenized.get_segment_offsets(index))]).text
        for tokenized, index in segments[:: math.ceil(len(segments) / _MAX_SAMPLE_SEGMENTS) or 1]
    )
    inherited = initial_model.manifest.languages if initial_model else None
    return languages and list(dict.fromkeys([*languages, *(inherited or ())]))


def validate_trigger_scripts(documents: Sequence[TokenizedDocument], tokenizer: DocumentTokenizer) -> None:
    """Raise InputError if most triggers of a type have a word that is the tokenizer's unknown token."""
    unknown_id = _get_unknown_token_id(tokenizer)
    totals, unreadable = Counter[str](), Counter[str]()
    examples: dict[str, tuple[str, str | None]] = {}
    for tokenized in documents:
        for event in tokenized.document.events or ():
            totals[event.type] += 1
            words = find_overlapping(tokenized.word_offsets, event.start, event.end)
            if any(
                tokenized.document.text[offset].isalpha()
                and unknown_id in tokenized.token_ids[start:end].tolist()
                for offset, (start, end) in zip(
                    tokenized.word_offsets[words, 0], tokenized.word_tokens[words, :2], strict=True
                )
            ):
                unreadable[event.type] += 1
                examples.setdefault(event.type, (event.text, tokenized.document.location))
    hint = f"Set `encoder` to a multilingual encoder, such as {_MULTILINGUAL_ENCODER}."
    for event_type, count in unreadable.most_common():
        if 2 * count > totals[event_type] and (
            count >= _MIN_UNREADABLE_TRIGGERS or 2 * unreadable.total() > totals.total()
        ):
            text, location = examples[event_type]
            raise InputError(
                f"the encoder's vocabulary lacks the script of {count} of the {totals[event_type]} "
                f"triggers of type {event_type!r}, such as {reprlib.repr(text)}. {hint}",
                location,
            )
    if unreadable:
        logger.warning(
            "The encoder's vocabulary lacks the script of %d triggers. %s", unreadable.total(), hint
        )


def _get_unknown_token_id(tokenizer: DocumentTokenizer) -> int | None:
    """Return None for a byte-level tokenizer, which has no unknown token."""
    model = json.loads(tokenizer.backend.to_str())["model"]
    unknown_id: int | None = model.get("unk_id")
    return tokenizer.backend.token_to_id(model["unk_token"]) if model.get("unk_token") else unknown_id
