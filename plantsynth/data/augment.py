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
