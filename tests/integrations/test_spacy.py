import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
from helpers import tiny
from helpers.event_corpus import generate_documents
from spacy.tokens import Doc, DocBin

import docevent
from docevent.models.onnx_runtime import OnnxRuntime

TEXTS = [
    *(document.text for document in tiny.generate_corpus(12)),
    "",
    " \n",
    "😀  Ada met Bo.\r\nBo opened\nfire on Ada.",
]


def create_pipeline(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("docevent", config={"model": str(model), **config})
    return nlp


def get_events(docs, spans_key="events"):
    return [[span._.event for span in doc.spans[spans_key]] for doc in docs]


def detect_events(model, **options):
    return [document.events for document in docevent.load(model, **options).detect_many(TEXTS)]


@pytest.fixture(scope="module")
def nlp(model):
    return create_pipeline(model)


@pytest.fixture(scope="module")
def expected_events(model):
    return detect_events(model)


def test_component_spans_match_detector_events(nlp, expected_events):
    assert get_events(map(nlp, TEXTS)) == get_events(nlp.pipe(TEXTS)) == expected_events
    doc = nlp(TEXTS[0])
    spans = doc.spans["events"]
    assert [(span.start_char, span.end_char, span.label_) for span in spans] == tiny.get_spans(
        tiny.generate_corpus(1)[0]
    )
    assert spans.attrs["scores"] == [event.score for event in expected_events[0]]
    assert doc[:1]._.event is None


def test_pipe_batches_across_documents(nlp, monkeypatch):
    encode, batch_sizes = OnnxRuntime.encode_inputs, []

    def record_batch_size(runtime, inputs):
        batch_sizes.append(len(inputs))
        return encode(runtime, inputs)

    monkeypatch.setattr(OnnxRuntime, "encode_inputs", record_batch_size)
    results = nlp.pipe([("Ada met Bo.", index) for index in range(5)], as_tuples=True)
    triggers = [(doc.spans["events"][0].text, index) for doc, index in results]
    assert triggers == [("met", index) for index in range(5)]
    assert max(batch_sizes) == 5


def test_events_within_a_token_keep_exact_offsets(nlp):
    doc = nlp(Doc(nlp.vocab, words=["Ada met Bo. Bo met", "Ada."], spaces=[True, False]))
    for copy in doc, *DocBin(docs=[doc]).get_docs(spacy.blank("en").vocab):
        assert [(span.start, span.end) for span in copy.spans["events"]] == [(0, 1), (0, 1)]
        (events,) = get_events([copy])
        assert [(event.start, event.end, event.text) for event in events] == [(4, 7, "met"), (15, 18, "met")]


def test_component_passes_config_to_detector(model):
    doc = create_pipeline(model, spans_key="a:b", explain=True, runtime="fp32")(TEXTS[0])
    expected = docevent.load(model, runtime="fp32").detect(TEXTS[0], explain=True).events
    assert get_events([doc], "a:b") == [expected]


@pytest.mark.parametrize("options", [{}, {"only": ["Meet"], "threshold": 0.6}])
def test_serialized_pipeline_includes_model_and_options(model, options, tmp_path):
    model_path, saved_path = shutil.copytree(model, tmp_path / "model"), tmp_path / "saved"
    nlp = create_pipeline(model_path, **options)
    nlp(TEXTS[0])
    nlp.to_disk(saved_path)
    data, pickled = nlp.to_bytes(), pickle.dumps(nlp)
    shutil.rmtree(model_path)
    spacy.load(saved_path).to_disk(saved_path)
    loaded = spacy.load(saved_path)
    shutil.rmtree(saved_path)
    expected = detect_events(model, **options)
    for copy in loaded, create_pipeline(model_path).from_bytes(data), pickle.loads(pickled):
        assert get_events(copy.pipe(TEXTS)) == expected


def test_saved_pipeline_includes_type_examples(model, tmp_path):
    types_path = tmp_path / "types.toml"
    types_path.write_text('[Visit]\nexamples = ["Ada [[met]] Bo."]\n')
    expected = detect_events(model, types=types_path)
    assert any(expected)
    create_pipeline(model, types=str(types_path)).to_disk(tmp_path / "saved")
    types_path.unlink()
    assert get_events(spacy.load(tmp_path / "saved").pipe(TEXTS)) == expected


@pytest.mark.parametrize(
    ("key", "saved_value", "override"),
    [
        ("only", None, ["Meet"]),
        ("only", ["Attack"], ["Meet"]),
        ("only", ["Attack"], None),
        ("threshold", None, 1.0),
        ("threshold", 1.0, None),
    ],
)
def test_spacy_load_applies_config_override(model, key, saved_value, override, tmp_path):
    saved = create_pipeline(model, **{key: saved_value})
    saved.to_disk(tmp_path)
    loaded = spacy.load(tmp_path, config={f"components.docevent.{key}": override})
    expected = detect_events(model, **{key: override})
    assert get_events(saved.pipe(TEXTS)) != expected
    assert get_events(loaded.pipe(TEXTS)) == expected


def test_add_pipe_imports_no_model_code():
    heavy_modules = {"docevent.pipeline.detector", "docevent.formats", "onnxruntime", "tokenizers"}
    script = (
        "import sys; sys.modules['torch'] = None; import spacy; spacy.blank('en').add_pipe('docevent');"
        f"print(*{heavy_modules} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"\n"


def test_component_spans_have_serializable_arguments_realis_and_cluster(event_model):
    nlp = create_pipeline(event_model, realis=["actual"], merge=True)
    text = " ".join(document.text for document in generate_documents(2))
    events = docevent.load(event_model, realis="actual", merge=True).detect(text).events
    doc = pickle.loads(pickle.dumps(nlp))(text)
    (doc,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    assert get_events([doc]) == [events]
    assert any(event.arguments for event in events)
    for span, event in zip(doc.spans["events"], events, strict=True):
        assert (span._.realis, span._.cluster_id) == ("actual", event.cluster_id)
        assert [(argument.text, argument.label_) for argument in span._.arguments] == [
            (argument.text, argument.role) for argument in event.arguments
        ]


def test_component_with_keep_triggers_annotates_existing_spans(event_model):
    nlp = create_pipeline(event_model, keep_triggers=True, tasks="realis")
    doc = nlp.make_doc("Today Ada shelled Bo. Today Bo bought a bank.")
    doc.spans["events"] = [doc.char_span(10, 17, "Attack")]
    doc.spans["events"].attrs["scores"] = [0.25]
    (span,) = nlp(doc).spans["events"]
    assert (span.text, span._.event.score, span._.realis, span._.arguments) == (
        "shelled",
        0.25,
        "actual",
        None,
    )
