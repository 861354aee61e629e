"""Whether samples span the real images, and whether they copy the training images."""

import math

import torch
from torch import Tensor, nn

from plantsynth.data.poses import warp


def density_and_coverage(real: Tensor, fake: Tensor, k: int = 5) -> tuple[float, float]:
    """Naeem et al. (2020), with a ball around each real feature out to its k-th neighbour.

    Density counts the balls that a sample falls in; coverage is the share of balls with a sample.
    """
    k = min(k, len(real) - 1)
    radii = torch.cdist(real, real).kthvalue(k + 1, dim=1).values
    inside = torch.cdist(real, fake) < radii[:, None]
    return inside.sum().item() / (k * len(fake)), inside.any(1).double().mean().item()


def nearest_neighbours(
    queries: Tensor, references: Tensor, size: int = 32, turns: int = 72
) -> tuple[Tensor, Tensor]:
    """For each query image, the distance to the nearest reference and that reference's index.

    The distance is the root mean square over pixels, at the best of all turns and mirrorings.
    """
    queries, references = (
        nn.functional.adaptive_avg_pool2d(images.float(), size) for images in (queries, references)
    )
    flat = references.flatten(1)
    best = torch.full((len(queries), len(references)), math.inf, device=queries.device)
    for mirrored in (queries, queries.flip(3)):
        for turn in range(turns):
            angles = torch.full((len(queries),), 2 * math.pi * turn / turns)
            best = best.minimum(torch.cdist(warp(mirrored, angles).flatten(1), flat))
    distances, indices = best.min(1)
    return distances.cpu() / math.sqrt(flat.shape[1]), indices.cpu()
