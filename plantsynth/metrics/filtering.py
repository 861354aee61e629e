"""What a threshold on a generator's own confidence does to its samples."""

import torch
from torch import Tensor

from plantsynth.metrics.confusion import confusion_matrix, recalls

THRESHOLDS = (*(step / 20 for step in range(20)), 0.99)


def filtering_curve(
    intended: Tensor, recognised: Tensor, confidence: Tensor, classes: int
) -> list[dict[str, float]]:
    """At each threshold, the share of samples kept and the judge's macro accuracy on them.

    Once a class has no sample left there is no accuracy: a mean of the rest would flatter.
    """
    curve = []
    for threshold in THRESHOLDS:
        kept = confidence >= torch.tensor(threshold)
        matrix = confusion_matrix(intended[kept], recognised[kept], classes)
        share, accuracy = kept.double().mean().item(), recalls(matrix).mean().item()
        curve.append({"threshold": threshold, "kept": share, "accuracy": accuracy})
    return curve
