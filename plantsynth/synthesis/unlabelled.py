"""Tiles of unlabelled images, labelled first by a search for lines and later by a network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from skimage.morphology import skeletonize

from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL, UNKNOWN
from plantsynth.data.regions import Region
from plantsynth.data.tiles import pad_to
from plantsynth.synthesis.fields import Field, shrunk
from plantsynth.synthesis.looks import Looks
from plantsynth.synthesis.patches import COARSE, Patch, boldness, find_frames, look_over, windows

PATCH_SIDE = 256
# How often a tile is taken at a line, at something bold, and anywhere. Roots and the things
# that are mistaken for them cover little of an image.
AT_LINE, AT_BOLD, ANYWHERE = 0.5, 0.3, 0.2


class Guess(NamedTuple):
    pixels: Pixels
    labels: Pixels  # soil; unknown where there may be a root; root along the middle of a clear line
    is_open: Pixels  # 1 where a network may put other labels: all but the frame

    @classmethod
    def known(cls, pixels: Pixels, labels: Pixels) -> "Guess":
        return cls(pixels, labels, np.zeros_like(labels))


class UnlabelledTiles:
    """A fixed sample of the images, so that time and memory do not grow with their number.

    Args:
        regions: The images.
        shrink: They are used at 1/`shrink` of their size.
        looks: Says which lines to search for.
        size: The side of a tile, after shrinking.
        megapixels: The most that the sample holds, after shrinking.
        anchored: Whether clear lines are labelled as root. Without some real roots to learn from,
            a network may learn that only drawn ones count.
    """

    def __init__(
        self,
        regions: Sequence[Region],
        shrink: int,
        looks: Looks,
        size: int,
        megapixels: float,
        anchored: bool,
    ) -> None:
        side, self.size = max(PATCH_SIDE, 2 * size), size
        chosen = windows(regions, side * shrink, max(1, round(megapixels * 1e6 / side**2)))
        patches = look_over(chosen, shrink, octaves=2, tones=looks.tones, search=looks.search)
        self.layers, weights = [], []
        for patch, frame in zip(patches, find_frames(patches), strict=True):
            labels = np.where(patch.suspect & ~frame, UNKNOWN, SOIL).astype(np.uint8)
            if anchored:
                labels[skeletonize(patch.oblique) & ~frame] = ROOT
            self.layers.append(pad_to(np.dstack([patch.pixels, labels, ~frame]), size, size))
            weights.append(_attractions(patch))
        self.columns = [each.shape[1] for each in weights]
        self.firsts = np.cumsum([0, *(each[..., 0].size for each in weights)])
        cells = np.vstack([each.reshape(-1, 3) for each in weights])
        self.odds = (cells @ ((AT_LINE, AT_BOLD, ANYWHERE) / (cells.sum(0, float) + 1e-9))).cumsum()

    def __len__(self) -> int:
        return int(self.firsts[-1]) * COARSE**2 // self.size**2

    def pick(self, rng: np.random.Generator) -> Guess:
        cell = self.odds.searchsorted(rng.random() * self.odds[-1])
        index = self.firsts.searchsorted(cell, "right") - 1
        layers, size = self.layers[index], self.size
        place = COARSE * np.array(divmod(cell - self.firsts[index], self.columns[index]))
        y, x = (place - rng.integers(size, size=2)).clip(0, np.subtract(layers.shape[:2], size))
        tile = layers[y : y + size, x : x + size]
        return Guess(tile[..., :3].copy(), tile[..., 3].copy(), tile[..., 4].copy())


def _attractions(patch: Patch) -> Field:
    """For each coarse cell: how much line it has, how bold it is, and 1."""
    lines = shrunk(patch.oblique + np.float32(0.3) * patch.aligned, COARSE)
    # Damped, so that a few dense patches do not stand for all the images.
    return np.dstack(
        [lines / (1 + lines.sum()) ** 0.3, boldness(patch.pixels), np.ones_like(lines)]
    )
