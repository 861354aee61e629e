"""Square windows on regions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL, UNKNOWN
from plantsynth.data.provenance import Span
from plantsynth.data.regions import Region

# As a transposition and flips, which OpenCV does faster than NumPy copies a turned view.
TURNS = ("", "T|", "+", "T-", "-", "T", "|", "T+")
FLIPS = {"|": 0, "-": 1, "+": -1}


@dataclass(frozen=True)
class Tile:
    region: Region
    y: int
    x: int
    size: int

    def pixels(self) -> Pixels:
        """Mirrored where the region is smaller than the tile."""
        return pad_to(self.region.pixels()[self._window], self.size, self.size)

    def labels(self) -> Pixels:
        """Unknown where the region is smaller than the tile."""
        return pad_to(self.labels_within(), self.size, self.size, UNKNOWN)

    def labels_within(self) -> Pixels:
        return self.region.labels(*self._window)

    def moved(self, dy: int, dx: int, size: int | None = None) -> "Tile":
        """Shifted, and resized about its centre, but never out of its region."""
        size = size or self.size
        height, width = self.region.shape
        grown = (size - self.size) // 2
        y = max(0, min(self.y + dy - grown, height - size))
        x = max(0, min(self.x + dx - grown, width - size))
        return replace(self, y=y, x=x, size=size)

    def jittered(self, rng: np.random.Generator, size: int | None = None) -> "Tile":
        dy, dx = rng.integers(-self.size // 2, self.size // 2, 2, endpoint=True).tolist()
        return self.moved(dy, dx, size)

    def around_root(self, rng: np.random.Generator, size: int, centred: bool = False) -> "Tile":
        """A tile of `size` with one of this tile's root pixels in its middle, or anywhere.

        Training needs anywhere: a network learns from the padding where in its tile a pixel is.
        """
        is_root = self.labels_within() == ROOT
        roots = np.flatnonzero(is_root)
        slack = 1 if centred else size // 2
        offset = rng.integers(1 - slack, slack, 2) - self.size // 2
        dy, dx = (offset + divmod(roots[rng.integers(len(roots))], is_root.shape[1])).tolist()
        return self.moved(dy, dx, size)

    def spans(self) -> list[Span]:
        rows, height = self.region.rows, self.region.layer.shape[0]
        top, bottom = rows.start + self.y, min(rows.start + self.y + self.size, rows.stop)
        # Up to where the last row begins: that is inside the region, however its edge was rounded.
        return replace(self.region, top=top / height, bottom=(bottom - 1) / height).spans()

    @property
    def _window(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.size), slice(self.x, self.x + self.size)


def starts(length: int, size: int, stride: int) -> list[int]:
    """Where tiles begin so as to cover `length`; the last one ends flush with the edge."""
    last = max(0, length - size)
    return [*range(0, last, stride), last]


def survey(regions: Iterable[Region], size: int) -> list[tuple[Tile, int]]:
    """A grid of tiles with each one's count of root pixels, without the wholly unknown ones."""
    found = []
    for region in regions:
        height, width = region.shape
        for y in starts(height, size, size):
            strip = region.labels(slice(y, y + size))
            roots = np.count_nonzero(strip == ROOT, axis=0)
            is_known = strip.min(axis=0) != UNKNOWN
            found += [
                (Tile(region, y, x, size), int(roots[x : x + size].sum()))
                for x in starts(width, size, size)
                if is_known[x : x + size].any()
            ]
    return found


def rooted_tiles(regions: Iterable[Region], size: int) -> list[Tile]:
    """Tiles that hold more than a speck of root."""
    return [tile for tile, roots in survey(regions, size) if roots >= size]


def pad_to(pixels: Pixels, height: int, width: int, fill: int | None = None) -> Pixels:
    """At least height × width, by `fill` or else by mirroring."""
    lack = [(0, max(0, height - pixels.shape[0])), (0, max(0, width - pixels.shape[1]))]
    if lack == [(0, 0), (0, 0)]:
        return pixels
    lack += [(0, 0)] * (pixels.ndim - 2)
    if fill is None:
        return np.pad(pixels, lack, mode="symmetric")
    return np.pad(pixels, lack, constant_values=fill)


def turned(pixels: Pixels, turn: int) -> Pixels:
    """One of the eight symmetries of a square: quarter turns anticlockwise, from 4 on mirrored."""
    for step in TURNS[turn]:
        pixels = np.asarray(cv2.transpose(pixels) if step == "T" else cv2.flip(pixels, FLIPS[step]))
    return pixels


def roots_on_black(pixels: Pixels, labels: Pixels) -> Pixels:
    is_root = (labels == ROOT).view(np.uint8)
    return pixels * np.stack([is_root] * 3, axis=-1)  # broadcasting over three is slow


def spread(tiles: Sequence[Tile], count: int) -> list[Tile]:
    """At most `count` tiles, evenly from all of them."""
    count = min(count, len(tiles))
    return [tiles[(2 * index + 1) * len(tiles) // (2 * count)] for index in range(count)]


def soil_colour(tiles: Sequence[Tile]) -> list[float]:
    """The mean RGB of the soil in these tiles."""
    chosen = spread(tiles, 100)
    soil = np.concatenate([t.pixels()[::4, ::4][t.labels()[::4, ::4] == SOIL] for t in chosen])
    return soil.mean(0).tolist() if len(soil) else [127.5] * 3
