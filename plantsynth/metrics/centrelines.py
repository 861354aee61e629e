"""The centrelines of a mask's roots, with the length and the diameter at each point."""

from functools import partial
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from plantsynth.common.progress import threaded
from plantsynth.data.images import Mask
from plantsynth.metrics.skeleton import Floats, Indices, Skeleton

TILE, LEAST_MARGIN, MARGIN_RADII = 1024, 32, 3
MOST_MARGIN = 256  # enough for roots 150 px wide, and it bounds the work on a false blob
PINHOLE_AREA = 24  # a smaller hole would split a root's centreline in two
SPUR_ROUNDS = 3  # a forked spur loses its twigs first
STEPS_OUT = 64
PATH_STIFFNESS, DIAMETER_STIFFNESS = 2.0, 24.0

Window = tuple[slice, slice]


class Centrelines(NamedTuple):
    """One entry for each point. Points lie about a pixel apart, and all sizes are in pixels."""

    points: Floats  # N×2, row and column
    lengths: Floats
    diameters: Floats
    is_tip: Mask
    is_fork: Mask

    @property
    def length(self) -> float:
        return float(self.lengths.sum())

    def where(self, kept: Mask) -> "Centrelines":
        return Centrelines._make(values[kept] for values in self)


NO_ROOTS = Centrelines(np.empty((0, 2)), *np.empty((2, 0)), *np.empty((2, 0), bool))


def find_centrelines(mask: Mask) -> Centrelines:
    """Works tile by tile, so that memory stays small and bare soil costs nothing."""
    corners = product(range(0, mask.shape[0], TILE), range(0, mask.shape[1], TILE))
    tiles = [np.s_[top : top + TILE, left : left + TILE] for top, left in corners]
    found = threaded("tracing roots", partial(_in_tile, mask), [t for t in tiles if mask[t].any()])
    return Centrelines._make(map(np.concatenate, zip(NO_ROOTS, *found, strict=True)))


def _in_tile(mask: Mask, tile: Window) -> Centrelines:
    """A cut changes a skeleton only within a few radii, so a tile is traced with that margin."""
    widest = _radii(np.pad(mask[tile], 1)).max()
    margin = min(LEAST_MARGIN + int(MARGIN_RADII * widest), MOST_MARGIN)
    rows, columns = (slice(max(0, side.start - margin), side.stop + margin) for side in tile)
    left, top, width, height = cv2.boundingRect(mask[rows, columns].astype(np.uint8))
    top, left = top + rows.start, left + columns.start
    roots = _without_pinholes(
        np.pad(_without_slits(mask[top : top + height, left : left + width]), 1)
    )

    skeleton, radii = Skeleton.of(roots), _radii(roots)
    for _ in range(SPUR_ROUNDS):
        skeleton = skeleton.without_spurs(radii[tuple(skeleton.pixels.T)])
    if not len(skeleton):
        return NO_ROOTS
    corner = np.array([top - 1, left - 1])
    found = _measured(skeleton, roots, radii[tuple(skeleton.pixels.T)], corner, mask.shape)
    places = skeleton.pixels + corner - [side.start for side in tile]
    return found.where(((places >= 0) & (places < TILE)).all(1))


def _radii(roots: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform(roots.view(np.uint8), cv2.DIST_L2, 5), float)


