"""Encoders for long inputs: Longformer, BigBird, Reformer and ModernBERT."""

import logging
from copy import deepcopy
from logging.handlers import BufferingHandler

import numpy as np
import pytest
import torch
from helpers import tiny
from transformers import AutoModel

import docevent
from docevent import Document
from docevent.config import EncoderSettings
from docevent.models.lookup import find_model
from docevent.models.onnx_runtime import OnnxRuntime
from docevent.models.torch_runtime import load_network
from docevent.nn.encoders import build_encoder, load_pretrained_encoder
from docevent.nn.encoders.transformer import TransformerEncoder
from docevent.pipeline.batching import collate_inputs
from docevent.pipeline.inputs import EncoderInput

CONFIGS = {
    "longformer": {"attention_window": 16},
    # Its attention is sparse from 29 tokens.
    "big_bird": {"block_size": 4, "num_random_blocks": 1, "max_position_embeddings": 66},
    "reformer": {
        "attn_layers": ["lsh", "local"],
        "axial_pos_shape": [6, 10],
        "axial_pos_embds_dim": [16, 16],
        "axial_norm_std": 0.02,
        "attention_head_size": 16,
        "feed_forward_size": 64,
        "local_attn_chunk_length": 4,
        "lsh_attn_chunk_length": 8,
    },
    # The attention window is longer than the traced input, as in the published models.
    "modernbert": {"local_attention": 32, "num_hidden_layers": 3, "cls_token_id": 2, "sep_token_id": 3},
}
MAX_LENGTHS = {"longformer": 63, "big_bird": 64, "reformer": 56, "modernbert": 64}
SPARSE_NAMES = {"longformer": "Longformer", "big_bird": "BigBird", "reformer": "Reformer"}


@pytest.fixture(scope="module")
def encoder_directories(tmp_path_factory):
    return {
        name: tiny.save_encoder(tmp_path_factory.mktemp(name), name, **{"num_hidden_layers": 2} | config)
        for name, config in CONFIGS.items()
    }


@pytest.fixture
def load_encoder(encoder_directories):
    def load_scaled_encoder(name, layers=None):
        """Scale the weights, so that a wrong attention pattern changes the output measurably."""
        encoder, _ = load_pretrained_encoder(
            EncoderSettings(name=str(encoder_directories[name]), layers=layers)
        )
        for module in encoder.modules():
            if isinstance(module, torch.nn.Linear):
                module.weight.data *= 8
        return encoder.eval()

    return load_scaled_encoder


@pytest.fixture
def transformers_log():
    """The records of transformers' logger, which doesn't propagate to caplog."""
    handler = BufferingHandler(1000)
    logging.Logger.warning_once.cache_clear()
    logging.getLogger("transformers").addHandler(handler)
    yield handler.buffer
    logging.getLogger("transformers").removeHandler(handler)


def build_input(length, target_tokens=None):
    token_ids = np.random.default_rng(length).integers(4, 90, length)
    positions = [0, *(range(1, length) if target_tokens is None else target_tokens)]
    spans = np.array([[position, position + 1, 0] for position in positions])
    return EncoderInput(token_ids, spans, range(1), len(positions) - 1)


def encode_inputs(encoder, *inputs):
    vectors = encoder(*map(torch.from_numpy, collate_inputs(inputs).values()))
    return [
        rows[: len(encoder_input.pooling_spans)] for rows, encoder_input in zip(vectors, inputs, strict=True)
    ]


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def train_model(encoder_directory, output_directory, recipe, budget, epochs, layers):
    documents = tiny.generate_corpus(12)
    settings = tiny.FAST_SETTINGS | {"context.budget": budget, "encoder.layers": layers}
    settings |= {"train.batch_pieces": 256, "train.batch_size": 2}
    return documents, docevent.train(
        documents,
        output_directory,
        dev=documents,
        recipe=recipe,
        encoder=encoder_directory,
        epochs=epochs,
        settings=settings,
    )


@pytest.mark.parametrize(
    ("name", "recipe", "epochs"),
    [("longformer", "neighbors", 4), ("big_bird", "packed", 7), ("reformer", "packed", 5)],
)
def test_sparse_encoder_trains_for_torch_without_transformers_warnings(
    name, recipe, epochs, encoder_directories, tmp_path, caplog, transformers_log
):
    documents, record = train_model(
        encoder_directories[name], tmp_path / "m", recipe, MAX_LENGTHS[name], epochs, layers=1
    )
    assert record.runtime == "torch"
    assert "can't be exported to ONNX (" in caplog.text
    assert f"{SPARSE_NAMES[name]}'s" in caplog.text
    scores = docevent.evaluate(documents, model=record.path)
    assert scores.classification.f1 == record.epochs[record.best_epoch - 1].dev_f1 > 0.8
    assert not transformers_log


def test_modernbert_export_is_correct_below_and_above_its_window_length(
    encoder_directories, tmp_path, monkeypatch, transformers_log
):
    monkeypatch.setattr(
        TransformerEncoder, "disable_fused_operators", lambda _: pytest.fail("the fused export failed")
    )
    documents, record = train_model(
        encoder_directories["modernbert"], tmp_path / "m", "packed", 64, 7, layers=2
    )
    assert record.runtime != "torch"
    directory = find_model(record.path)
    runtime = OnnxRuntime(directory.read_graphs("fp32"), directory.read_weights("fp32"), thread_count=1)
    inputs = [build_input(length) for length in (3, 11, 17, 18, 33, 33, 64)]
    expected_vectors = encode_inputs(load_network(directory).encoder, *inputs)
    assert_close(list(map(torch.from_numpy, runtime.encode_inputs(inputs))), expected_vectors)

    long_document = Document(" ".join(document.text for document in documents))
    actual, expected = (
        docevent.load(directory, runtime=name).detect(long_document) for name in ("fp32", "torch")
    )
    assert tiny.get_spans(actual) == tiny.get_spans(expected) != []
    assert not transformers_log


