"""A sample of unlabelled images, with what can be told of it before any training."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from plantsynth.common.progress import threaded
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.images import Mask, Pixels
from plantsynth.data.regions import Region
from plantsynth.data.tiles import Tile, starts
from plantsynth.synthesis.fields import Field, shrunk
from plantsynth.synthesis.lines import LONG, TONES, Search, find_lines, possible_tones

COARSE = 4  # the ground's colour is judged at a quarter of the size
BINS = 32  # to a channel, when colours are counted
FRAME_ALIGNED = 0.85  # of the lines on a frame, at least this share follow the image's axes
FRAME_IN_MIDDLE = 0.03  # and its colours are among the rarest this share of the images' middles
EDGE_STEP, EDGE_LENGTH = 60, 96  # a frame's edge: grey levels, and pixels


class Patch(NamedTuple):
    """A window on an image, shrunk, and the lines in it."""

    tile: Tile
    pixels: Pixels
    suspect: Mask  # on or beside a likely line
    oblique: Mask  # on a clear line that follows neither axis
    aligned: Mask  # on a clear line that follows one


def windows(regions: Sequence[Region], side: int, count: int) -> list[Tile]:
    """At most `count` squares of a grid over the regions. The choice is random, but fixed."""
    grid = [
        Tile(region, y, x, side)
        for region in regions
        for y in starts(region.shape[0], side, side)
        for x in starts(region.shape[1], side, side)
    ]
    chosen = numpy_rng("windows", side).permutation(len(grid))[:count]
    return [grid[index] for index in sorted(chosen)]


def pixels_within(tile: Tile) -> Pixels:
    return tile.region.pixels()[tile.y : tile.y + tile.size, tile.x : tile.x + tile.size]


def look_over(
    tiles: Sequence[Tile],
    shrink: int,
    octaves: int,
    tones: Collection[str] = TONES,
    search: Search = LONG,
) -> list[Patch]:
    """Searches each tile for lines at 1/`shrink` of its size, at half of that, and so on."""

    def look(tile: Tile) -> Patch:
        pixels = shrunk(pixels_within(tile), shrink)
        size = pixels.shape[1::-1]
        found = np.zeros((*pixels.shape[:2], 3), np.uint8)
        for tone in set(tones).intersection(possible_tones(pixels)):
            for octave in range(octaves):
                lines = find_lines(shrunk(pixels, 2**octave), tone, search)
                clear, is_aligned = lines.clear(), lines.is_aligned()
                layers = _widened(lines.likely()), clear & ~is_aligned, clear & is_aligned
                stacked = np.dstack(layers).view(np.uint8)
                found[cv2.resize(stacked, size, interpolation=cv2.INTER_NEAREST) > 0] = 1
        suspect, oblique, aligned = (each.view(bool) for each in cv2.split(found))
        return Patch(tile, pixels, _widened(suspect), oblique, aligned)

    return threaded("looking for lines", look, tiles)


def boldness(pixels: Pixels) -> Field:
    """How far each coarse cell stands out from its ground, squared."""
    coarse = shrunk(pixels, COARSE).astype(np.float32)
    return np.asarray(np.maximum.reduce(cv2.split(np.square(coarse - cv2.blur(coarse, (9, 9))))))


def _widened(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def find_frames(patches: Sequence[Patch]) -> list[Mask]:
    """Where each patch shows no soil, but tape, a clip or a scanner's lid, or the edge of one.

    Such ground has a colour that is rare in the middle of the images, and its lines follow the
    images' axes, whereas roots grow in all directions.
    """
    grounds = [cv2.medianBlur(shrunk(patch.pixels, COARSE), 9) for patch in patches]
    colours = [_colour_bins(ground) for ground in grounds]
    oblique, aligned, middle = counts = np.zeros((3, BINS**3))
    for patch, colour in zip(patches, colours, strict=True):
        masks = patch.oblique, patch.aligned, _in_middle(patch)
        for count, mask in zip(counts, masks, strict=True):
            np.add.at(count, colour, shrunk(mask.astype(np.float32), COARSE))
    density = _smoothed(middle)
    order = density.argsort()
    rare = density[order[np.searchsorted(middle[order].cumsum(), FRAME_IN_MIDDLE * middle.sum())]]
    is_frame = (density < rare) & (
        _smoothed(aligned) > FRAME_ALIGNED * _smoothed(aligned + oblique)
    )
    frames = []
    for patch, ground, colour in zip(patches, grounds, colours, strict=True):
        coarse = (is_frame[colour] | _straight_edges(ground)).view(np.uint8)
        frames.append(cv2.resize(coarse, patch.suspect.shape[::-1]).view(bool))
    return frames


def _colour_bins(ground: NDArray[Any]) -> NDArray[np.intp]:
    return np.asarray(ground.astype(np.intp) * BINS // 256 @ (BINS**2, BINS, 1))


def _smoothed(counts: Field) -> Field:
    return np.asarray(gaussian_filter(counts.reshape(BINS, BINS, BINS), 1).ravel())


def _in_middle(patch: Patch) -> Mask:
    """The pixels in the middle half of their image's height and of its width."""
    tile, inside = patch.tile, []
    axes = zip((tile.y, tile.x), tile.region.shape, patch.suspect.shape, strict=True)
    for start, side, count in axes:
        places = np.linspace(start, min(start + tile.size, side), count)
        inside.append(np.abs(places / side - 0.5) < 0.25)
    return np.outer(*inside)


def _straight_edges(ground: NDArray[Any]) -> Mask:
    steps = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).max(2)
    edges = (steps > EDGE_STEP).view(np.uint8)
    ruler = np.ones((1, EDGE_LENGTH // COARSE + 1), np.uint8)
    rows, columns = (cv2.morphologyEx(edges, cv2.MORPH_OPEN, each) for each in (ruler, ruler.T))
    return np.asarray(np.logical_or(rows, columns))
