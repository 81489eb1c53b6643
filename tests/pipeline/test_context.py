"""The sentences that each context adds to its target."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
from helpers import tiny
from hypothesis import given
from hypothesis import strategies as st

import docevent
from docevent import Document, Event
from docevent.config import Settings
from docevent.pipeline.context import CONTEXTS
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.training.initialization import initialize_model
from docevent.training.settings import resolve_settings

CONTEXT_RECIPES = ["left", "right", "neighbors", "similar", "coreference", "ed3c", "ed3c-paper"]
# Each sentence has four tokens, so a budget of 16 fits the target and two context sentences.
TEXT = (
    "Ada met Bo. It was quiet. Nobody knew why. Bo bought it. Prices rose today. Ada knew Bo. Bo took over."
)


def build_context(kind, document, runtime=None, **overrides):
    tokenizer = DocumentTokenizer(tiny.build_tokenizer(), 16)
    return CONTEXTS[kind](
        tokenizer.tokenize_document(document), tokenizer, Settings().with_overrides(overrides), runtime
    )


def get_context_indices(context, target):
    return context.build_inputs([range(target, target + 1)])[0].context


def mock_runtime(segment_vectors):
    return Mock(encode_inputs=Mock(return_value=list(np.array(segment_vectors)[:, None])))


@pytest.mark.parametrize(
    ("kind", "target", "expected"),
    [
        ("left", 3, [1, 2]),
        ("left", 0, []),
        ("right", 3, [4, 5]),
        ("neighbors", 3, [2, 4]),
        ("neighbors", 0, [1]),
        ("coreference", 0, [3, 5]),
        ("coreference", 1, [0, 2]),
    ],
)
def test_heuristic_selects_sentences_within_the_budget(kind, target, expected):
    assert get_context_indices(build_context(kind, Document(TEXT)), target) == expected


@pytest.mark.parametrize(("overrides", "expected"), [({}, [1, 4]), ({"context.entities": "names"}, [3, 5])])
def test_coreference_context_prefers_document_entities_to_names_by_default(overrides, expected):
    document = Document(TEXT, entities=[[(0, 3), (12, 14), (58, 64)]])
    assert get_context_indices(build_context("coreference", document, **overrides), 0) == expected


def test_similar_context_ranks_by_cosine_regardless_of_norm():
    runtime = mock_runtime([[1, 0], [9, 9], [0, 1], [-1, 0], [1, 0.1], [0, 2], [0.1, 0]])
    assert get_context_indices(build_context("similar", Document(TEXT), runtime), 0) == [4, 6]


def test_input_is_left_context_then_target_then_right_context():
    context = build_context("neighbors", Document(TEXT))
    (encoder_input,) = context.build_inputs([range(3, 4)])
    tokens = list(map(context.tokenizer.backend.id_to_token, encoder_input.token_ids))
    assert " ".join(tokens) == "[CLS] nobody knew why . [SEP] bo bought it . [SEP] prices rose today ."
    assert [tokens[start] for start, _, _ in encoder_input.pooling_spans] == [
        "[CLS]",
        "bo",
        "bought",
        "it",
        ".",
    ]


@pytest.fixture(scope="module", params=CONTEXT_RECIPES)
def untrained_model(request, encoder):
    settings = resolve_settings(request.param, [{"encoder.name": str(encoder), "context.budget": 24}])
    model = initialize_model(settings, ["A"])
    if request.param == "ed3c":
        torch.nn.init.constant_(model.network.selector.stop.bias, -9)
    return model


@given(lengths=st.lists(st.integers(1, 8) | st.integers(1, 30), min_size=1, max_size=12))
def test_inputs_fit_the_budget_and_keep_document_order(untrained_model, lengths):
    text = "\n\n".join(
        " ".join(letter * length) for letter, length in zip("abcdefghijkl", lengths, strict=False)
    )
    runtime = untrained_model.create_runtime()
    runtime.encode_inputs = Mock(wraps=runtime.encode_inputs)
    untrained_model.create_detector(runtime).detect(text)
    inputs = [
        encoder_input for call in runtime.encode_inputs.call_args_list for encoder_input in call.args[0]
    ]
    assert max(len(encoder_input.token_ids) for encoder_input in inputs) <= 24
    for encoder_input in inputs:
        token_ids = encoder_input.token_ids
        letters = list(
            map(
                untrained_model.tokenizer.backend.id_to_token,
                token_ids[token_ids >= len(tiny.SPECIAL_TOKENS)],
            )
        )
        assert not encoder_input.word_count or letters == sorted(letters)
        segment_indices = [*encoder_input.context, *encoder_input.target]
        assert len(set(segment_indices)) == len(segment_indices)


def test_shortlist_is_bounded_and_includes_a_distant_salient_sentence():
    runtime = mock_runtime([[0, float(index == 400)] for index in range(500)])
    overrides = {"selector.scout": "words", "selector.shortlist": 8}
    context = build_context("learned", Document("Ada met Bo. " * 500), runtime, **overrides)
    candidates = context.build_candidate_set(100).candidates
    assert len(candidates) == 8
    assert {99, 101, 400} <= set(candidates)


@pytest.mark.parametrize(("recipe", "is_oracle"), [("neighbors", False), ("coreference", True)])
def test_evaluate_warns_if_the_context_uses_gold_entities(trained, caplog, recipe, is_oracle):
    gold = Document("Ada met Bo. It rained.", events=[Event(4, 7, "Meet")], entities=[[(0, 3)]])
    docevent.evaluate([gold], model=trained(recipe).path)
    assert ("oracle" in caplog.text) == is_oracle
