"""Ordinary augmentation. The only file that uses albumentations, which is unmaintained."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from plantsynth.common.randomness import log_uniform
from plantsynth.data.images import Pixels

EXPOSURE = 1 / 3, 3  # soils run from peat to white sand


def recolour(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Strong changes of exposure, colour, contrast and sharpness."""
    transform = _recolouring()
    # Seeded for each sample: left alone, it repeats itself in every worker and epoch.
    transform.set_random_seed(int(rng.integers(2**31)))
    return transform(image=cv2.convertScaleAbs(pixels, alpha=log_uniform(EXPOSURE, rng)))["image"]


def tinted(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Mild changes of exposure, colour, contrast and focus, as between the images of one study."""
    saturation = rng.uniform(0.3, 1.3) if rng.random() > 0.1 else 0
    gains = log_uniform((0.7, 1.4), rng) * np.exp(rng.normal(0, 0.04, (3, 1)))
    mixing = gains * (saturation * np.eye(3) + (1 - saturation) / 3)
    contrast = log_uniform((0.6, 1.3), rng)
    offset = (1 - contrast) * mixing @ cv2.mean(pixels)[:3]
    changed = cv2.transform(pixels, np.column_stack([contrast * mixing, offset]))
    if rng.random() < 0.2:
        changed = cv2.GaussianBlur(changed, (0, 0), rng.uniform(0.4, 1))
    return np.asarray(changed)


@cache
def _recolouring() -> Any:
    import albumentations  # slow to import, and the papers' experiments do without it

    return albumentations.Compose(
        [
            albumentations.ColorJitter((1, 1), (0.6, 1.5), (0.2, 1.5), (-0.1, 0.1), p=0.8),
            albumentations.RandomGamma((60, 150), p=0.4),
            albumentations.ToGray(p=0.1),
            albumentations.GaussianBlur(sigma_limit=(0.4, 1.2), p=0.15),
        ]
    )
