"""Reads the benchmark corpora from the CORPORA directory.

A corpus name may have a suffix that selects a variant:

- `-few`: the first 30 training documents.
- `-base2`: split 2 instead of split 1.
- `-passages`: each document is split into documents of five sentences, with its triggers.

Other suffixes only change the training settings; see `benchmarks.accuracy.runs`.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import batched, islice, pairwise
from pathlib import Path

import docevent
from docevent import Document, Event
from docevent.segmentation import split_sentences

CORPUS_DIRECTORIES = {  # the documents, and the id lists of the splits
    "casie": ("casie/annotation", "casie/splits/split1"),
    "genia2013": ("genia2013/standoff", "genia2013/splits/split1"),
    "mlee": ("mlee/standoff", "mlee/splits/split1"),
    "maven": ("maven", "maven/splits/split1"),
    "litbank": ("litbank/events/tsv", "litbank/splits"),
}
FEW_DOCUMENT_COUNT = 30
PASSAGE_SENTENCE_COUNT = 5


def read_split(corpora: Path, corpus: str, split: str) -> list[Document]:
    base_name, _, variant = corpus.partition("-")
    if base_name == "rams":
        return list(docevent.read(corpora / "rams" / f"{split}.jsonlines.gz"))
    document_directory, split_directory = CORPUS_DIRECTORIES[base_name]
    if variant == "base2":
        split_directory = split_directory.replace("split1", "split2")
    documents = docevent.read(corpora / document_directory, ids=corpora / split_directory / f"{split}.txt")
    if variant == "passages":
        return [passage for document in documents for passage in iter_passages(document)]
    return list(islice(documents, FEW_DOCUMENT_COUNT if (variant, split) == ("few", "train") else None))


def iter_passages(document: Document) -> Iterator[Document]:
    for sentences in batched(split_sentences(document), PASSAGE_SENTENCE_COUNT, strict=False):
        yield slice_document(document, sentences[0][0], sentences[-1][1])


def slice_document(document: Document, start: int, end: int) -> Document:
    """Return the text in [start, end), with the triggers that lie within it."""
    events = [
        Event(event.start - start, event.end - start, event.type)
        for event in document.events or ()
        if start <= event.start and event.end <= end
    ]
    return Document(document.text[start:end], f"{document.id}:{start}", events)


def iter_bootstrap_units(corpus: str, documents: Iterable[Document]) -> Iterator[Document]:
    """Yield the units that confidence intervals resample.

    These are documents, except in GENIA: its four test papers are too few, so its units are the sections
    between blank lines.
    """
    if not corpus.startswith("genia2013"):
        yield from documents
        return
    for document in documents:
        section_starts = [0, *(separator.end() for separator in re.finditer(r"\n{2,}", document.text))]
        for start, end in pairwise([*section_starts, len(document.text)]):
            events = [
                Event(event.start, event.end, event.type)
                for event in document.events or ()
                if start <= event.start < end
            ]
            yield Document(document.text, f"{document.id}:{start}", events)
