"""DENSS's type vectors (section 1.3): each trigger is replaced by its type's name, which is then encoded."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import regex
import torch
from torch import Tensor

from docevent.pipeline.inputs import EncoderInput, build_segment_inputs
from docevent.training.dataset import Example
from docevent.training.model import TrainableModel

_MAX_SENTENCES_PER_TAG = 32  # more barely change the mean, and cost as much as an epoch
_BATCH_TOKENS = 1024
_PARENT_PREFIX = regex.compile(r"^.*[.:/](?=.*\w)")
_NAME_WORD = regex.compile(r"\p{Lu}?[\p{Ll}\p{M}]+|\p{Lu}+(?!\p{Ll})|[\p{Lo}\p{Lm}\p{M}]+|\p{N}+")


def verbalize_label(event_type: str) -> str:
    """Return "end position" for both `Personnel.End-Position` and `EndPosition`."""
    return " ".join(_NAME_WORD.findall(_PARENT_PREFIX.sub("", event_type))).lower() or "event"


class LabelEmbedder:
    def __init__(self, model: TrainableModel, examples: Sequence[Example]) -> None:
        self._model = model
        self._examples = examples

    @cached_property
    def substituted_inputs(self) -> tuple[list[EncoderInput], Tensor]:
        """Training sentences with names in place of their triggers, and the tag of each of their words."""
        inputs, word_tags = [], []
        sentence_counts: Counter[int] = Counter()
        for index in np.random.default_rng(0).permutation(len(self._examples)).tolist():
            example = self._examples[index]
            tokenized, start = example.context.tokenized, 0
            for segment in (tokenized.segments[number] for target in example.targets for number in target):
                tags = example.gold_tags[start : start + len(segment.words)].tolist()
                start += len(segment.words)
                if any(tag and sentence_counts[tag] < _MAX_SENTENCES_PER_TAG for tag in tags):
                    sentence_counts.update(set(tags))
                    offsets = tokenized.word_offsets[segment.words.start : segment.words.stop].tolist()
                    text, character_tags = self._substitute_names(tokenized.document.text, offsets, tags)
                    sentence = self._model.tokenizer.tokenize_sentence(text)
                    inputs += build_segment_inputs(self._model.tokenizer, sentence)
                    word_tags += [character_tags[offset] for offset in sentence.word_offsets[:, 0].tolist()]
        return inputs, torch.tensor(word_tags, dtype=torch.int64)

    @torch.no_grad()
    def update_embeddings(self, embeddings: Tensor) -> None:
        """Write each tag's mean vector into `embeddings`. An unseen tag copies its type's modal tag."""
        inputs, tags = self.substituted_inputs
        outputs = self._model.network.eval().encode_inputs(inputs, _BATCH_TOKENS)
        vectors = torch.cat([rows[1:] for rows in outputs]).float()
        tags = tags.to(vectors.device)
        counts = tags.bincount(minlength=len(embeddings))
        means = torch.zeros_like(embeddings).index_add_(0, tags, vectors) / counts.clamp(min=1)[:, None]
        embeddings[counts > 0] = means[counts > 0]
        prefix_count = len(self._model.tag_set.prefixes)
        by_type = embeddings[1:].view(-1, prefix_count, embeddings.shape[1])
        counts = counts[1:].view(-1, prefix_count)
        most_frequent = by_type[torch.arange(len(counts)), counts.argmax(dim=1)]
        is_unseen = (counts == 0) & counts.any(dim=1, keepdim=True)
        by_type.copy_(torch.where(is_unseen[..., None], most_frequent[:, None], by_type))

    def _substitute_names(
        self, text: str, offsets: list[list[int]], tags: list[int]
    ) -> tuple[str, list[int]]:
        """Return the sentence with a type name for each trigger word, and the tag of each character."""
        substituted, position = "", offsets[0][0]
        character_tags: list[int] = []
        for (start, end), tag in zip(offsets, tags, strict=True):
            word = f" {verbalize_label(self._model.tag_set.get_label(tag))} " if tag else text[start:end]
            substituted += text[position:start] + word
            character_tags += [tag] * (len(substituted) - len(character_tags))
            position = end
        return substituted, character_tags
