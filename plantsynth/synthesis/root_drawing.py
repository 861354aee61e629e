"""Procedural roots, drawn onto real soil so that they look like the user's own."""

from dataclasses import dataclass

import cv2
import numpy as np

from plantsynth.common.randomness import log_uniform
from plantsynth.data.images import Mask, Pixels
from plantsynth.data.masks import ROOT, SOIL, UNKNOWN
from plantsynth.synthesis.distractors import add_distractor
from plantsynth.synthesis.fields import Field, mean_colour, smooth_noise
from plantsynth.synthesis.looks import Looks
from plantsynth.synthesis.strands import Strand, grow_strand, strand_across

BENDS = 0.15, 1.0
ROUNDNESS, LEAST_RADIUS = 1.1, 0.7
LEAST_LIFT = 8  # grey levels
COVERING = 60  # a change that hides what was there, summed over the channels
AREA_PER_ROOT = 70**2  # pixels, at the size that the network sees
FRAGMENTS = 4  # in place of each root, where roots are seen in short pieces
BRANCHED, HIDDEN, STREAKED, SHADED, HAIRY = 0.35, 0.3, 0.4, 0.4, 0.15  # shares of the roots


@dataclass(frozen=True)
class RootDrawing:
    """Draws roots, and things that are not roots, on squares of soil.

    Args:
        looks: The widths and colours to draw, at the soil's own size.
        distractors: The share of the squares that get a crack, scratch, grains, droplets or tape.
        zoom: Enlarges bends, blur and grain, for soil that has not been shrunk.
    """

    looks: Looks
    distractors: float
    zoom: int

    def __call__(
        self, soil: Pixels, labels: Pixels, rng: np.random.Generator
    ) -> tuple[Pixels, Pixels, Mask]:
        """The picture, its labels, and where the soil is hidden under something new."""
        canvas = _Canvas(soil, self.zoom, self.looks, rng)
        is_covered = np.zeros(labels.shape, bool)
        if rng.random() < self.distractors:
            add_distractor(canvas.picture, self.looks, rng)
            is_covered = cv2.transform(np.abs(canvas.picture - soil), np.ones((1, 3))) > COVERING
        area = (len(soil) / self.zoom) ** 2
        count = (area / AREA_PER_ROOT) ** 0.75 * (FRAGMENTS if self.looks.is_fragmented else 1)
        colour = mean_colour(soil)
        for _ in range(1 + rng.poisson(count)):
            canvas.add_root(*self.looks.pick(colour, rng))
        labels = labels.copy()
        labels[is_covered & (labels != SOIL)] = UNKNOWN  # a real root may still show through
        labels[canvas.is_root] = ROOT
        picture = canvas.picture.clip(0, 255).round().astype(np.uint8)
        return picture, labels, is_covered | canvas.is_root


class _Canvas:
    def __init__(self, soil: Pixels, zoom: int, looks: Looks, rng: np.random.Generator) -> None:
        self.picture = np.array(soil, np.float32, order="C")
        self.is_root = np.zeros(soil.shape[:2], bool)
        self.size, self.zoom, self.looks, self.rng = len(soil), zoom, looks, rng
        self.ground = cv2.blur(self.picture, (21 * zoom, 21 * zoom))
        detail = cv2.blur(self.picture - self.ground, (2 * zoom, 2 * zoom))
        self.least_lift = max(LEAST_LIFT, float(cv2.meanStdDev(detail)[1].mean()))
        self.grain = smooth_noise(self.size, 3 * zoom, rng).ravel()

    def add_root(self, width: float, lift: Field) -> None:
        """A root, and perhaps a lateral. One too faint to see would only teach guessing."""
        rng = self.rng
        lift = lift * max(1, self.least_lift / (float(np.abs(lift).max()) + 1e-3))
        root = strand_across(self.size, *self._shape(width), rng, self.zoom)
        self._paint(root, width, lift)
        if rng.random() < BRANCHED:
            step = rng.integers(len(root.path) - 1)
            fork, ahead = map(complex, root.path[step : step + 2])
            heading = float(np.angle(ahead - fork) + rng.choice((-1, 1)) * rng.uniform(0.5, 1.6))
            width = max(1.2, width * rng.uniform(0.4, 0.9))
            lateral = grow_strand(self.size, fork, heading, *self._shape(width), rng, self.zoom)
            self._paint(lateral, width, lift * rng.uniform(0.6, 1))

    def _shape(self, width: float) -> tuple[float, float, float]:
        """A strand's length, reach and bend."""
        length = min(max(12, width * log_uniform(self.looks.lengths, self.rng)), 2.5 * self.size)
        return length, width + 3 * self.zoom, log_uniform(BENDS, self.rng)

    def _paint(self, root: Strand, width: float, lift: Field) -> None:
        rng, zoom, grain = self.rng, self.zoom, self.grain[root.pixels]
        taper = 1.1 - rng.uniform(0, 0.5) / len(root.path) * root.along.astype(np.float32)
        radius = width / 2 * taper * (1 + 0.12 * root.wander(20 * zoom, rng))
        inside = radius - root.distance
        ragged = inside / zoom + rng.uniform(0, 0.2) * grain
        alpha = (ragged / rng.uniform(1, 2.5) + 0.5).clip(0, 1)
        if rng.random() < HIDDEN:
            alpha *= (1.1 + 0.5 * root.wander(8 * zoom, rng) + 0.2 * grain).clip(0.1, 1)

        across = root.side / radius
        shade = 1.1 - rng.uniform(0, 0.4) * across**2 + rng.normal(0, 0.12) * across
        shade += rng.uniform(0, 0.12) * grain
        shade *= 1 + rng.uniform(0, 0.3) * root.wander(16 * zoom, rng)
        if width > 4 * zoom and rng.random() < STREAKED:
            shade += rng.normal(0, 0.3) * np.cos(across * rng.uniform(2, 6) + rng.uniform(0, 7))

        picture = self.picture.reshape(-1, 3)
        under, kind = picture[root.pixels], rng.random()
        if kind < SHADED:
            rim = (1 - np.abs(inside / zoom + 1) / 2).clip(0, 1)
            under *= 1 - rng.uniform(0, 0.25) * rim[:, None]
        elif kind < SHADED + HAIRY:
            hairs = (1 - root.distance / (width + 3 * zoom)).clip(0, 1) * (1 + 0.4 * grain)
            under += rng.uniform(0.1, 0.35) * hairs[:, None] * lift
        evened = rng.uniform(0.6, 1) * (self.ground.reshape(-1, 3)[root.pixels] - under)
        picture[root.pixels] = under + alpha[:, None] * (evened + shade[:, None] * lift)
        # A round root fades before its true edge, whereas blur spreads beyond it.
        outline = np.maximum(ROUNDNESS * radius - self.looks.blur, LEAST_RADIUS)
        self.is_root.ravel()[root.pixels[root.distance < outline]] = True
