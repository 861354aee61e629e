"""Soil behind a rendered mask of any size: part of a soil scan, or a quilt of patches."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from plantsynth.data.images import STRIP_ROWS, Pixels, resize
from plantsynth.data.regions import Region
from plantsynth.data.tiles import Tile, turned
from plantsynth.inference.stitching import Corners, stitch_tiles
from plantsynth.synthesis.soils import bare_tiles, soil_tiles

QUILT_SIZES = (512, 256, 128, 64, 32)
QUILT_PATCHES = 24


def soil_strips(
    regions: Sequence[Region], shape: Sequence[int], rng: np.random.Generator
) -> Iterator[tuple[slice, Pixels]]:
    """A background of any size, from the top down: part of a soil scan, or else a quilt."""
    height, width = shape[:2]
    scans = [r for r in regions if r.mask is None and r.shape[0] >= height and r.shape[1] >= width]
    if scans:
        scan = scans[rng.integers(len(scans))]
        for top in range(0, height, STRIP_ROWS):
            rows = slice(top, min(top + STRIP_ROWS, height))
            yield rows, scan.pixels()[rows, :width]
        return
    patches = _matching_patches(regions, rng)
    size = patches[0].shape[0]

    def random_patches(tiles: Pixels, corners: Corners) -> Tensor:
        # Mirrored but never turned sideways, since a scanner's grain has a direction.
        picks = [patches[rng.integers(len(patches))] for _ in tiles]
        mirrored = [turned(pick, 2 * int(rng.integers(4))) for pick in picks]
        return torch.from_numpy(np.stack(mirrored)).permute(0, 3, 1, 2)

    canvas = np.broadcast_to(np.uint8(0), (height, width))
    layout = {"channels": 3, "size": size, "overlap": size // 4, "batch_size": 1}
    yield from stitch_tiles(canvas, random_patches, device=torch.device("cpu"), **layout)


def _matching_patches(regions: Sequence[Region], rng: np.random.Generator) -> list[Pixels]:
    """Patches like one random patch, evened out to its colour, so that no chequerboard shows."""
    shortest = min(min(region.shape) for region in regions)
    tiles: list[Tile] = []
    for size in QUILT_SIZES:
        if len(tiles) < QUILT_PATCHES // 2 and size <= max(shortest, QUILT_SIZES[-1]):
            tiles = [tile for region in regions for tile in bare_tiles(region, size)]
    tiles = tiles or soil_tiles(regions, QUILT_SIZES[-1])
    patches = [tiles[index].pixels() for index in rng.permutation(len(tiles))[: 8 * QUILT_PATCHES]]
    looks = np.array([_look(patch) for patch in patches])
    distances = np.linalg.norm(looks[:, None] - looks, axis=2)
    # Of a few candidates, the one with the closest neighbours: an odd patch makes a poor model.
    count = max(1, min(QUILT_PATCHES, len(patches) // 5))
    anchor = np.sort(distances[:8], axis=1)[:, :count].sum(1).argmin()
    return [_evened(patches[i], looks[anchor, :3]) for i in distances[anchor].argsort()[:count]]


def _look(patch: Pixels) -> list[float]:
    """Its colour, and its contrast at three scales, which counts for more: colour can be evened."""
    grey, contrasts = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY), []
    for shrink in (1, 4, 16):
        side = len(patch) // shrink
        contrasts.append(10 * float(resize(np.asarray(grey, np.uint8), side, side).std()))
    return [*patch.mean((0, 1)), *contrasts]


def _evened(patch: Pixels, colour: Pixels) -> Pixels:
    pixels = patch.astype(np.float32)
    coarse = cv2.GaussianBlur(cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA), (0, 0), 4)
    shading = cv2.resize(coarse, patch.shape[:2], interpolation=cv2.INTER_CUBIC)
    return (pixels - shading + colour).clip(0, 255).astype(np.uint8)
