"""Run a network over an image of any size, cross-fading between overlapping tiles."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor

from plantsynth.common.progress import bar
from plantsynth.data.images import Mask, Pixels
from plantsynth.data.tiles import pad_to, starts

Corners = list[tuple[int, int]]
GRID = 8  # tiles that begin on this grid are downsampled in step with each other


def stitch_tiles(
    pixels: Pixels,
    predict: Callable[[Pixels, Corners], Tensor],
    *,
    channels: int,
    size: int,
    overlap: int,
    batch_size: int,
    device: torch.device,
    margin: int = 0,
    only_around: int | None = None,
) -> Iterator[tuple[slice, Pixels]]:
    """Yields finished strips from the top down, so that memory depends on the width alone.

    `predict` maps N×size×size tiles of bytes, and their (y, x) corners, to N×channels×size×size
    values from 0 to 255. A tile's outer `margin` counts only where no other tile reaches. With
    `only_around`, tiles are laid over the pixels of that value alone, and the rest of the result is
    zero.
    """
    height, width = pixels.shape[:2]
    ys = starts(height, size, size - overlap)
    if only_around is None:
        lefts = [starts(width, size, size - overlap)] * len(ys)
    else:
        cuts = [0, *((above + size + below) // 2 for above, below in pairwise(ys)), height]
        bands = (pixels[top:bottom] for top, bottom in pairwise(cuts))
        lefts = [_covering((band == only_around).any(0), size, overlap) for band in bands]
    corners = [(y, x) for y, xs in zip(ys, lefts, strict=True) for x in xs]

    def predictions() -> Iterator[Tensor]:
        for first in bar("tiles", range(0, len(corners), batch_size), unit="batch"):
            batch = corners[first : first + batch_size]
            tiles = [pad_to(pixels[y : y + size, x : x + size], size, size) for y, x in batch]
            yield from predict(np.stack(tiles), batch)

    outputs, weight = predictions(), _fade(size, overlap, margin).to(device)
    # The last channel sums the weights.
    total = torch.zeros(channels + 1, size, max(width, size), device=device)
    for (y, next_y), xs in zip(pairwise([*ys, height]), lefts, strict=True):
        for x in xs:
            total[:-1, :, x : x + size].addcmul_(next(outputs).float(), weight)
            total[-1, :, x : x + size] += weight
        done = next_y - y
        sums, weights = total[:-1, :done, :width], total[-1, :done, :width]
        planes = sums.div_(weights.clamp_(min=1e-12)).round_().byte().cpu().numpy()
        yield slice(y, next_y), np.asarray(cv2.merge(list(planes)))
        total[:, : size - done] = total[:, done:].clone()
        total[:, size - done :] = 0


def _fade(size: int, overlap: int, margin: int) -> Tensor:
    places = torch.arange(size) + 0.5
    from_edge = torch.minimum(places, places.flip(0))
    ramp = ((from_edge - margin) / max(overlap - 2 * margin, 0.5)).clamp(1e-5, 1)
    return ramp[:, None] * ramp


def _covering(is_needed: Mask, size: int, overlap: int) -> list[int]:
    """The fewest tiles that hold each needed column at least half an overlap from their edges."""
    columns, last = np.flatnonzero(is_needed), max(0, len(is_needed) - size)
    lefts: list[int] = []
    while len(columns) and last not in lefts:
        lefts.append(min(last, max(0, int(columns[0]) - overlap // 2) // GRID * GRID))
        columns = columns[columns >= lefts[-1] + size - overlap // 2]
    return lefts
