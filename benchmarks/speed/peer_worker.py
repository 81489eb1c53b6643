"""Runs one peer in an environment without docevent: `python -m benchmarks.speed.peer_worker NAME TAG...`.

After loading, it writes its library versions as a JSON line. It then reads a JSON list of texts per line, and
responds with the number of predicted spans. Both peers use their default settings.
"""

import json
import sys
from collections.abc import Callable
from importlib.metadata import version

from benchmarks.speed.labels import SPACY_TRANSFORMER, SPAN_MARKER
from benchmarks.speed.options import PEER_ENCODER

SpanCounter = Callable[[list[str]], int]


def load_span_marker(tags: list[str]) -> SpanCounter:
    """Load SpanMarker, whose inputs are sentences."""
    from span_marker import SpanMarkerModel

    model = SpanMarkerModel.from_pretrained(PEER_ENCODER, labels=tags)
    model.classifier.bias.data[model.config.outside_id] = 10
    return lambda sentences: sum(map(len, model.predict(sentences)))


def load_spacy_transformer(tags: list[str]) -> SpanCounter:
    """Load the pipeline of `spacy init config --pipeline ner --gpu`, whose inputs are documents."""
    import spacy
    from spacy.cli.init_config import init_config

    config = init_config(pipeline=["ner"], gpu=True, silent=True)
    config["system"]["gpu_allocator"] = None
    config["components"]["transformer"]["model"]["name"] = PEER_ENCODER
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    ner = nlp.get_pipe("ner")
    for event_type in sorted({tag[2:] for tag in tags[1:]}):
        ner.add_label(event_type)
    nlp.initialize()
    outside_index = list(map(ner.moves.get_class_name, range(ner.moves.n_moves))).index("O")
    ner.model.attrs["unseen_classes"].clear()
    ner.model.get_ref("lower").get_param("b")[outside_index] = 1e4
    return lambda texts: sum(len(document.ents) for document in nlp.pipe(texts))


PEERS = {
    SPAN_MARKER: (load_span_marker, "span-marker"),
    SPACY_TRANSFORMER: (load_spacy_transformer, "spacy-transformers"),
}


def main(name: str, *tags: str) -> None:
    responses, sys.stdout = sys.stdout, sys.stderr  # keeps the libraries' output out of the responses
    load_peer, peer_package = PEERS[name]
    count_spans = load_peer(list(tags))
    versions = {package: version(package) for package in (peer_package, "transformers", "torch")}
    print(json.dumps(versions), file=responses, flush=True)
    for line in sys.stdin:
        print(count_spans(json.loads(line)), file=responses, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
