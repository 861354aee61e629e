"""Learning rates relative to the highest, as a training's progress goes from 0 to 1."""

import math


def constant_then_linear(progress: float) -> float:
    """The full rate for the first half of training, and then down to zero."""
    return min(1.0, 2 * (1 - progress))


def cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2
