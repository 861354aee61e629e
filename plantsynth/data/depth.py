"""Images of more than 8 bits, brought to bytes with one scale for a whole set."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]
Levels = Mapping[str, Sequence[float]]  # the values of black and white, by the type of the samples

SAMPLED_PIXELS = 2**20
HOT_PIXELS = 0.01  # per cent, at each end


class Extent(NamedTuple):
    """The range of one image's values, without its hot and dead pixels."""

    dtype: str
    low: float
    high: float


def extent_of(samples: Samples) -> Extent:
    step = max(1, math.isqrt(samples.size // SAMPLED_PIXELS))
    values = samples[::step, ::step].astype(np.float64)
    values = values[np.isfinite(values)]
    ends = [HOT_PIXELS, 100 - HOT_PIXELS]
    low, high = np.percentile(values, ends, method="lower") if values.size else (0, 0)
    return Extent(samples.dtype.name, float(low), float(high))


def levels_of(extents: Iterable[Extent | None], at_least: Levels | None = None) -> Levels:
    """White is the top of the least bit depth that holds the set, so 12 bits give 4,096.

    `at_least` are the levels that a model was trained with: a darker set is not brightened.
    """
    found = [extent for extent in extents if extent]
    levels = {}
    for dtype in sorted({extent.dtype for extent in found}):
        low = min(extent.low for extent in found if extent.dtype == dtype)
        high = max(extent.high for extent in found if extent.dtype == dtype)
        if dtype.startswith("float") and high < 64:
            white = 1.0 if 0.25 < high < 1.25 or high <= 0 else high
        else:
            step = 4 if dtype.endswith("int16") else 2  # cameras have 10, 12, 14 or 16 bits
            white = float(step ** math.ceil(math.log(max(high, 255) + 0.5, step)))
        black = low if low < -0.05 * white else 0.0
        if 0 < high - low < min(low, white / 8):  # a narrow band on a large offset
            black, white = low, high
        known = (at_least or {}).get(dtype, (black, white))
        levels[dtype] = [min(black, known[0]), max(white, known[1])]
    return levels


def photo_bytes(samples: Samples, levels: Levels) -> NDArray[np.uint8]:
    black, white = levels[samples.dtype.name]
    scaled = (np.nan_to_num(samples.astype(np.float32)) - black) * (256 / (white - black))
    return scaled.clip(0, 255).astype(np.uint8)


def mask_bytes(samples: Samples) -> NDArray[np.uint8]:
    """Class numbers stay as they are, and larger values count as 16 bits."""
    values = np.nan_to_num(samples)
    if values.dtype.kind == "f" and values.max() <= 1 and (values % 1).any():  # probabilities
        return (values.clip(0, 1) * 255).round().astype(np.uint8)
    if values.max() > 255:
        values = np.where(values > 255, (values // 257).clip(1, 255), values)
    return np.where(values < 0, np.uint8(255), values).astype(np.uint8)  # −1 is PyTorch's "ignore"
