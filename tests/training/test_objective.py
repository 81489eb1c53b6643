import pytest
from helpers import tiny
from helpers.training import build_gold_examples

from docevent.models.lookup import find_model
from docevent.training.initialization import initialize_model
from docevent.training.objective import Objective, average_losses


def test_adversarial_perturbations_have_the_set_norm_and_raise_the_loss_more_than_noise(model):
    directory = find_model(model)
    settings = directory.manifest.settings.with_overrides({"train.adversarial": 0.05})
    trainable = initialize_model(settings, [], directory)
    batch = build_gold_examples(trainable, tiny.generate_corpus(1, seed=3))
    objective = Objective(trainable, batch)
    inputs = [example.context.build_inputs(example.targets) for example in batch]
    perturbations = objective.compute_adversarial_perturbations(batch, inputs)
    embeddings = trainable.network.encoder.get_token_embeddings().weight
    relative_norms = [
        float(perturbation.norm() / embeddings[encoder_input.token_ids].norm())
        for perturbation, (encoder_input,) in zip(perturbations, inputs, strict=True)
    ]
    assert relative_norms == pytest.approx([0.05] * len(batch))

    noise = [perturbation.roll(1, dims=1) for perturbation in perturbations]
    clean_loss = average_losses([objective.run_forward(batch, inputs)])
    noisy_loss = average_losses([objective.run_forward(batch, inputs, noise)])
    assert objective(batch, 0) - clean_loss > 3 * (noisy_loss - clean_loss).abs()
