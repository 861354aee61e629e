"""A few numbers that say what a plant looks like: its age, its leaves and its colour."""

import math

import torch
from torch import Tensor

from plantsynth.common.ranks import batches, sharded
from plantsynth.data.cutout import FIT_SHARE
from plantsynth.data.plants import Plants
from plantsynth.data.poses import measure_pose, warp
from plantsynth.data.tensors import to_pixels, to_signed
from plantsynth.inference.features import CachedFeatures
from plantsynth.networks.plant_encoder import PlantEncoder
from plantsynth.networks.whitening import Whitening

SPREAD = 0.4  # of the noise on each number, so that an appearance never names one training plant


def measure_plants(
    plants: Plants, encoder: PlantEncoder | None, components: int
) -> tuple[Tensor, Tensor]:
    """Each plant's size, and the leading components of its features, each with a variance near 1.

    The encoder sees it in its standard pose, so that no component is spent on its turn.
    """
    describe = CachedFeatures(encoder) if encoder else None

    def measure(rows: slice) -> tuple[Tensor, Tensor]:
        images = to_signed(plants.pixels[plants.chosen[rows]])
        pose = measure_pose(images)
        posed = to_pixels(warp(images, -pose.angle, FIT_SHARE / pose.size, plants.size))
        return pose.size, describe(posed) if describe else torch.empty(len(images), 0)

    measured = sharded("describing plants", measure, batches(len(plants), 64))
    sizes, features = map(torch.cat, zip(*measured, strict=True))
    if not encoder:
        return sizes, features
    whitening = Whitening(encoder.features, components)
    whitening.fit(features)
    return sizes, math.sqrt(components) * whitening(features)


def varied(appearances: Tensor, noise: torch.Generator | None = None) -> Tensor:
    change = torch.randn(appearances.shape, generator=noise, device=appearances.device)
    return appearances + SPREAD * change
