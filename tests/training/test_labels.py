from collections import Counter

import pytest
from helpers import tiny

from docevent import Document, Event, InputError
from docevent.config import TrainSettings
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.training.labels import build_gold_labels


def build_labels(document, **settings):
    tokenized = DocumentTokenizer(tiny.build_tokenizer(), 64).tokenize_document(document)
    return build_gold_labels(tokenized, TagSet("bio", ["Meet"]), TrainSettings(**settings), Counter())


def build_soft_labels(probability):
    events = [Event(4, 7, "Meet", meta={"p": probability}), Event(11, 14, "Meet")]
    return build_labels(Document("Ada met Bo met", events=events), chance_key="p")


def test_labelled_spans_restrict_labels_to_triggers_and_listed_spans():
    document = Document("Ada met Bo and shelled Bo.", events=[Event(4, 7, "Meet")], meta={"known": [[8, 14]]})
    labels = build_labels(document, labelled_spans="known")
    assert labels.probabilities[:, 0].tolist() == [0, 1, 1, 1, 0, 0, 0]
    assert build_labels(document).probabilities.all()


def test_event_probability_is_split_between_its_tag_and_o():
    labels = build_soft_labels(0.75)
    assert labels.tags.tolist() == [[0, 0], [1, 0], [0, 0], [1, 0]]
    assert labels.probabilities.tolist() == [[1, 0], [0.75, 0.25], [1, 0], [1, 0]]


def test_non_numeric_event_probability_is_rejected():
    with pytest.raises(InputError, match="from 0 to 1"):
        build_soft_labels("high")
