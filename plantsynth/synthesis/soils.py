"""Root-free backgrounds, from soil images, unlabelled photos or the bare parts of labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.images import Mask, Pixels
from plantsynth.data.masks import SOIL
from plantsynth.data.regions import Region
from plantsynth.data.tiles import Tile, pad_to, starts, survey
from plantsynth.synthesis.fields import Field, blur, masked_mean
from plantsynth.synthesis.patches import Patch, find_frames, look_over, windows

ROOT_CLEARANCE = 4  # pixels; masks often miss a root's edge
PATCH_SIDE, PATCH_COUNT, OCTAVES = 512, 96, 4  # unlabelled soil is searched for roots to 40 px wide
ROOTED_IMAGES = 0.1  # where this share shows clear roots, the others are taken to hide faint ones
BARE_SUSPECT = 0.03  # of bare soil, less than this share looks like short lines
PIECE = 20  # pixels; the side of the pieces that soil is scrambled in


@dataclass(frozen=True)
class SearchedTile(Tile):
    """Soil from an image without a mask.

    Args:
        suspect: Where the tile may hold a root, so that it is scrambled. None if it is bare.
    """

    suspect: Mask | None = field(default=None, compare=False)

    def pixels(self) -> Pixels:
        if self.suspect is None:
            return super().pixels()
        rng = numpy_rng("scramble", self.region.layer.digest, self.y, self.x)
        return scrambled(super().pixels(), self.suspect, rng)

    def jittered(self, rng: np.random.Generator, size: int | None = None) -> Self:
        """It stays in place, since the ground beside it may not have been searched."""
        return self


def fitting_tile(regions: Sequence[Region], size: int) -> int:
    """`size`, halved while the images are too small for it, or too full of labelled roots."""

    def fits(region: Region) -> bool:
        return min(region.shape) >= size and (not region.mask or bool(bare_tiles(region, size)))

    while size > 32 and not any(map(fits, regions)):
        size //= 2
    return size


def soil_tiles(regions: Sequence[Region], size: int) -> list[Tile]:
    tiles = [tile for region in regions if region.mask for tile in bare_tiles(region, size)]
    tiles += _searched_tiles([region for region in regions if not region.mask], size)
    if not tiles:
        raise UserError(f"the soil images have no root-free square of {size} px")
    return tiles


def _searched_tiles(regions: Sequence[Region], size: int) -> list[Tile]:
    """Bare soil as it is. Of photos with roots, the third with the fewest lines, scrambled.

    Leaving out the lines would not be enough: the search misses a third of a faint root system.
    """
    chosen = windows(regions, max(PATCH_SIDE, size), PATCH_COUNT)
    patches = look_over(chosen, shrink=1, octaves=OCTAVES)
    images = {patch.tile.region for patch in patches}
    rooted = {patch.tile.region for patch in patches if _shows_roots(patch)}
    if len(rooted) >= ROOTED_IMAGES * len(images):
        rooted = images
    bare: list[Tile] = []
    ranked: list[tuple[float, Tile]] = []
    for patch, frame in zip(patches, find_frames(patches), strict=True):
        tile = patch.tile
        for y, x in _corners(patch, size):
            place = tile.region, tile.y + y, tile.x + x, size
            window = np.s_[y : y + size, x : x + size]
            if tile.region not in rooted:
                bare.append(SearchedTile(*place))
                continue
            suspect = pad_to(patch.suspect[window].view(np.uint8), size, size).view(bool)
            flaws = suspect.mean() + 4 * patch.oblique[window].mean() + frame[window].mean()
            ranked.append((flaws, SearchedTile(*place, suspect)))
    if rooted:
        say(f"Soil from {len(rooted)} image(s) that may show roots is scrambled, so none is left")
    ranked.sort(key=lambda pair: pair[0])
    return bare + [tile for _, tile in ranked[: -(-len(ranked) // 3)]]


def _shows_roots(patch: Patch) -> bool:
    return bool((patch.oblique | patch.aligned).any() or patch.suspect.mean() > BARE_SUSPECT)


def _corners(patch: Patch, size: int) -> list[tuple[int, int]]:
    rows, columns = (starts(side, size, size // 2) for side in patch.suspect.shape)
    return [(y, x) for y in rows for x in columns]


def scrambled(pixels: Pixels, suspect: Mask, rng: np.random.Generator) -> Pixels:
    """A square of soil with its colour and grain, but no line longer than a piece.

    Each piece takes its detail from a place that is far from anything suspect. Four grids of
    pieces overlap, with weights whose squares sum to 1, so that the grain keeps its contrast.
    """
    size = len(pixels)
    tone = masked_mean(pixels.astype(np.float32), ~suspect, PIECE)
    sources = np.argwhere(_is_plain(pixels - tone, suspect))
    detail = np.pad(pixels - tone, [(PIECE // 2, PIECE // 2)] * 2 + [(0, 0)], "reflect")
    pieces = sliding_window_view(detail, (PIECE, PIECE), axis=(0, 1))
    taper = np.sin(np.pi * (np.arange(PIECE, dtype=np.float32) + 0.5) / PIECE)
    count = size // PIECE + 2
    for top, left in product((0, PIECE // 2), repeat=2):
        y, x = sources[rng.integers(len(sources), size=(count, count))].transpose(2, 0, 1)
        grid = (pieces[y, x] * np.outer(taper, taper)).transpose(0, 3, 1, 4, 2)
        tone += grid.reshape(count * PIECE, -1, 3)[top : top + size, left : left + size]
    return np.asarray(tone.clip(0, 255).round(), np.uint8)


def _is_plain(detail: Field, suspect: Mask) -> Mask:
    """Where a piece has room, and is not among the boldest, which may hold the stub of a root."""
    room = cv2.distanceTransform(np.pad(~suspect, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    has_room = room >= min(PIECE / 2 + 2, np.quantile(room, 0.9))
    boldness = cv2.dilate(np.abs(blur(detail, 2)).max(2), np.ones((PIECE, PIECE), np.uint8))
    return np.asarray(has_room & (boldness <= np.quantile(boldness[has_room], 0.7)))


def is_bare(tile: Tile) -> bool:
    return bool(tile.moved(0, 0, tile.size + 2 * ROOT_CLEARANCE).labels_within().max() == SOIL)


def bare_tiles(region: Region, size: int) -> list[Tile]:
    """In a labelled image, only where roots could grow: the frame's border is not soil."""
    counted = survey([region], size)
    bare = [tile for tile, roots in counted if roots == 0 and is_bare(tile)]
    columns = [tile.x for tile, roots in counted if roots]
    rows = [tile.y for tile, roots in counted if roots]
    among_roots = [
        tile
        for tile in bare
        if rows and min(rows) <= tile.y <= max(rows) and min(columns) <= tile.x <= max(columns)
    ]
    return among_roots or bare
