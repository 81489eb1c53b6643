"""DENSS's type vectors."""

import numpy as np
import pytest
import torch
from helpers import tiny
from transformers import AutoModel

import docevent
from docevent import Document, Event
from docevent.models.lookup import find_model
from docevent.training.label_embeddings import verbalize_label


@pytest.mark.parametrize(
    ("event_type", "expected"),
    [
        ("Personnel.End-Position", "end position"),
        ("DiscoverVulnerability", "discover vulnerability"),
        ("DNA_methylation", "dna methylation"),
        ("袭击", "袭击"),
        ("?", "event"),
    ],
)
def test_verbalize_label_splits_a_type_into_lowercase_words(event_type, expected):
    assert verbalize_label(event_type) == expected


@pytest.mark.usefixtures("no_export")
def test_label_embedding_averages_the_type_name_substituted_for_training_triggers(encoder, tmp_path):
    documents = [
        Document("Ada shelled a bank.", events=[Event(4, 11, "Met")]),
        Document("Bo bought the town.", events=[Event(3, 9, "Met")]),
    ]
    dev = [Document("The mayor took a bank.", events=[Event(10, 14, "Met")])]
    settings = tiny.FAST_SETTINGS | {"train.learning_rate": 1e-12, "train.new_learning_rate": 1e-12}
    docevent.train(
        documents, tmp_path / "m", dev=dev, recipe="denss-paper", encoder=encoder, epochs=1, settings=settings
    )
    directory = find_model(tmp_path / "m")
    embeddings = directory.read_weights("fp32")["tagger.head.named"]

    transformer, tokenizer = (
        AutoModel.from_pretrained(encoder).requires_grad_(False),
        directory.read_tokenizer(),
    )
    name_states = [
        transformer(torch.tensor([tokenizer.encode(text).ids]))[0][0, 2]
        for text in ("Ada met a bank.", "Bo met the town.")
    ]
    np.testing.assert_allclose(embeddings[1], sum(name_states) / 2, atol=1e-4)
    np.testing.assert_array_equal(embeddings[2], embeddings[1])
