"""How well predicted roots agree with true ones in where they run, and in their length."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from plantsynth.data.images import Mask
from plantsynth.metrics.centrelines import find_centrelines

TOLERANCE = 5.0  # pixels


class Lengths(NamedTuple):
    """Of one image's centrelines, in pixels. Those of several images add up."""

    true_length: float
    found_length: float  # of the true length, what has a predicted centreline nearby
    predicted_length: float
    correct_length: float  # of the predicted length, what has a true centreline nearby


def match_centrelines(
    truth: Mask, predicted: Mask, known: Mask | None = None, tolerance: float = TOLERANCE
) -> Lengths:
    """Nearby is within `tolerance`, or within the true root's radius where that is larger.

    Predicted roots count only where the truth is `known`.
    """
    true, guess = find_centrelines(truth), find_centrelines(predicted)
    if known is not None:
        places = np.rint(guess.points).astype(int).clip(0, np.subtract(known.shape, 1))
        guess = guess.where(known[tuple(places.T)])
    if not (len(true.points) and len(guess.points)):
        return Lengths(true.length, 0.0, guess.length, 0.0)
    allowed = np.maximum(tolerance, true.diameters / 2)
    to_guess, _ = KDTree(guess.points).query(true.points)
    to_true, nearest = KDTree(true.points).query(guess.points)
    found = true.where(to_guess <= allowed)
    correct = guess.where(to_true <= allowed[nearest])
    return Lengths(true.length, found.length, guess.length, correct.length)


def centreline_scores(
    images: Sequence[Lengths], labelled: Sequence[float] | None = None
) -> dict[str, float]:
    """F1 and bias are of the summed lengths. A score is NaN where it is not defined.

    `labelled` are the lengths to compare with, if not those of the true centrelines. A tracing
    follows each root of a bundle, where a mask has one centreline.
    """
    lengths = np.array(images, float).reshape(-1, len(Lengths._fields))
    true, found, predicted, correct = lengths.sum(0)
    recall, precision = found / true if true else math.nan, correct / max(predicted, 1e-9)
    each = np.stack([lengths[:, 0] if labelled is None else labelled, lengths[:, 2]])
    can_correlate = len(lengths) > 2 and each.std(1).all()
    return {
        "centreline_f1": float(2 * precision * recall / max(precision + recall, 1e-9)),
        "centreline_precision": float(precision),
        "centreline_recall": float(recall),
        "length_correlation": float(np.corrcoef(each)[0, 1]) if can_correlate else math.nan,
        "length_bias": float(predicted / each[0].sum() - 1) if each[0].any() else math.nan,
    }
