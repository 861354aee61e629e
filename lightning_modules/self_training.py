"""Labels for unlabelled photos, from their features and a few labelled ones.

Each round fits a ridge regression to the labels so far, lets neighbouring photos share their
scores (Zhou et al., 2004), and takes a growing share of the surest photos as labelled.
The rounds give the classes no equal shares or weights, under which a rare class takes over more
of a common one.
"""

import math

import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import one_hot

from plantsynth.common.ranks import batches
from plantsynth.data.plants import UNLABELLED

NEIGHBOURS, SPREADING_STEPS = 8, 10
SPREAD = 0.8  # the share of a photo's score that comes from its neighbours
LAST_SHARE = 0.95  # the rest may well show none of the classes
TRUE_WEIGHT = 20.0  # of a true label, relative to a model's


class SelfTraining:
    """Works on the CPU, on one set of photos.

    Args:
        features: A unit vector for each photo, labelled or not.
        classes: How many there are.
        ridge: The penalty on the squared weights, where a photo's weight is 1 on average.
        rounds: 0 labels no photo.
    """

    def __init__(self, features: Tensor, classes: int, ridge: float, rounds: int) -> None:
        self.features, self.classes, self.ridge, self.rounds = features, classes, ridge, rounds
        self.graph: sparse.csr_array | None = None

    def completed(self, true: Tensor, is_open: Tensor) -> Tensor:
        """The `true` labels, and the model's for most of the photos that are open to it."""
        labels, rows = true, is_open.nonzero()[:, 0]
        for number in range(self.rounds if len(rows) else 0):
            scores = self.features @ self.fitted(labels, _trust(labels, true))
            scores = self._spread(scores.where(true[:, None] == UNLABELLED, self.targets(true)))
            best, answers = scores[rows].topk(2)
            count = math.floor(LAST_SHARE * len(rows) * (number + 1) / self.rounds)
            surest = (best[:, 0] - best[:, 1]).topk(count).indices
            labels = true.index_put((rows[surest],), answers[surest, 0])
        return labels

    def fitted(self, labels: Tensor, weights: Tensor) -> Tensor:
        """The linear classifier, as features × classes."""
        used = labels != UNLABELLED
        weights = weights[used] / weights[used].mean()
        targets = self.targets(labels[used])
        return ridge_regression(self.features[used], targets, weights, self.ridge)

    def targets(self, labels: Tensor) -> Tensor:
        """One-hot rows, less their mean."""
        return one_hot(labels.clamp(min=0), self.classes) - 1 / self.classes

    def balanced(self, labels: Tensor, true: Tensor) -> Tensor:
        """The final weights: the same for every class, and 1 on average over the labels."""
        weights, rows = _trust(labels, true), labels.clamp(min=0)
        totals = torch.bincount(rows, weights, self.classes).clamp(min=1)
        return weights / totals[rows] * (labels != UNLABELLED).sum() / self.classes

    def _spread(self, scores: Tensor) -> Tensor:
        if self.graph is None:
            self.graph = neighbour_graph(self.features)
        spread = own = scores.numpy()
        for _ in range(SPREADING_STEPS):
            spread = SPREAD * (self.graph @ spread) + (1 - SPREAD) * own
        return torch.from_numpy(spread)


def _trust(labels: Tensor, true: Tensor) -> Tensor:
    return torch.where(true == UNLABELLED, 1, TRUE_WEIGHT) * (labels != UNLABELLED)


def ridge_regression(features: Tensor, targets: Tensor, weights: Tensor, ridge: float) -> Tensor:
    """The W that minimises Σ weight · ‖features W − targets‖² + ridge · ‖W‖²."""
    weighted = (features * weights[:, None]).T
    gram = weighted @ features + ridge * torch.eye(features.shape[1])
    return torch.linalg.solve(gram, weighted @ targets)


def neighbour_graph(features: Tensor) -> sparse.csr_array:
    """D^-½ W D^-½, where W links each photo with its nearest by their cubed cosine."""
    count, nearest = len(features), min(NEIGHBOURS + 1, len(features))
    found = [(features[rows] @ features.T).topk(nearest) for rows in batches(count, 1024)]
    cosines, others = (torch.cat(each)[:, 1:].flatten() for each in zip(*found, strict=True))
    selves = torch.arange(count).repeat_interleave(nearest - 1)
    strengths = cosines.clamp(min=0).numpy() ** 3
    links = sparse.csr_array((strengths, (selves.numpy(), others.numpy())), shape=(count, count))
    links += links.T
    scale = sparse.diags_array((links.sum(1) + 1e-6) ** -0.5)
    return sparse.csr_array(scale @ links @ scale)
