"""A mask's skeleton as a graph: its pixels, and the links between neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from skimage.morphology import skeletonize

from plantsynth.data.images import Mask

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# A side branch that reaches no further than this out of its parent is a bump in the outline.
SPUR_PIXELS, SPUR_RADII = 2.0, 0.5


@dataclass(frozen=True)
class Skeleton:
    """Lines of pixels that end in tips and meet in forks.

    Args:
        pixels: N×2 rows and columns, in reading order.
        links: M×2 indices of pixels that are neighbours on a line.
    """

    pixels: Indices
    links: Indices

    @classmethod
    def of(cls, mask: Mask) -> Self:
        """Lee's thinning, since Zhang's faster one erases straight roots that run at 45°."""
        lines = np.pad(skeletonize(mask, method="lee"), 1)
        flat, width = lines.ravel(), lines.shape[1]
        places = np.flatnonzero(flat)
        right, below, left = flat[places + 1], flat[places + width], flat[places - 1]
        # A diagonal link beside two straight ones would close a triangle.
        steps = {
            1: right,
            width: below,
            width + 1: flat[places + width + 1] & ~right & ~below,
            width - 1: flat[places + width - 1] & ~left & ~below,
        }
        links = np.concatenate([places[has, None] + [0, step] for step, has in steps.items()])
        return cls(np.column_stack(np.divmod(places, width)) - 1, np.searchsorted(places, links))

    def __len__(self) -> int:
        return len(self.pixels)

    @cached_property
    def degrees(self) -> Indices:
        """1 at a tip, 2 along a line, and more at a fork."""
        return np.bincount(self.links.ravel(), minlength=len(self))

    def lengths(self, points: Floats | Indices) -> Floats:
        """Each pixel's share of the length, with the pixels moved to `points`."""
        halves = np.hypot(*(points[self.links[:, 0]] - points[self.links[:, 1]]).T) / 2
        return np.bincount(self.links.ravel(), halves.repeat(2), len(self)).astype(float)

    def pieces(self, kept: Mask) -> Indices:
        """A number for each pixel, which it shares with those it reaches through `kept` ones."""
        joined = self.links[kept[self.links].all(1)]
        return connected_components(self._matrix(joined), directed=False)[1]

    def without_spurs(self, radii: Floats) -> Self:
        """Drops specks, and the short side branches that a rough outline gives a skeleton."""
        branch = self.pieces(self.degrees <= 2)
        length = np.bincount(branch, self.lengths(self.pixels))
        has_tip = np.bincount(branch, self.degrees <= 1) > 0
        radius = np.zeros(len(length))  # of the fork that a branch starts from
        for end, other in (self.links.T, self.links.T[::-1]):
            at_fork = self.degrees[other] > 2
            np.maximum.at(radius, branch[end[at_fork]], radii[other[at_fork]])
        kept = ~(has_tip & (length < (1 + SPUR_RADII) * radius + SPUR_PIXELS))[branch]
        links = (np.cumsum(kept) - 1)[self.links[kept[self.links].all(1)]]
        return type(self)(self.pixels[kept], links)

    def smoothed(self, values: Floats, stiffness: Floats) -> Floats:
        """N×K values averaged along the lines, with a variance of twice `stiffness` in links².

        It solves (I + stiffness · Laplacian) x = values, so a stiffness of 0 pins a pixel.
        """
        neighbours = self._matrix(self.links)
        laplacian = sparse.diags_array(self.degrees.astype(float)) - neighbours - neighbours.T
        system = sparse.eye_array(len(self)) + sparse.diags_array(stiffness) @ laplacian
        return splu(system.tocsc()).solve(values)

    def _matrix(self, links: Indices) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(links)), tuple(links.T)), (len(self), len(self)))
