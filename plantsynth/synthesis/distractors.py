"""Things on soil that are not roots. Each changes a square picture of floats in place."""

import cv2
import numpy as np

from plantsynth.common.randomness import log_uniform
from plantsynth.synthesis.fields import Field, blur, mean_colour, smooth_noise
from plantsynth.synthesis.looks import Looks
from plantsynth.synthesis.strands import strand_across


def add_distractor(picture: Field, looks: Looks, rng: np.random.Generator) -> None:
    """One of them, sized and coloured after a root."""
    kinds = [_grains, _droplets, _tape, _scratch] + [_crack] * ("dark" not in looks.tones)
    kinds[rng.integers(len(kinds))](picture, *looks.pick(mean_colour(picture), rng), rng)


def _crack(picture: Field, width: float, lift: Field, rng: np.random.Generator) -> None:
    """Dark and jagged, and of uneven width."""
    size = len(picture)
    crack = strand_across(size, size * log_uniform((0.3, 2.3), rng), 2 * width, 1.3, rng)
    radius = 0.4 * width * np.exp(0.5 * crack.wander(8, rng))
    depth = rng.uniform(0.2, 0.6) * (radius + 0.5 - crack.distance).clip(0, 1)
    picture.reshape(-1, 3)[crack.pixels] *= 1 - depth[:, None]


def _scratch(picture: Field, width: float, lift: Field, rng: np.random.Generator) -> None:
    """Dead straight, sharp and broken."""
    size = len(picture)
    scratch = strand_across(size, 2 * size, width, 0, rng)
    glint = rng.uniform(20, 80) * (scratch.distance < 0.5) * scratch.wander(3, rng).clip(0, 1)
    picture.reshape(-1, 3)[scratch.pixels] += glint[:, None]


def _grains(picture: Field, width: float, lift: Field, rng: np.random.Generator) -> None:
    """Stones and stains, with a root's colour but not its shape."""
    noise = smooth_noise(len(picture), 1 + width * log_uniform((1, 4), rng), rng)
    cover = (4 * (noise - rng.uniform(1.3, 2))).clip(0, 1)[..., None]
    picture += cover * (cv2.blur(picture, (21, 21)) + lift * log_uniform((1, 2.5), rng) - picture)


def _droplets(picture: Field, width: float, lift: Field, rng: np.random.Generator) -> None:
    """The bright rims of water on the glass."""
    rims = np.zeros(picture.shape[:2], np.uint8)
    for _ in range(rng.integers(1, 6)):
        centre, radius = rng.integers(len(rims), size=2).tolist(), width * log_uniform((1, 4), rng)
        axes = round(radius), round(radius * rng.uniform(0.7, 1))
        turn, arc = rng.uniform(0, 360), rng.uniform(200, 360)
        cv2.ellipse(rims, centre, axes, turn, 0, arc, 255, max(1, round(width / 4)), cv2.LINE_AA)
    picture += blur(rims / np.float32(255), 0.6)[..., None] * rng.uniform(30, 130)


def _tape(picture: Field, width: float, lift: Field, rng: np.random.Generator) -> None:
    """A plain sheet with a straight edge."""
    size, angle = len(picture), rng.uniform(0, 2 * np.pi)
    y, x = np.indices((size, size)) - rng.uniform(0, size, (2, 1, 1))
    cover = ((x * np.cos(angle) + y * np.sin(angle)) / log_uniform((1, 3), rng)).clip(0, 1)
    colour = rng.uniform(0, 255) + rng.normal(0, 12, 3)
    picture += rng.uniform(0.5, 1) * cover[..., None] * (colour - picture)
