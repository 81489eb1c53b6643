import pytest
import torch

from docevent.nn.grid import build_tensor_layout
from docevent.nn.tagger import Tagger
from docevent.pipeline.tagging import TagSet
from docevent.training.settings import resolve_settings

ABLATION_KEYS = ["space.names", "gated.sentence", "gated.document", "gated.gate", "gated.lstm"]


def build_tagger(recipe, **overrides):
    return Tagger(resolve_settings(recipe, [overrides]), 8, TagSet("bio", "AB")).eval().requires_grad_(False)


@pytest.mark.parametrize("recipe", ["denss-paper", "hbtngma", "deeb"])
def test_tagger_is_invariant_to_grid_padding(recipe):
    torch.manual_seed(0)
    tagger = build_tagger(recipe)
    for tensor in tagger.state_dict().values():
        tensor.normal_(std=0.3)
    words, sentences, layout = torch.randn(5, 8), torch.randn(2, 8), build_tensor_layout([3, 2])
    padded_grid = torch.nn.functional.pad(layout.grid, (0, 4), value=-1)
    actual = tagger(words, sentences, layout.sentence_of, padded_grid, torch.tensor([0, 1, 2, 7, 8]))
    torch.testing.assert_close(actual[0], tagger(words, sentences, *layout)[0])


def test_each_denss_ablation_removes_a_distinct_set_of_weights():
    weight_names = build_tagger("denss-paper").state_dict().keys()
    removed_names = [
        frozenset(weight_names - build_tagger("denss-paper", **{key: False}).state_dict().keys())
        for key in ABLATION_KEYS
    ]
    assert all(removed_names)
    assert len(set(removed_names)) == len(ABLATION_KEYS)
