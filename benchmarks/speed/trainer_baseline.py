"""The Hugging Face Trainer with default settings, used as in its token-classification example."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import transformers

from benchmarks.speed.options import PEER_ENCODER
from benchmarks.speed.peer_systems import list_bio_tags
from docevent import Document, Event, segmentation
from docevent.document import Span

IGNORE_INDEX = -100


class Example(NamedTuple):
    features: dict[str, Any]
    word_spans: list[Span]
    first_token_by_word: dict[int, int]


def encode_tags(document: Document, word_spans: list[Span]) -> list[str]:
    tags = ["O"] * len(word_spans)
    for event in document.events or ():
        indices = [
            index for index, (start, end) in enumerate(word_spans) if start < event.end and event.start < end
        ]
        for index in indices:
            tags[index] = f"{'B' if index == indices[0] else 'I'}-{event.type}"
    return tags


def decode_tags(word_spans: list[Span], tags: list[str]) -> list[Event]:
    """An I tag that doesn't continue an event of its type starts one, as in the example's scorer."""
    events: list[Event] = []
    for (start, end), (previous_tag, tag) in zip(word_spans, pairwise(["O", *tags]), strict=True):
        if tag[0] == "I" and previous_tag[2:] == tag[2:]:
            start = events.pop().start
        if tag != "O":
            events.append(Event(start, end, tag[2:]))
    return events


class TrainerBaseline:
    def __init__(self, documents: list[Document], output_directory: Path) -> None:
        transformers.set_seed(42)
        self._tags = list_bio_tags(
            sorted({event.type for document in documents for event in document.events or ()})
        )
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(PEER_ENCODER)
        self._trainer = transformers.Trainer(
            transformers.AutoModelForTokenClassification.from_pretrained(
                PEER_ENCODER, id2label=dict(enumerate(self._tags))
            ),
            transformers.TrainingArguments(str(output_directory), use_cpu=True),
            data_collator=transformers.DataCollatorForTokenClassification(self._tokenizer),
            train_dataset=[
                example.features for document in documents for example in self._iter_examples(document)
            ],
            processing_class=self._tokenizer,
        )

    def train_and_save(self) -> None:
        self._trainer.train()
        self._trainer.save_model()

    def detect_many(self, documents: list[Document]) -> Iterator[Document]:
        examples_by_document = [list(self._iter_examples(document)) for document in documents]
        dataset = [example.features for examples in examples_by_document for example in examples]
        predicted_rows = iter(self._trainer.predict(dataset).predictions.argmax(-1))
        for document, examples in zip(documents, examples_by_document, strict=True):
            events = []
            for example in examples:
                tag_ids, tags = next(predicted_rows), ["O"] * len(example.word_spans)
                for word_index, token_index in example.first_token_by_word.items():
                    tags[word_index] = self._tags[tag_ids[token_index]]
                events += decode_tags(example.word_spans, tags)
            yield replace(document, events=events)

    def _iter_examples(self, document: Document) -> Iterator[Example]:
        """Yield an example for each sentence that has words."""
        for sentence_span in segmentation.split_sentences(document):
            if not (word_spans := segmentation.split_words(document.text, *sentence_span)):
                continue
            words = [document.text[start:end] for start, end in word_spans]
            encoding = self._tokenizer(words, is_split_into_words=True, truncation=True)
            first_token_by_word = {
                word_index: token_index
                for token_index, (previous_index, word_index) in enumerate(
                    pairwise([None, *encoding.word_ids()])
                )
                if word_index not in (None, previous_index)
            }
            labels, tags = [IGNORE_INDEX] * len(encoding["input_ids"]), encode_tags(document, word_spans)
            for word_index, token_index in first_token_by_word.items():
                tag = tags[word_index]
                labels[token_index] = self._tags.index(tag) if tag in self._tags else 0
            yield Example({**encoding, "labels": labels}, word_spans, first_token_by_word)
