"""Root traits of a mask, under the column names of RhizoVision Explorer."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import SupportsFloat

import numpy as np

from plantsynth.common.errors import UserError, check_range
from plantsynth.data.images import Mask
from plantsynth.metrics.centrelines import Centrelines, find_centrelines

MM_PER_INCH = 25.4
DIAMETER_RANGES = {"mm": (0.5, 1.0, 2.0), "px": (5.0, 10.0, 20.0)}
STRIP_ROWS = 1024


class TraitMeter:
    """Measures masks in one unit.

    Args:
        dpi: The masks' pixels to an inch. With it sizes are in mm, and without it in pixels.
        diameter_ranges: The diameters, in that unit, at which one range ends and the next begins.
    """

    def __init__(self, dpi: float | None = None, diameter_ranges: Sequence[float] | None = None):
        if dpi is not None:
            check_range("dpi", dpi, 1, 1e6)
        self.unit, self.pixel = ("mm", MM_PER_INCH / dpi) if dpi else ("px", 1.0)
        limits = DIAMETER_RANGES[self.unit] if diameter_ranges is None else diameter_ranges
        is_numbers = isinstance(limits, Sequence) and all(type(x) in (int, float) for x in limits)
        if not is_numbers or any(low >= high for low, high in pairwise([0, *limits])):
            raise UserError(f"diameter_ranges={limits} must be rising diameters, as in [0.5,1,2]")
        self.limits = list(limits)

    def length(self, pixels: float) -> dict[str, float]:
        return {f"Total.Root.Length.{self.unit}": self.pixel * pixels}

    def measure(self, mask: Mask, centrelines: Centrelines | None = None) -> dict[str, float]:
        """Surface and volume take each root for a cylinder. With no roots, diameters are NaN."""
        found = find_centrelines(mask) if centrelines is None else centrelines
        unit, pixel = self.unit, self.pixel
        lengths, diameters = pixel * found.lengths, pixel * found.diameters
        mean = median = widest = math.nan
        if lengths.any():
            mean, widest = np.average(diameters, weights=lengths), diameters.max()
            median = np.quantile(diameters, 0.5, weights=lengths, method="inverted_cdf")
        ranges = np.searchsorted(self.limits, diameters, side="right")
        in_ranges = np.bincount(ranges, lengths, len(self.limits) + 1)
        sizes: dict[str, SupportsFloat] = {
            **self.length(found.length),
            f"Network.Area.{unit}2": np.count_nonzero(mask) * pixel**2,
            f"Average.Diameter.{unit}": mean,
            f"Median.Diameter.{unit}": median,
            f"Maximum.Diameter.{unit}": widest,
            f"Perimeter.{unit}": perimeter(mask) * pixel,
            f"Volume.{unit}3": np.pi / 4 * lengths @ diameters**2,
            f"Surface.Area.{unit}2": np.pi * lengths @ diameters,
        }
        for number, length in enumerate(in_ranges, start=1):
            sizes[f"Root.Length.Diameter.Range.{number}.{unit}"] = length
        return {
            "Number.of.Root.Tips": int(found.is_tip.sum()),
            "Number.of.Branch.Points": int(found.is_fork.sum()),
            **{name: float(size) for name, size in sizes.items()},
        }


def perimeter(mask: Mask) -> float:
    """Crofton's formula: the outline's crossings with lines in four directions, strip by strip."""
    straight = diagonal = np.intp(0)
    for top in range(0, len(mask), STRIP_ROWS):
        is_last = top + STRIP_ROWS >= len(mask)
        rows = mask[max(0, top - 1) : top + STRIP_ROWS]
        rows = np.pad(rows, ((int(top == 0), int(is_last)), (1, 1)))
        above, below = rows[:-1], rows[1:]
        straight += np.count_nonzero(above != below) + np.count_nonzero(np.diff(below))
        diagonal += np.count_nonzero(above[:, 1:] != below[:, :-1])
        diagonal += np.count_nonzero(above[:, :-1] != below[:, 1:])
    return float(math.pi / 8 * (straight + diagonal / math.sqrt(2)))
