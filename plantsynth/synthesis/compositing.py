"""Two ways to put roots on soil: the paper's hard paste, and a varied blend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from plantsynth.common.errors import check_range
from plantsynth.common.randomness import log_uniform
from plantsynth.data.images import Mask, Pixels
from plantsynth.data.masks import ROOT
from plantsynth.data.tiles import Tile
from plantsynth.synthesis.fields import Field, blur, enlarged, smooth_noise
from plantsynth.synthesis.separation import Threshold, check_separation, separate

Range = Sequence[float]
SHADOW_REACH = 2  # the ring that a 5×5 dilation adds
CLUTTER_MARGIN = 2  # a blended root stands out by this many of its soil's standard deviations


class Compositor(Protocol):
    def source(self, tile: Tile, rng: np.random.Generator) -> Tile:
        """The window on a mask, near `tile`, from which to make a picture of `tile`'s size."""

    def __call__(
        self, roots: Pixels, labels: Pixels, soil: Pixels, home: Range, rng: np.random.Generator
    ) -> tuple[Pixels, Pixels]:
        """An image and its labels, from roots on black that came from soil of colour `home`."""


@dataclass(frozen=True)
class Paste:
    separation: str
    threshold: Threshold
    shadow_opacity: float

    def __post_init__(self) -> None:
        check_separation(self.separation, self.threshold)
        check_range("composite.shadow_opacity", self.shadow_opacity, 0, 1)

    def source(self, tile: Tile, rng: np.random.Generator) -> Tile:
        return tile.around_root(rng, tile.size)

    def __call__(
        self, roots: Pixels, labels: Pixels, soil: Pixels, home: Range, rng: np.random.Generator
    ) -> tuple[Pixels, Pixels]:
        is_root = self.separate(roots, labels).view(np.uint8)
        return self.on_soil(roots, is_root, shadow_of(is_root), soil), labels

    def separate(self, roots: Pixels, labels: Pixels) -> Mask:
        return separate(roots, labels, self.separation, self.threshold)

    def on_soil(self, roots: Pixels, is_root: Pixels, shadow: Pixels, soil: Pixels) -> Pixels:
        """The paper's GRS: soil, a black shadow over it, and the roots on top."""
        picture = np.array(soil, order="C")
        cv2.copyTo(cv2.convertScaleAbs(picture, alpha=1 - self.shadow_opacity), shadow, picture)
        cv2.copyTo(roots, is_root, picture)
        return picture


def shadow_of(is_root: Pixels) -> Pixels:
    side = 2 * SHADOW_REACH + 1
    return np.asarray(cv2.dilate(is_root, np.ones((side, side), np.uint8)))


@dataclass(frozen=True)
class Blend:
    """Soft, varied roots whose colour keeps its relation to the soil's. See conf/composite."""

    zoom: Range
    bend: float
    edge: tuple[float, float]
    opacity: tuple[float, float]
    cover: float
    contrast: Range
    least_contrast: float
    distractors: float

    def source(self, tile: Tile, rng: np.random.Generator) -> Tile:
        """Larger, and centred on a root, so that turning it brings real shapes into view."""
        return tile.around_root(rng, 32 * math.ceil(1.5 * tile.size / 32), centred=True)

    def __call__(
        self, roots: Pixels, labels: Pixels, soil: Pixels, home: Range, rng: np.random.Generator
    ) -> tuple[Pixels, Pixels]:
        size = len(soil)
        is_root = (labels == ROOT).astype(np.float32)
        # Kept premultiplied by the outline, so that resampling lets no black bleed in.
        lift = (roots - np.asarray(home, np.float32)) * is_root[..., None]
        layers = self._reshaped(np.dstack([lift, is_root]), size, rng)
        labels = (layers[..., 3] > 0.45).view(np.uint8)

        sharp, soft = layers, blur(layers, rng.uniform(*self.edge))
        mixed = sharp + 0.25 * soft  # sharp texture inside, and a colour for the soft rim
        lift = mixed[..., :3] / np.maximum(mixed[..., 3:], 1e-3)
        grey = lift.mean(2, keepdims=True)
        lift = grey + rng.uniform(0, 1.2) * (lift - grey)
        ground = soil.astype(np.float32)
        local = enlarged(blur(cv2.resize(ground, (16, 16), interpolation=cv2.INTER_AREA), 2), size)
        least = max(self.least_contrast, CLUTTER_MARGIN * float((ground - local).std()))
        lift *= log_uniform(self.contrast, rng)
        colour = local + _visible(lift, soft[..., 3], float(local.mean()), least)

        alpha = soft[..., 3] * rng.uniform(*self.opacity)
        if rng.random() < self.cover:
            alpha *= (1.3 + 0.6 * smooth_noise(size, rng.uniform(3, 16), rng)).clip(0.15, 1)
        if rng.random() < self.distractors:
            root_colour = colour[labels == ROOT].mean(0) if labels.any() else local[0, 0]
            ground = _with_distractors(ground, root_colour, rng)
        picture = ground + alpha[..., None] * (colour - ground)
        return picture.clip(0, 255).round().astype(np.uint8), labels

    def _reshaped(self, layers: Field, size: int, rng: np.random.Generator) -> Field:
        """Zoomed, turned and bent about the root pixel nearest to the middle."""
        zoom = log_uniform(self.zoom, rng)
        if zoom < 1:
            layers = np.asarray(cv2.resize(layers, None, None, zoom, zoom, cv2.INTER_AREA))
        inside = np.argwhere(layers[..., 3] >= min(0.5, layers[..., 3].max()))
        centre_y, centre_x = inside[np.abs(inside - len(layers) / 2).sum(1).argmin()]
        angle = rng.uniform(0, 2 * np.pi)
        cos, sin = np.cos(angle) / max(zoom, 1), np.sin(angle) / max(zoom, 1)
        y, x = np.indices((size, size)) - rng.uniform(0.2, 0.8, (2, 1, 1)) * size
        y, x = (axis + self.bend * smooth_noise(size, 64, rng) for axis in (y, x))
        maps = centre_x + cos * x - sin * y, centre_y + sin * x + cos * y
        columns, rows = (each.astype(np.float32) for each in maps)
        return np.asarray(
            cv2.remap(layers, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        )


def _visible(lift: Field, outline: Field, soil_level: float, least: float) -> Field:
    """Brighter or darker where a root would vanish, since its label would then teach guessing."""
    shade = lift.mean(2) * outline
    sign = 1 if shade.sum() >= 0 else -1
    if not 0 <= soil_level + sign * least <= 255:  # no room on that side
        sign = 1 if soil_level < 128 else -1
    along = blur(shade, 3) / np.maximum(blur(outline, 3), 1e-3)
    return lift + (sign * np.maximum(least - sign * along, 0))[..., None]


def _with_distractors(ground: Field, root_colour: Field, rng: np.random.Generator) -> Field:
    """Grains with a root's colour but not its shape, and a crack with its shape but no colour."""
    size = len(ground)
    grains = (3 * (smooth_noise(size, rng.uniform(3, 10), rng) - rng.uniform(1.7, 2.4))).clip(0, 1)
    crack = np.exp(-((smooth_noise(size, size, rng) * size / rng.uniform(1.5, 4)) ** 2))
    ground = ground + grains[..., None] * (root_colour - ground)
    return ground * (1 - rng.uniform(0, 0.4) * crack[..., None])
