"""Small operations on images of floats."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from plantsynth.data.images import Mask

Field = NDArray[Any]  # of float32


def smooth_noise(size: int, grain: float, rng: np.random.Generator) -> Field:
    cells = round(size / grain) + 1
    return enlarged(rng.standard_normal((cells, cells), np.float32), size)


def enlarged(field: Field, size: int) -> Field:
    return np.asarray(cv2.resize(field, (size, size), interpolation=cv2.INTER_CUBIC))


def blur(field: Field, sigma: float) -> Field:
    return np.asarray(cv2.GaussianBlur(field, (0, 0), sigma))


def mean_colour(picture: NDArray[Any]) -> Field:
    return np.array(cv2.mean(picture)[:3], np.float32)


def masked_mean(field: Field, mask: Mask, sigma: float) -> Field:
    """The local mean of the pixels under `mask`; far from them, that of all the pixels."""
    weight = (mask + np.float32(1e-3))[..., None]
    step = max(1, int(sigma / 2))  # a wide blur is cheaper on a smaller image
    coarse = blur(shrunk(np.dstack([field * weight, weight]), step), sigma / step)
    return np.asarray(cv2.resize(coarse[..., :-1] / coarse[..., -1:], mask.shape[::-1]))


def shrunk(image: NDArray[Any], factor: int) -> NDArray[Any]:
    size = [max(1, round(side / factor)) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
