"""Pieces that the GANs share."""

from torch import Tensor


def least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores.float() - target).square().mean()


def constant_then_linear(progress: float) -> float:
    """The full rate for the first half of training, and then down to zero."""
    return min(1.0, 2 * (1 - progress))
