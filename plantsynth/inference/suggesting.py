"""The crops of which a segmenter is least sure, spread over images and tubes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plantsynth.data.images import Pixels

CELLS = 8  # a crop is placed to within one part in this many of its size
_PROBABILITY = np.linspace(0, 1, 256)
DOUBT = np.rint(255 * 4 * _PROBABILITY * (1 - _PROBABILITY)).astype(np.uint8)


class Crop(NamedTuple):
    file: Path
    rows: slice
    columns: slice
    doubt: float  # the mean of 4p(1 − p): 0 where the model is sure, and 1 where p is a half
    group: str = ""
    is_labelled: bool = False


def doubtful_crops(file: Path, probability: Pixels, size: int) -> Iterator[Crop]:
    """Crops that do not overlap, the most doubtful first. `probability` runs from 0 to 255."""
    shape = np.array(probability.shape)
    sides = np.minimum(size, shape)
    cells = np.rint(CELLS * shape / sides).astype(int)
    doubt = cv2.LUT(probability, DOUBT)
    # Block sums, since a mean in bytes would round the doubt along a thin root to nothing.
    edges = [np.arange(count) * side // count for count, side in zip(cells, shape, strict=True)]
    bands = np.stack([band.sum(0, dtype=np.int64) for band in np.split(doubt, edges[0][1:])])
    sums = sliding_window_view(np.add.reduceat(bands, edges[1], 1), (CELLS, CELLS)).sum((2, 3))
    tops, lefts = (
        np.linspace(0, room, places).astype(int)
        for room, places in zip(shape - sides, sums.shape, strict=True)
    )
    while sums.max() >= 0:
        row, column = np.unravel_index(sums.argmax(), sums.shape)
        top, left = int(tops[row]), int(lefts[column])
        window = np.s_[top : top + int(sides[0]), left : left + int(sides[1])]
        yield Crop(file, *window, float(doubt[window].mean() / 255))
        sums[np.ix_(abs(tops - top) < sides[0], abs(lefts - left) < sides[1])] = -1


def choose_crops(crops: Sequence[Crop], count: int) -> list[Crop]:
    """Unlabelled ones first; then no tube or image twice before each has had its turn."""
    waiting = list(crops)
    chosen: list[Crop] = []
    groups: Counter[str] = Counter()
    files: Counter[Path] = Counter()
    while waiting and len(chosen) < count:
        best = min(waiting, key=lambda c: (c.is_labelled, groups[c.group], files[c.file], -c.doubt))
        waiting.remove(best)
        chosen.append(best)
        groups[best.group] += 1
        files[best.file] += 1
    return chosen
