"""FID and KID between two sets of features, with intervals."""

from collections.abc import Callable

import torch
from scipy import stats
from torch import Tensor
from torchmetrics.image.kid import maximum_mean_discrepancy, poly_kernel

from plantsynth.metrics.intervals import Estimate

JACKKNIFE_GROUPS = 8


def kid(real: Tensor, fake: Tensor) -> Estimate:
    """The unbiased MMD² under the cubic kernel, on equal counts."""
    real, fake = real.double(), fake.double()
    within_real, within_fake = poly_kernel(real, real), poly_kernel(fake, fake)
    between = poly_kernel(real, fake)

    def score(kept: Tensor) -> Tensor:
        kernels = (within_real, between, within_fake)
        return maximum_mean_discrepancy(*(kernel[kept][:, kept] for kernel in kernels))

    return _jackknife(score, len(real))


def fid(real: Tensor, fake: Tensor) -> Estimate:
    """|μ₁ − μ₂|² + tr Σ₁ + tr Σ₂ − 2 tr √(Σ₁Σ₂). Its bias at small counts is not in the interval.

    With Σ = AᵀA, the last trace is the sum of the singular values of A₁A₂ᵀ. That matrix is no
    larger than the sample count, which makes it cheap enough to repeat for the interval.
    """

    def factor(features: Tensor) -> Tensor:
        centred = (features - features.mean(0)) / (len(features) - 1) ** 0.5
        return torch.linalg.qr(centred, mode="r").R if len(centred) > centred.shape[1] else centred

    def score(kept: Tensor) -> Tensor:
        one, other = real[kept].double(), fake[kept].double()
        a, b = factor(one), factor(other)
        shift = (one.mean(0) - other.mean(0)).square().sum()
        return shift + a.square().sum() + b.square().sum() - 2 * torch.linalg.svdvals(a @ b.T).sum()

    return _jackknife(score, len(real))


def _jackknife(score: Callable[[Tensor], Tensor], count: int) -> Estimate:
    """A 95% interval, from leaving out each of a few groups of samples in turn."""
    groups = min(JACKKNIFE_GROUPS, count)
    group_of = torch.arange(count) % groups
    partial = torch.stack([score(group_of != group) for group in range(groups)])
    error = ((groups - 1) * partial.var(correction=0)).sqrt().item()
    return Estimate(score(group_of >= 0).item(), error * float(stats.t.ppf(0.975, groups - 1)))
