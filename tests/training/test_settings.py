"""Resolution of a run's settings from a recipe, overrides and an initial model."""

import pytest

import docevent
from docevent.config import Settings
from docevent.training.settings import list_recipes, resolve_settings


def test_resolve_settings_keeps_the_initial_encoder_and_context_under_any_recipe():
    overrides = {
        "encoder.name": "custom",
        "context.budget": 32,
        "context.entities": "names",
        "train.epochs": 2,
    }
    initial = resolve_settings("ed3c", [overrides])
    paper = resolve_settings("ed3c-paper", [], initial)
    assert (paper.encoder.name, paper.context, paper.selector.scout) == ("custom", initial.context, "pair")
    expected = initial.with_overrides({"train.epochs": "auto", "train.tasks": "auto"})
    assert resolve_settings(None, [], initial) == expected
    assert resolve_settings(None, [{"context.kind": "none"}], initial).selector == Settings().selector


@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("denss", {"mixer.hidden": 7}),
        ("denss", {"space.margin": 0.3}),
        ("ed3c-paper", {"selector.practice": 2}),
        ("sentence", {"gated.gate": False}),
        ("sentence", {"reward.task": 0, "selector.hidden": 8, "selector.stop": True}),
    ],
    ids=str,
)
def test_setting_without_effect_gets_one_warning_and_its_default(recipe, overrides, caplog):
    settings = resolve_settings(recipe, [overrides])
    (warning,) = caplog.records
    assert warning.levelname == "WARNING"
    assert all(key in warning.message for key in overrides)
    assert settings == resolve_settings(recipe)


@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("deeb", {"mixer.hidden": 7}),
        ("denss-paper", {"space.margin": 0.3}),
        ("ed3c", {"selector.practice": 2}),
    ],
    ids=str,
)
def test_setting_with_effect_is_kept_without_a_warning(recipe, overrides, caplog):
    assert resolve_settings(recipe, [overrides]).to_dotted_dict().items() >= overrides.items()
    assert not caplog.records


def test_setting_without_effect_in_a_recipe_file_gets_a_warning(tmp_path, caplog):
    (tmp_path / "recipe.toml").write_text('mixer.kind = "gated"\nmixer.hidden = 7\n')
    assert resolve_settings(tmp_path / "recipe.toml").mixer.hidden == Settings().mixer.hidden
    assert "mixer.hidden" in caplog.text


@pytest.mark.parametrize("recipe", list_recipes())
def test_bundled_recipe_resolves_without_a_warning(recipe, caplog):
    resolve_settings(recipe)
    assert not caplog.records


@pytest.mark.parametrize(
    ("recipe", "overrides", "message"),
    [
        ("ed3c", {"mixer.kind": "supervised"}, "one sentence at a time"),
        ("denss", {"gated.sentence": False, "gated.document": False}, "both are false"),
        ("sentence", {"head.kind": "tag-aware"}, "Set head.hidden"),
        ("ed3c-paper", {"selector.shortlist": 8}, "requires selector.scout=words"),
        ("ed3c", {"train.adversarial": 0.1}, "Set train.adversarial=0"),
    ],
)
def test_train_rejects_an_invalid_combination_before_reading_the_corpus(recipe, overrides, message, tmp_path):
    with pytest.raises(docevent.SettingError, match=message):
        docevent.train("missing.jsonl", tmp_path / "m", recipe=recipe, settings=overrides)
