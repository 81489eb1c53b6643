"""Builds the optimizer from the parameter groups that the network's components declare."""

import torch
from torch import Tensor

from docevent.config import TrainSettings
from docevent.nn import Network
from docevent.nn.base import NetworkComponent

# If the output layer's weights grow slowly, the encoder compensates and loses its pretrained features.
_OUTPUT_LEARNING_RATE_MULTIPLIER = 10


def create_optimizer(network: Network, settings: TrainSettings) -> torch.optim.Optimizer:
    # The customary rates, 2e-4 for MiniLM and 5e-5 for BERT-base, fall with the square of the hidden size.
    default_encoder_rate = min(2e-3, 2e-4 * (384 / network.encoder.hidden_size) ** 2)
    rate_by_group = {
        "pretrained": settings.learning_rate or default_encoder_rate,
        "output": settings.output_learning_rate
        or settings.new_learning_rate * _OUTPUT_LEARNING_RATE_MULTIPLIER,
    }
    rate_by_parameter = {
        parameter: rate_by_group[group]
        for module in network.modules()
        if isinstance(module, NetworkComponent)
        for group, parameters in module.get_parameter_groups().items()
        for parameter in parameters
    }
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            rate = rate_by_parameter.get(parameter, settings.new_learning_rate)
            groups.setdefault((rate, settings.weight_decay if parameter.dim() > 1 else 0.0), []).append(
                parameter
            )
    return torch.optim.AdamW(
        [{"params": members, "lr": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
        fused=True,
    )
