"""What a threshold on a generator's own confidence does to its samples."""

import torch
from torch import Tensor

from plantsynth.metrics.confusion import confusion_matrix, macro_accuracy

THRESHOLDS = (*(step / 20 for step in range(20)), 0.99)


def filtering_curve(
    intended: Tensor, recognised: Tensor, confidence: Tensor, classes: int
) -> list[dict[str, float]]:
    """At each threshold, the share of samples kept and the judge's macro accuracy on them."""
    curve = []
    for threshold in THRESHOLDS:
        kept = confidence >= torch.tensor(threshold)
        matrix = confusion_matrix(intended[kept], recognised[kept], classes)
        share = kept.double().mean().item()
        curve.append({"threshold": threshold, "kept": share, "accuracy": macro_accuracy(matrix)})
    return curve
