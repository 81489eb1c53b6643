"""Training a sentence filter with `docevent.screen`, and detection with the filtered model."""

import shutil

import pytest
from helpers import tiny

import docevent
from docevent.models.lookup import find_model
from docevent.models.onnx_runtime import OnnxRuntime

TEXT = "It rained. Ada met Bo. Nobody knew why. The rebels opened fire on a bank. Prices rose in the town."


def train_filter(model, output_directory):
    # Repeated sentences count once, so a variable suffix makes more of them distinct.
    texts = [
        docevent.Document(document.text.replace(".", f"{' in the town' * (index % 7)}."))
        for index, document in enumerate(tiny.generate_corpus(150, seed=5))
    ]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("docevent.training.sentence_filter._MIN_UPDATES", 250)
        docevent.screen(texts, output_directory, model, misses=0.04)
    return output_directory


@pytest.fixture(scope="module")
def filtered_model(model, tmp_path_factory):
    return train_filter(model, tmp_path_factory.mktemp("filtered") / "model")


@pytest.fixture
def encoded_segments(monkeypatch):
    """The indices of the segments that are encoded as targets."""
    encode_inputs, indices = OnnxRuntime.encode_inputs, []

    def record_and_encode(self, inputs, stage="encoder"):
        indices.extend(index for encoder_input in inputs for index in encoder_input.target)
        return encode_inputs(self, inputs, stage)

    monkeypatch.setattr(OnnxRuntime, "encode_inputs", record_and_encode)
    return indices


def test_filter_skips_negative_sentences_and_preserves_events(filtered_model, model, encoded_segments):
    document = docevent.load(filtered_model).detect(TEXT, explain=True)
    assert encoded_segments == [1, 3]
    assert [event.text for event in document.events] == ["met", "opened fire on"]
    assert document == docevent.load(model).detect(TEXT, explain=True)


@pytest.mark.parametrize("sentence_count", [0, 1, 300])
def test_detect_many_yields_a_document_whose_sentences_are_all_skipped(filtered_model, sentence_count):
    text = "It rained. " * sentence_count
    documents = docevent.load(filtered_model).detect_many([text, "Ada met Bo.", text], explain=True)
    assert [len(document.events) for document in documents] == [0, 1, 0]


def test_filter_record_counts_missed_events(filtered_model):
    record = find_model(filtered_model).manifest.screen
    assert record.events > 50
    assert record.missed <= 0.04 * record.events
    assert record.read < 1


def test_filter_logits_are_independent_of_other_sentences(filtered_model):
    scheduler = docevent.load(filtered_model)._scheduler
    tokenized = scheduler.tokenizer.tokenize_document(docevent.Document(TEXT))
    segment_token_ids = [tokenized.get_token_ids(segment.tokens) for segment in tokenized.segments]
    compute_logits = scheduler.sentence_filter.compute_logits
    expected = [compute_logits([token_ids])[0] for token_ids in segment_token_ids]
    assert compute_logits(segment_token_ids).tolist() == pytest.approx(expected, abs=1e-4)


def test_torch_runtime_applies_the_filter(filtered_model):
    directory = find_model(filtered_model)
    directory = directory.with_manifest(screen=directory.manifest.screen.model_copy(update={"least": 99}))
    assert docevent.load(directory, runtime="torch").detect(TEXT).events == []


@pytest.mark.parametrize(
    ("options", "expected_count"), [({"threshold": 0.2}, 5), ({"threshold": 0.9}, 2), ({"only": "Meet"}, 2)]
)
def test_only_a_lower_threshold_disables_the_filter(
    filtered_model, options, expected_count, encoded_segments
):
    docevent.load(filtered_model, **options).detect(TEXT)
    assert len(encoded_segments) == expected_count


def test_save_omits_the_filter_with_types_or_no_screen(filtered_model, cli, tmp_path):
    docevent.save(tmp_path / "types", filtered_model, types={"Rain": {"examples": ["It [[rained]]."]}})
    assert cli("save", "--model", filtered_model, "--no-screen", "-o", tmp_path / "unfiltered")[0] == 0
    for name in "types", "unfiltered":
        assert find_model(tmp_path / name).manifest.screen is None
        assert not list((tmp_path / name).glob("screen*"))


@pytest.mark.parametrize("recipe", ["packed", "ed3c"])
def test_filter_preserves_the_events_of_a_model_with_context(trained, recipe, tmp_path):
    model = trained(recipe).path
    document = docevent.load(train_filter(model, tmp_path / "filtered")).detect(TEXT)
    assert tiny.get_spans(document) == tiny.get_spans(docevent.load(model).detect(TEXT))


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("sentence", [], "detects 2 events in this text, and calibrating a filter requires 1,000"),
        ("sentence", ["--misses", "5"], "between 0 and 1"),
        ("denss", [], "needs every sentence"),
    ],
)
def test_screen_command_rejects_invalid_input(cli, trained, tmp_path, recipe, options, message):
    (tmp_path / "short.txt").write_text(TEXT)
    model = trained(recipe).path
    status, _, stderr = cli(
        "screen", tmp_path / "short.txt", "-o", tmp_path / "out", "--model", model, *options
    )
    assert status == 1
    assert message in " ".join(stderr.split())
    assert not (tmp_path / "out").exists()


def test_summary_of_a_filtered_model_omits_the_dev_f1(filtered_model, model):
    assert [summary.f1 is None for summary in docevent.summaries(model, filtered_model)] == [False, True]


def test_load_names_a_corrupt_filter_file(filtered_model, tmp_path):
    directory = shutil.copytree(filtered_model, tmp_path / "copy")
    (directory / "screen.safetensors").write_bytes(b"")
    with pytest.raises(docevent.ModelError, match=r"screen\.safetensors"):
        docevent.load(directory)