@pytest.mark.parametrize("name", CONFIGS)
def test_vectors_are_invariant_to_batching_and_earlier_calls(name, load_encoder, transformers_log):
    encoder = load_encoder(name)
    assert encoder.max_length == MAX_LENGTHS[name]
    inputs = [
        build_input(encoder.max_length),
        build_input(41, range(20, 25)),
        *map(build_input, (29, 28, 9, 3)),
    ]
    expected = [encode_inputs(deepcopy(encoder), encoder_input)[0] for encoder_input in inputs]
    assert expected[0].shape == (encoder.max_length, encoder.hidden_size)
    assert_close(encode_inputs(encoder, *inputs[::-1])[::-1], expected)
    assert_close(encode_inputs(encoder, *inputs), expected)
    assert not transformers_log


@pytest.mark.parametrize("layers", [None, 1])
@pytest.mark.parametrize("name", CONFIGS)
def test_build_encoder_restores_an_encoder_from_architecture_and_weights(
    name, layers, load_encoder, transformers_log
):
    encoder, inputs = load_encoder(name, layers), [build_input(45), build_input(9)]
    restored = build_encoder(encoder.architecture).eval()
    restored.load_state_dict(encoder.state_dict())
    assert_close(encode_inputs(restored, *inputs), encode_inputs(encoder, *inputs))
    assert not transformers_log


@pytest.mark.parametrize("length", [3, 28, 29, 56])
@pytest.mark.parametrize("name", ["big_bird", "reformer"])
def test_adapter_states_match_a_new_transformers_model(name, length, load_encoder):
    encoder, encoder_input = load_encoder(name), build_input(length)
    config = deepcopy(encoder.transformer.config)
    if name == "reformer":
        config.hash_seed, config.num_buckets = 0, 16
    reference = AutoModel.from_config(config).eval()
    reference.load_state_dict(encoder.transformer.state_dict(), strict=False)
    expected = reference(torch.from_numpy(encoder_input.token_ids)[None])[0][0]
    assert_close(encode_inputs(encoder, encoder_input)[0], expected)
    if name == "big_bird":
        assert (reference.attention_type == "block_sparse") == (length > 28)


@pytest.mark.parametrize("is_copy", [False, True], ids=["original", "deepcopy"])
def test_big_bird_dispatches_by_length_to_two_models_with_shared_parameters(is_copy, load_encoder):
    encoder = deepcopy(load_encoder("big_bird")) if is_copy else load_encoder("big_bird")
    sparse_model, dense_model = encoder.transformer, encoder.sparse_adapter.dense_model
    attention_types = []
    for model in sparse_model, dense_model:
        model.register_forward_hook(lambda module, *_: attention_types.append(module.attention_type))
    encode_inputs(encoder, *map(build_input, (29, 28, 29)))
    assert attention_types == ["block_sparse", "original_full", "block_sparse"]
    assert set(dense_model.parameters()) == set(sparse_model.parameters())
    assert {name.partition(".")[0] for name in encoder.state_dict()} == {"transformer", "rank"}


@pytest.mark.parametrize(
    ("target_tokens", "expected"),
    [(range(20, 36), [0, *range(20, 36)]), (range(20, 37), [0]), (range(0), [0])],
)
def test_longformer_attends_globally_to_a_target_that_fits_its_window(target_tokens, expected, load_encoder):
    encoder, global_masks = load_encoder("longformer"), []
    encoder.transformer.register_forward_pre_hook(
        lambda _module, _arguments, options: global_masks.append(options["global_attention_mask"]),
        with_kwargs=True,
    )
    encode_inputs(encoder, build_input(50, target_tokens), build_input(60))
    assert global_masks[0][0].nonzero()[:, 0].tolist() == expected


@pytest.mark.parametrize("name", SPARSE_NAMES)
def test_gradients_are_finite_and_reproducible_in_every_layer(name, load_encoder):
    encoder, gradients_by_run = load_encoder(name).train(), []
    encoder.transformer.embeddings.requires_grad_(False)
    parameters = list(encoder.transformer.encoder.parameters())
    inputs = [build_input(encoder.max_length), build_input(29, range(4, 9)), build_input(7), build_input(3)]
    for _ in range(2):
        torch.manual_seed(1)
        with torch.autocast("cpu", torch.bfloat16):
            vectors = encode_inputs(encoder, *inputs)
        gradients_by_run.append(torch.autograd.grad(torch.cat(vectors)[:, 0].float().sum(), parameters))
    assert all(gradient.isfinite().all() for gradient in gradients_by_run[0])
    assert_close(*gradients_by_run)


def test_reformer_hashing_preserves_the_global_rng_state(load_encoder):
    encoder = load_encoder("reformer")
    rng_state = torch.get_rng_state()
    encode_inputs(encoder, build_input(50))
    assert torch.equal(torch.get_rng_state(), rng_state)


@pytest.mark.parametrize("length", [30, 9])
@pytest.mark.parametrize("name", CONFIGS)
def test_perturbation_affects_only_its_input(name, length, load_encoder):
    encoder, inputs = load_encoder(name), [build_input(33), build_input(length)]
    tensors = [torch.from_numpy(array) for array in collate_inputs(inputs).values()]
    perturbations = [torch.zeros(33, 32), torch.linspace(-1, 1, 32).repeat(length, 1)]
    differences = (
        (encoder.forward_perturbed(perturbations, *tensors) - encoder(*tensors)).abs().amax(dim=(1, 2))
    )
    assert differences[0] == 0
    assert differences[1] > 0.1
