"""Bare ground of any size from a soil photo, in which plants may grow."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from plantsynth.common.randomness import log_uniform
from plantsynth.data.cutout import find_vegetation, longest_piece
from plantsynth.data.images import Mask, Pixels, brightest, resize, scaled_shape
from plantsynth.data.tiles import turned
from plantsynth.synthesis.fields import Field

MARGIN = 1 / 30  # of the photo's side; around a plant lie its fringe and its shadow
SEAM = 1 / 25  # of the photo's side; over this width one part of it fades into another
MOST_ENLARGED = 1.5
MOST_TRIES = 100  # layers for each layer's area, in case next to none of the photo is bare
ODD_LEVELS = 30  # of 255; ground that differs so from its photo's usual colour is a label or a rim
ODD_EVERY = 12  # one layer in so many keeps those, or one label would be strewn over the picture


class Soil(NamedTuple):
    """A photo of ground.

    Args:
        pixels: The photo.
        is_bare: Where no plant is near.
        is_plain: Where there is nothing else but soil either.
        plant_size: The longer side of its largest plant, in pixels; 0 if it has none.
    """

    pixels: Pixels
    is_bare: Mask
    is_plain: Mask
    plant_size: int


def soil_of(photo: Pixels) -> Soil:
    margin = max(1, round(MARGIN * min(photo.shape[:2])))
    square = np.ones((2 * margin + 1, 2 * margin + 1), np.uint8)
    near = cv2.dilate(find_vegetation(photo).view(np.uint8), square)

    is_bare, coarse = near == 0, cv2.blur(photo, (3 * margin, 3 * margin))
    colours, is_sampled = coarse[::4, ::4], is_bare[::4, ::4]
    usual = np.median(colours[is_sampled] if is_sampled.any() else colours.reshape(-1, 3), 0)
    is_odd = brightest(np.asarray(cv2.absdiff(coarse, np.append(usual, 0)))) > ODD_LEVELS
    is_plain = is_bare & (cv2.dilate((is_odd & is_bare).view(np.uint8), square, iterations=2) == 0)
    return Soil(photo, is_bare, is_plain, max(0, longest_piece(near > 0) - 2 * margin))


def ground(
    soil: Soil, size: int, shares: Sequence[float], plant_size: float, rng: np.random.Generator
) -> Pixels:
    """A square of the soil. Other parts of it cover its plants, and extend it if it is small.

    `shares` bound how much of the photo's shorter side the square shows. It shows more if the
    photo's own plant would be larger than `plant_size`, or the grains would dwarf the new plants.
    """
    by_share = size / (log_uniform(shares, rng) * min(soil.is_bare.shape))
    scale = min(MOST_ENLARGED, by_share, plant_size / max(1, soil.plant_size))
    pixels = resize(soil.pixels, *scaled_shape(soil.pixels, max(0.01, scale)))
    is_plain = soil.is_plain if soil.is_plain.mean() > 0.1 else soil.is_bare
    bare, plain = (
        cache(partial(turned, _layer(pixels, each, size))) for each in (soil.is_bare, is_plain)
    )

    picture, uncovered = np.zeros((size, size, 3), np.float32), np.ones((size, size), np.float32)
    for number, gap in enumerate(_gaps(uncovered, max(pixels.shape[:2]))):
        layer = (plain if number % ODD_EVERY else bare)(int(rng.integers(8)))
        if number == 0:
            corner = [rng.integers(max(1, side - size + 1)) for side in layer.shape[:2]]
        else:  # a random point of the soil goes to a point that is still open
            corner = [rng.integers(s) - g for s, g in zip(layer.shape[:2], gap, strict=True)]
        _lay_under(picture, uncovered, layer, *map(int, corner))
    picture += uncovered[..., None] * np.float32(cv2.mean(soil.pixels, is_plain.view(np.uint8))[:3])
    return np.asarray(cv2.convertScaleAbs(picture))


def _gaps(uncovered: Field, layer_side: int) -> Iterator[tuple[int, int]]:
    """Pixels that are still open, from the top down, while the caller covers them."""
    size = len(uncovered)
    layers_left = MOST_TRIES * math.ceil(size / layer_side) ** 2
    for least in (0.99, 0.05):  # wide gaps first, so that few layers show only their faded edges
        for row in range(size):
            while layers_left and uncovered[row, (column := uncovered[row].argmax())] > least:
                layers_left -= 1
                yield row, int(column)


def _layer(pixels: Pixels, is_shown: Mask, size: int) -> Pixels:
    """RGBA. The photo's own edges would show as seams, unless they lie outside the picture."""
    shape = pixels.shape[:2]
    shown = resize(is_shown * np.uint8(255), *shape) > 127
    is_whole = min(shape) >= size and bool(shown.all())
    alpha = _feathered(np.pad(shown, 1, constant_values=is_whole), max(1.5, SEAM * min(shape)))
    return np.dstack([pixels, alpha[1:-1, 1:-1]])


def _feathered(mask: Mask, width: float) -> Pixels:
    """From 0 outside the mask to 255 at `width` within it."""
    depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
    return (255 * np.minimum(depth, width) / width).astype(np.uint8)


def _lay_under(picture: Field, uncovered: Field, layer: Pixels, top: int, left: int) -> None:
    """Adds the RGBA layer, whose pixel at `top` and `left` comes to the picture's corner."""
    source = layer[max(0, top) : top + len(picture), max(0, left) : left + len(picture)]
    rows, columns = (
        slice(max(0, -at), max(0, -at) + n)
        for at, n in zip((top, left), source.shape, strict=False)
    )
    shown = uncovered[rows, columns] * source[..., 3] * np.float32(1 / 255)
    colours = cv2.cvtColor(source, cv2.COLOR_RGBA2RGB)
    picture[rows, columns] += cv2.merge([shown] * 3) * colours  # broadcasting over three is slow
    uncovered[rows, columns] -= shown
