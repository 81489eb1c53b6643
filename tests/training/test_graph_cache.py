"""The key of `helpers.graph_cache`. A collision would export one model with another model's graph."""

from helpers import tiny
from helpers.graph_cache import compute_graph_key

from docevent.training.initialization import initialize_model
from docevent.training.settings import resolve_settings


def build_model(encoder, types=("A",), **overrides):
    return initialize_model(
        resolve_settings("denss-paper", [{"encoder.name": str(encoder)} | overrides]), types
    )


def get_key(model, stage="tagger", opset=23):
    return compute_graph_key(model, stage, model.network.stages[stage], opset)


def test_graph_key_ignores_train_settings_and_weight_values(encoder):
    assert get_key(build_model(encoder, **{"train.seed": 1})) == get_key(build_model(encoder))


def test_graph_key_depends_on_stage_opset_settings_and_weight_shapes(encoder):
    model = build_model(encoder)
    keys = [
        get_key(model),
        get_key(model, "encoder"),
        get_key(model, opset=22),
        get_key(build_model(encoder, **{"gated.attention": "dot"})),
        get_key(build_model(encoder, types=["A", "B"])),
    ]
    assert len(set(keys)) == len(keys)


def test_graph_key_depends_on_encoder_architecture_and_attention_implementation(tmp_path):
    models = [build_model(tiny.save_encoder(tmp_path, num_attention_heads=count)) for count in (2, 2, 4)]
    models[0].network.encoder.disable_fused_operators()
    assert len({get_key(model, "encoder") for model in models}) == 3
