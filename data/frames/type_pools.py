"""Groups the output of `prepare.py` by type, for sampling episodes."""

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import docevent
from docevent import Document, Event, segmentation
from docevent.pipeline.arrays import FloatArray, IntArray
from docevent.pipeline.few_shot.spelling import stem_words

SENTENCES_FILE = "sentences.jsonl"
DESCRIPTIONS_FILE = "descriptions.json"
MIN_POSITIVE_COUNT = 10
MATCHER_TYPE_INTERVAL = 6
FULLY_LABELLED_SOURCES = "maven", "news"


@dataclass(eq=False)
class TypePool:
    label: str
    """SOURCE/NAME"""
    description: str
    positives: list[Document] = field(default_factory=list)
    hard_negatives: list[Document] = field(default_factory=list)
    """Sentences with one of the type's trigger words in another sense or with other arguments."""
    stems: set[str] = field(default_factory=set)

    @property
    def source(self) -> str:
        return self.label.partition("/")[0]

    @property
    def name(self) -> str:
        return self.label.partition("/")[2]

    @property
    def is_for_matcher(self) -> bool:
        """The matcher trains on types that the encoder never saw, as a user's types are."""
        return zlib.crc32(self.name.encode()) % MATCHER_TYPE_INTERVAL == 0

    def get_triggers(self, sentence: Document) -> list[Event]:
        return [event for event in sentence.events or () if event.type == self.label]

    def label_triggers(self, sentence: Document, word_offsets: IntArray, labels: FloatArray) -> None:
        """In `labels`, [word_count], set each trigger's head word to 1 and its other words to -1."""
        for event in self.get_triggers(sentence):
            head = segmentation.find_head_word(sentence.text, event.start, event.end)
            for span, label in ((event.start, event.end), -1), (head, 1):
                labels[segmentation.find_overlapping(word_offsets, *span)] = label


def read_type_pools(directory: Path) -> tuple[list[TypePool], dict[str, list[Document]]]:
    """Return the pools, and all sentences of each source."""
    descriptions = json.loads((directory / DESCRIPTIONS_FILE).read_text(encoding="utf-8"))
    pools: dict[str, TypePool] = {}
    sentences_by_source = defaultdict(list)
    sentences_by_stem = defaultdict(list)
    for sentence in docevent.read(directory / SENTENCES_FILE):
        source = sentence.meta["source"]
        sentences_by_source[source].append(sentence)
        labelled_stems = []
        for label in dict.fromkeys(event.type for event in sentence.events or ()):
            pool = pools.setdefault(label, TypePool(label, descriptions.get(label, "")))
            pool.positives.append(sentence)
            labelled_stems = get_head_stems(sentence, pool.get_triggers(sentence))
            pool.stems.update(labelled_stems)
        if source in FULLY_LABELLED_SOURCES:
            labelled_stems = stem_words(sentence.text.lower().split())
        for stem in dict.fromkeys(labelled_stems):
            sentences_by_stem[source, stem].append(sentence)
        if label := sentence.meta.get("negative_of"):
            pools[label].hard_negatives.append(sentence)
    usable_pools = [pool for pool in pools.values() if len(pool.positives) >= MIN_POSITIVE_COUNT]
    for pool in usable_pools:
        if pool.source != "written":
            pool.hard_negatives = _find_hard_negatives(pool, sentences_by_stem)
    return usable_pools, sentences_by_source


def get_head_stems(sentence: Document, triggers: list[Event]) -> list[str]:
    spans = (segmentation.find_head_word(sentence.text, event.start, event.end) for event in triggers)
    return stem_words([sentence.text[start:end].lower() for start, end in spans])


def _find_hard_negatives(
    pool: TypePool, sentences_by_stem: dict[tuple[str, str], list[Document]]
) -> list[Document]:
    """A stem contributes no more negatives than it has positives, so a rare trigger doesn't dominate."""
    negatives = []
    for stem in sorted(pool.stems):
        sentences = sentences_by_stem[pool.source, stem]
        others = [sentence for sentence in sentences if not pool.get_triggers(sentence)]
        negatives += others[: len(sentences) - len(others)]
    return negatives
