"""Whether a classifier is right as often as it says, and the temperature that makes it so."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

BINS = 15


def calibration_error(logits: Tensor, labels: Tensor) -> float:
    """The mean gap between accuracy and confidence, over bins of confidence (Guo et al., 2017)."""
    confidences, answers = logits.double().softmax(1).max(1)
    bins = (confidences * BINS).long().clamp(max=BINS - 1)
    gaps = torch.bincount(bins, confidences - (answers == labels).double())
    return gaps.abs().sum().item() / len(labels)


def fitted_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor of held-out logits under which their labels are likeliest, to about 1%.

    Even if every answer is right, the next may be wrong. So the labels are smoothed by Laplace's
    rule of succession, as in Platt's (1999) scaling.
    """
    candidates = torch.logspace(-2.5, 1.5, 401)
    smoothing = 1 / (len(labels) + 2)
    losses = [
        cross_entropy(logits / each, labels, label_smoothing=smoothing) for each in candidates
    ]
    return candidates[torch.stack(losses).argmin()].item()
