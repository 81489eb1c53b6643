"""The training settings that reproduce the papers: instances, rewards, batches and schedules."""

import numpy as np
import pytest
import torch
from helpers import tiny
from helpers.training import build_gold_examples

from docevent import Document, Event
from docevent.training.dataset import build_epoch_batches
from docevent.training.initialization import initialize_model
from docevent.training.labels import Labels, compute_tag_frequencies
from docevent.training.optimizer import create_optimizer
from docevent.training.record import Epoch
from docevent.training.reinforce import ReinforceObjective
from docevent.training.rewards import compute_similarity_reward
from docevent.training.schedule import get_default_epoch_count, warn_if_still_improving
from docevent.training.settings import resolve_settings

DOCUMENT = Document("Ada met Bo. It rained. Nobody knew.", events=[Event(4, 7, "Meet")])
WORD_SETTINGS = {"head.scheme": "word", "reward.task": 1, "reward.similarity": 0, "reward.discourse": 0}


def create_model(encoder, recipe, overrides):
    settings = resolve_settings(recipe, [{"encoder.name": str(encoder), **overrides}])
    return initialize_model(settings, ["Attack", "Buy", "Meet"])


@pytest.mark.parametrize(
    ("unit", "expected_rewards"), [("word", [1, 0, 1, 1, 1, 1, 1, 1, 1, 1]), ("sentence", [0.75, 1, 1])]
)
def test_reward_unit_sets_the_instances_and_their_task_reward(unit, expected_rewards, encoder):
    model = create_model(encoder, "ed3c-paper", WORD_SETTINGS | {"reward.unit": unit})
    output = model.network.tagger.head.output
    output.weight.data.zero_()
    output.bias.data.copy_(torch.tensor([0.7, 0.1, 0.1, 0.1]).log())  # predicts O for every word
    examples = build_gold_examples(model, [DOCUMENT])
    objective = ReinforceObjective(model, examples)
    loss = objective(examples, phase=0)
    assert loss.item() == pytest.approx(-(9 * np.log(0.7) + np.log(0.1)) / 10)  # each word counts once
    assert objective._compute_rewards(objective._rollouts) == expected_rewards


@pytest.mark.parametrize("sampling", [True, False])
def test_selector_sampling_decides_whether_training_contexts_vary(sampling, encoder):
    model = create_model(encoder, "ed3c-paper", {"selector.sampling": sampling, "selector.picks": 1})
    examples = build_gold_examples(model, [DOCUMENT])
    objective, contexts = ReinforceObjective(model, examples).eval(), set()
    for seed in range(5):
        rollouts = objective._sample_rollouts(examples, np.random.default_rng(seed))
        contexts.add(tuple(encoder_input.context[0] for encoder_input in rollouts.inputs))
    assert (len(contexts) > 1) == sampling


@pytest.mark.parametrize(("normalize", "expected"), [(False, 48), (True, 0.96)])
def test_similarity_reward_is_a_cosine_only_if_normalized(normalize, expected):
    target, context = np.array([[3.0, 0], [0, 4]]), np.array([[8.0, 6]])
    assert compute_similarity_reward(target, context, normalize) == pytest.approx(expected)


def test_tag_frequencies_are_smoothed_and_exclude_unlabelled_words():
    labels = Labels(np.array([[0], [0], [1], [1]]), np.array([[1], [1], [1], [0]], np.float32))
    assert compute_tag_frequencies([labels], 3).tolist() == pytest.approx([3 / 6, 2 / 6, 1 / 6])


@pytest.mark.parametrize("recipe", ["sentence", "hierarchical"])
def test_batch_size_counts_sentences(recipe, encoder):
    model = create_model(encoder, recipe, {"train.batch_size": 8, "train.batch_pieces": 4096})
    examples = build_gold_examples(model, tiny.generate_corpus(20))
    batches = build_epoch_batches(examples, model.settings.train, epoch=0)
    sizes = [sum(example.sentence_count for example in batch) for batch in batches]
    assert max(sizes) == 8
    assert sum(sizes) == sum(example.sentence_count for example in examples)


def test_output_learning_rate_applies_to_the_output_layer_only(encoder):
    model = create_model(encoder, "sentence", {"train.output_learning_rate": 0.123, "head.hidden": 4})
    groups = create_optimizer(model.network, model.settings.train).param_groups
    parameters = {parameter for group in groups if group["lr"] == 0.123 for parameter in group["params"]}
    assert parameters == set(model.network.tagger.head.output.parameters())


@pytest.mark.parametrize(
    ("updates_per_epoch", "min_updates", "has_event_tasks", "expected"),
    [(100, 2000, False, 20), (10, 2000, False, 50), (1000, 600, False, 3), (1000, 600, True, 5)],
)
def test_default_epoch_count_reaches_min_updates(updates_per_epoch, min_updates, has_event_tasks, expected):
    assert get_default_epoch_count(updates_per_epoch, min_updates, has_event_tasks) == expected


@pytest.mark.parametrize(
    ("scores", "warning_count"),
    [([0.3, 0.5, 0.6], 1), ([0.3, 0.6, 0.605], 0), ([0.3, 0.7, 0.6], 0), ([0.5], 0), ([None] * 3, 0)],
)
def test_warning_is_logged_only_while_dev_f1_is_rising(scores, warning_count, caplog):
    warn_if_still_improving([Epoch(1, score) for score in scores])
    assert (
        caplog.text.count("still rising: from 50.0 by epoch 2 to 60.0")
        == len(caplog.records)
        == warning_count
    )
