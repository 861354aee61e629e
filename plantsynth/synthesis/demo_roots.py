"""Made-up branching roots on textured soils, for the demo and the tests."""

from pathlib import Path

import cv2
import numpy as np

from plantsynth.common.randomness import numpy_rng
from plantsynth.data.images import Pixels, write_image
from plantsynth.synthesis.fields import smooth_noise

SOILS = {
    "loam": (92, 66, 48),
    "laterite": (158, 84, 52),
    "sand": (168, 156, 128),
    "gravel": (104, 100, 96),
}
ROOT_LIFT = (78, 84, 74)  # how much lighter than its soil a root is


def write_root_set(folder: Path, count: int, size: int, soil: str, seed: int = 0) -> None:
    for number in range(count):
        rng = numpy_rng("drawn roots", soil, seed, number)
        mask = draw_mask(size, rng)
        write_image(folder / "images" / f"{soil}{number:02}.png", draw_scan(mask, soil, rng))
        write_image(folder / "masks" / f"{soil}{number:02}.png", mask)


def write_soil_set(folder: Path, count: int, size: int, soil: str) -> None:
    for number in range(count):
        pixels = draw_soil(size, soil, numpy_rng("drawn soil", soil, number))
        write_image(folder / f"{soil}{number:02}.png", pixels)


def draw_mask(size: int, rng: np.random.Generator) -> Pixels:
    """Taproots that wander downward, with two orders of thinner laterals."""
    mask = np.zeros((size, size), np.uint8)
    taproots = max(1, size // 200)
    tips = [
        (np.array([size * (i + rng.uniform(0.3, 0.7)) / taproots, 0]), 0.0, 8)
        for i in range(taproots)
    ]
    while tips:
        place, heading, width = tips.pop()
        for _ in range({8: size // 4, 4: 26, 2: 9}[width]):
            heading = 0.96 * heading + rng.normal(0, 0.12)  # gravity pulls it back to downward
            ahead = place + 5 * np.array([np.sin(heading), np.cos(heading)])
            cv2.line(mask, place.astype(int).tolist(), ahead.astype(int).tolist(), 255, width)
            place = ahead
            if width > 2 and rng.random() < width / 64:
                tips.append((place, heading + rng.choice([-1.4, 1.4]), width // 2))
    return mask


def draw_soil(size: int, soil: str, rng: np.random.Generator) -> Pixels:
    shade = sum(gain * smooth_noise(size, grain, rng) for grain, gain in ((2, 9), (7, 9), (60, 6)))
    shade = shade + 55 * (smooth_noise(size, 4, rng) > 2.1)  # pale grains
    if soil == "gravel":  # pebbles, as pale as roots
        shade = shade + 75 * (smooth_noise(size, 9, rng) > 0.9)
    return (np.array(SOILS[soil]) + shade[..., None]).clip(0, 255).astype(np.uint8)


def draw_scan(mask: Pixels, soil: str, rng: np.random.Generator) -> Pixels:
    size = len(mask)
    ridge = cv2.distanceTransform(mask, cv2.DIST_L2, 3).clip(max=4) / 4
    lift = (
        0.55 + 0.45 * ridge + 0.1 * smooth_noise(size, 3, rng) + 0.1 * smooth_noise(size, 40, rng)
    )
    roots = np.array(SOILS[soil]) + lift[..., None] * ROOT_LIFT
    alpha = cv2.GaussianBlur(mask, (0, 0), 0.6)[..., None] / 255
    return (alpha * roots + (1 - alpha) * draw_soil(size, soil, rng)).clip(0, 255).astype(np.uint8)
