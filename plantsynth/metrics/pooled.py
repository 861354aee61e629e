"""Scores of counts that add up over images, so that any group of images can be left out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.float64]


class Score(NamedTuple):
    """A function of K counts.

    Args:
        of: The scores of ...×K counts; NaN where there is nothing to score.
        weights: For G×K counts, in proportion to how much each group can move their score.
        step: How far one changed answer can move the score of K counts.
    """

    of: Callable[[Counts], Counts]
    weights: Callable[[Counts], Counts]
    step: Callable[[Counts], float] = lambda counts: 0.0


def _dice(counts: Counts) -> Counts:
    _, false_root, false_soil, true_root = np.moveaxis(counts, -1, 0)
    return 2 * true_root / (2 * true_root + false_root + false_soil)


def _centreline_f1(counts: Counts) -> Counts:
    true, found, predicted, correct = np.moveaxis(counts, -1, 0)
    return 2 * found * correct / (found * predicted + correct * true)


def _macro_accuracy(counts: Counts) -> Counts:
    right, images = _by_class(counts)
    return (right / images.clip(1)).sum(-1) / (images > 0).sum(-1)


def _class_shares(counts: Counts) -> Counts:
    _, images = _by_class(counts)
    return (images / images.sum(0).clip(1)).sum(1)


def _rarest_image(counts: Counts) -> float:
    _, images = _by_class(counts)
    return float(1 / (np.count_nonzero(images) * images[images > 0].min()))


def _by_class(counts: Counts) -> tuple[Counts, Counts]:
    classes = counts.shape[-1] // 2
    return counts[..., :classes], counts[..., classes:]


PIXELS = ("true_soil", "false_root", "false_soil", "true_root")
DICE = Score(_dice, lambda counts: counts @ np.array([0.0, 1, 1, 2]))
# Of the fields of `agreement.Lengths`.
CENTRELINE_F1 = Score(_centreline_f1, lambda counts: counts @ np.array([1.0, 0, 1, 0]))
# Of each class's right answers, followed by each class's number of images.
MACRO_ACCURACY = Score(_macro_accuracy, _class_shares, _rarest_image)
