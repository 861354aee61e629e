"""A running average of a network's weights, which draws better than the network itself."""

import torch
from torch import Tensor, nn


@torch.no_grad()
def update_average(
    average: nn.Module, network: nn.Module, steps_done: Tensor, memory: float = 0.05
) -> None:
    """It remembers about the last `memory` share of the steps, however long the training is.

    The statistics of batch norm are averaged along with the weights.
    """
    averaged, latest = (
        [each for each in net.state_dict().values() if each.is_floating_point()]
        for net in (average, network)
    )
    changes = torch._foreach_sub(latest, averaged)
    torch._foreach_div_(changes, 1 + memory * steps_done)
    torch._foreach_add_(averaged, changes)
