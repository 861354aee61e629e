"""A running average of a network's weights, which draws better than the network itself."""

import torch
from torch import nn


@torch.no_grad()
def update_average(average: nn.Module, network: nn.Module, step: int, memory: float = 0.05) -> None:
    """It remembers about the last `memory` share of the steps, however long the training is."""
    weight = 1 / (1 + memory * step)
    torch._foreach_lerp_(list(average.parameters()), list(network.parameters()), weight)