def _without_slits(roots: Mask) -> Mask:
    """A 2×2 closing. A network's outline can be a comb, each tooth of which would be a root.

    Lone pixels go first, or a fringe of them would close into an area.
    """
    nearby = cv2.boxFilter(
        roots.astype(np.uint8), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    padded = np.pad(roots & (nearby > 1), 1)
    grown = padded[1:, 1:] | padded[1:, :-1] | padded[:-1, 1:] | padded[:-1, :-1]
    return grown[1:, 1:] & grown[1:, :-1] & grown[:-1, 1:] & grown[:-1, :-1]


def _without_pinholes(roots: Mask) -> Mask:
    pieces = cv2.connectedComponents((~roots).view(np.uint8), connectivity=4)[1].astype(np.intp)
    is_small = np.bincount(pieces.ravel()) <= PINHOLE_AREA
    is_small[pieces[0, 0]] = False  # the soil around the roots
    return roots | is_small[pieces]


def _measured(
    skeleton: Skeleton, roots: Mask, radii: Floats, corner: Indices, shape: tuple[int, ...]
) -> Centrelines:
    """Length is that of the smoothed skeleton, whose pixel steps would add up to 8%.

    Diameter is area over length. The distance transform is off by up to a pixel, which is a third
    of a thin root.
    """
    is_tip, is_fork = skeleton.degrees == 1, skeleton.degrees > 2
    stiffness = np.where(skeleton.degrees == 2, PATH_STIFFNESS + 3 * radii, 0)
    points = skeleton.smoothed(skeleton.pixels.astype(float), stiffness)
    points += skeleton.smoothed(skeleton.pixels - points, stiffness)  # gives bends their size back
    lengths = skeleton.lengths(points)

    # A root ends at the centre of its rounded tip, or at the edge of the image if it leaves there.
    reach, exits = _way_out(skeleton, points, roots, radii)
    leaves = ((exits + corner < 0) | (exits + corner >= shape)).any(1)
    spans = lengths.copy()  # the length of a rectangle that has each point's area
    spans[is_tip] += reach - np.where(leaves, 0, (1 - np.pi / 4) * radii[is_tip])
    sizes = np.column_stack([_areas(skeleton, roots, radii), spans])
    area, span = skeleton.smoothed(sizes, DIAMETER_STIFFNESS + radii**2).T
    diameters = area / np.maximum(span, 0.5)
    missing = reach - np.where(leaves, 0, diameters[is_tip] / 2)
    lengths[is_tip] += missing.clip(0)
    if is_tip.any():  # a bump on a tip draws the skeleton out too far
        distance, tip = KDTree(points[is_tip]).query(points)
        lengths *= (1 + distance + missing[tip]).clip(0, 1)

    _, firsts = np.unique(skeleton.pieces(is_fork), return_index=True)  # touching forks are one
    is_fork &= np.isin(np.arange(len(skeleton)), firsts)
    return Centrelines(points + corner, lengths, diameters, is_tip, is_fork)


def _way_out(
    skeleton: Skeleton, points: Floats, roots: Mask, radii: Floats
) -> tuple[Floats, Indices]:
    """How far the mask goes on past each tip of the skeleton, and the first pixel outside it."""
    tips = np.flatnonzero(skeleton.degrees == 1)
    inward = skeleton.smoothed(points, (2 + radii) ** 2)[tips]
    heading = points[tips] - inward
    heading /= np.maximum(np.hypot(*heading.T), 1e-9)[:, None]
    step = (MARGIN_RADII * radii[tips] + 4) / STEPS_OUT
    ahead = (np.arange(STEPS_OUT) + 0.5)[:, None] * (step[:, None] * heading)[:, None]
    path = np.rint(points[tips, None] + ahead).astype(np.intp)
    path = path.clip(0, np.subtract(roots.shape, 1))
    first = roots[path[..., 0], path[..., 1]].argmin(1)
    return first * step, path[np.arange(len(tips)), first]


def _areas(skeleton: Skeleton, roots: Mask, radii: Floats) -> NDArray[np.intp]:
    """How many root pixels are nearest to each skeleton pixel. Far ones belong to specks."""
    sources = np.ones(roots.shape, np.uint8)
    sources[tuple(skeleton.pixels.T)] = 0
    distances, numbers = cv2.distanceTransformWithLabels(
        sources, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest = numbers[roots].astype(np.intp) - 1  # OpenCV counts from 1, in reading order
    return np.bincount(nearest[distances[roots] <= 2 * radii[nearest] + 2], minlength=len(skeleton))
