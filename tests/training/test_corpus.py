"""Splitting documents into training, dev and unlabelled sets."""

from helpers import tiny

from docevent import Document, Event
from docevent.config import TrainSettings
from docevent.training.corpus import build_corpus


def test_held_out_dev_set_excludes_rare_types_and_training_duplicates():
    rare = [Document(f"Ada sued {index}.", events=[Event(4, 8, f"Rare{index}")]) for index in range(20)]
    corpus = build_corpus(tiny.generate_corpus(30) * 2 + rare, None, TrainSettings())
    assert len(corpus.dev) == 10
    assert not {document.text for document in corpus.dev} & {
        document.text for document in corpus.train + rare
    }


def test_held_out_dev_set_excludes_partially_labelled_documents():
    document = Document("Ada met Bo and shelled Bo.", events=[Event(4, 7, "Meet")], meta={"known": [[8, 14]]})
    settings = TrainSettings(labelled_spans="known", dev_share=0.9)
    corpus = build_corpus([*tiny.generate_corpus(10), *[document] * 30], None, settings)
    assert corpus.dev
    assert document not in corpus.dev


def test_unlabelled_set_excludes_dev_texts():
    dev = tiny.generate_corpus(3, seed=1)
    duplicate, distinct = Document(dev[0].text.replace(" ", "\n")), Document("Ada sued Bo.")
    assert build_corpus(tiny.generate_corpus(5), dev, TrainSettings(), [duplicate, distinct]).unlabelled == [
        distinct
    ]
