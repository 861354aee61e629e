"""Pieces that the GANs share."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn


def adam(
    parameters: Iterable[nn.Parameter], rate: float, betas: Sequence[float]
) -> torch.optim.Optimizer:
    first, second = map(float, betas)  # YAML reads [0, 0.9] with an int, which Adam refuses
    return torch.optim.Adam(parameters, rate, (first, second), fused=True)


def least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores.float() - target).square().mean()


def constant_then_linear(progress: float) -> float:
    """The full rate for the first half of training, and then down to zero."""
    return min(1.0, 2 * (1 - progress))
