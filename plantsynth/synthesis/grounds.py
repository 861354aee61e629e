"""Bare ground of any size from a soil photo, in which plants may grow."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from plantsynth.common.randomness import log_uniform
from plantsynth.data.cutout import find_vegetation
from plantsynth.data.images import Mask, Pixels, resize, scaled_shape

MARGIN = 1 / 30  # of the photo's side; around a plant lie its fringe and its shadow
SEAM = 1 / 25  # of the photo's side; over this width one part of it fades into another
MOST_ENLARGED = 1.5
MOST_LAYERS = 200


class Soil(NamedTuple):
    pixels: Pixels
    is_bare: Mask


def soil_of(photo: Pixels) -> Soil:
    reach = 2 * max(1, round(MARGIN * min(photo.shape[:2]))) + 1
    near = cv2.dilate(find_vegetation(photo).view(np.uint8), np.ones((reach, reach), np.uint8))
    return Soil(photo, near == 0)


def ground(soil: Soil, size: int, shares: Sequence[float], rng: np.random.Generator) -> Pixels:
    """A square of the soil. Other parts of it cover its plants, and extend it if it is small.

    `shares` bound how much of the photo's shorter side the square shows.
    """
    scale = min(MOST_ENLARGED, size / (log_uniform(shares, rng) * min(soil.is_bare.shape)))
    shape = scaled_shape(soil.pixels, max(0.01, scale))
    pixels = resize(soil.pixels, *shape)
    bare = resize(soil.is_bare * np.uint8(255), *shape) > 127
    # The photo's own edges show as seams, unless they lie outside the picture.
    is_whole = min(shape) >= size and bool(bare.all())
    alpha = _feathered(np.pad(bare, 1, constant_values=is_whole), max(1.5, SEAM * min(shape)))
    layer = np.dstack([pixels, alpha[1:-1, 1:-1]]).astype(np.float32)
    picture, uncovered = np.zeros((size, size, 3), np.float32), np.ones((size, size), np.float32)
    for number in range(MOST_LAYERS):  # each lies under those before it
        turned = np.rot90(layer[:: rng.choice([-1, 1])], int(rng.integers(4)))
        if number == 0:
            corner = [rng.integers(max(1, side - size + 1)) for side in turned.shape[:2]]
        else:  # a random point of the soil goes to a point that is still open
            gap = np.unravel_index(uncovered.argmax(), uncovered.shape)
            corner = [rng.integers(s) - g for s, g in zip(turned.shape[:2], gap, strict=True)]
        _lay_under(picture, uncovered, turned, *map(int, corner))
        if uncovered.max() < 0.05:
            break
    picture += uncovered[..., None] * pixels[bare].mean(0) if bare.any() else 0
    return picture.round().clip(0, 255).astype(np.uint8)


def _feathered(mask: Mask, width: float) -> Pixels:
    """From 0 outside the mask to 255 at `width` within it."""
    depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
    return (255 * np.minimum(depth, width) / width).astype(np.uint8)


def _lay_under(
    picture: np.ndarray, uncovered: np.ndarray, layer: np.ndarray, top: int, left: int
) -> None:
    """Adds the RGBA layer, whose pixel at `top` and `left` comes to the picture's corner."""
    source = layer[max(0, top) : top + len(picture), max(0, left) : left + len(picture)]
    rows, columns = (
        slice(max(0, -at), max(0, -at) + n)
        for at, n in zip((top, left), source.shape, strict=False)
    )
    shown = uncovered[rows, columns] * source[..., 3] / 255
    picture[rows, columns] += shown[..., None] * source[..., :3]
    uncovered[rows, columns] -= shown
