"""Scores from one summed confusion matrix. Rows are the truth, columns the prediction."""

import torch
from torch import Tensor


def confusion_matrix(truth: Tensor, predicted: Tensor, classes: int) -> Tensor:
    """A true label of `classes` or more, such as an unknown pixel's, is left out."""
    cells = truth.flatten().int() * classes + predicted.flatten()
    counts = torch.bincount(cells, minlength=classes**2)[: classes**2]
    return counts.view(classes, classes).cpu()


def recalls(matrix: Tensor) -> Tensor:
    """Each class's accuracy; NaN for a class that is absent."""
    return matrix.diag().double() / matrix.sum(1)


def macro_accuracy(matrix: Tensor) -> float:
    return recalls(matrix).nanmean().item()


def segmentation_scores(matrix: Tensor) -> dict[str, float]:
    """As in the root paper, miou, precision, recall and f1 average over soil and root."""
    hits, truths, calls = matrix.diag().double(), matrix.sum(1), matrix.sum(0)
    iou = hits / (truths + calls - hits)
    precisions = torch.where(truths + calls > 0, hits / calls.clamp(min=1), torch.nan)
    precision, recall = precisions.nanmean(), recalls(matrix).nanmean()
    scores = {
        "miou": iou.nanmean(),
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall),
        "accuracy": hits.sum() / matrix.sum(),
        "root_dice": 2 * hits[1] / (truths[1] + calls[1]),
        "root_iou": iou[1],
        "root_precision": precisions[1],
        "root_recall": recalls(matrix)[1],
    }
    return {name: score.item() for name, score in scores.items()}
