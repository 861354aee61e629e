"""Run a network over an image of any size, cross-fading between overlapping tiles."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from plantsynth.imaging.io import Pixels
from plantsynth.imaging.tiles import pad_to, starts
from plantsynth.progress import bar

Corners = list[tuple[int, int]]


def blend_tiles(
    pixels: Pixels,
    predict: Callable[[Pixels, Corners], Tensor],
    *,
    channels: int,
    size: int,
    overlap: int,
    batch_size: int,
    device: torch.device,
    margin: int = 0,
    wanted: Callable[[Pixels], bool] = lambda tile: True,
) -> Iterator[tuple[slice, Tensor]]:
    """Yields finished strips from the top down, so that memory depends on the width alone.

    `predict` maps N×size×size tiles of bytes, and their (y, x) corners, to N×channels×size×size.
    A tile's outer `margin` counts only where no other tile reaches. `wanted` is shown the part of
    a tile that is nearer to its centre than to another's. Pixels in no wanted tile are zero.
    """
    height, width = pixels.shape[:2]
    ys, xs = (starts(length, size, size - overlap) for length in (height, width))
    ramp = torch.arange(size, device=device) + 0.5
    from_edge = torch.minimum(ramp, ramp.flip(0))
    ramp = ((from_edge - margin) / max(overlap - 2 * margin, 0.5)).clamp(1e-5, 1)
    weight = ramp[:, None] * ramp
    # The last channel sums the weights.
    total = torch.zeros(channels + 1, size, max(width, size), device=device)

    own_rows, own_columns = _own_parts(ys, size), _own_parts(xs, size)

    for y, next_y in bar("tiles", list(zip(ys, [*ys[1:], height], strict=True)), unit="row"):
        strip = pad_to(pixels[y : y + size], size, size)
        lefts = [x for x in xs if wanted(pixels[own_rows[y], own_columns[x]])]
        for first in range(0, len(lefts), batch_size):
            batch = lefts[first : first + batch_size]
            outputs = predict(
                np.stack([strip[:, x : x + size] for x in batch]), [(y, x) for x in batch]
            )
            for x, output in zip(batch, outputs, strict=True):
                total[:-1, :, x : x + size].addcmul_(output.float(), weight)
                total[-1, :, x : x + size] += weight
        done = next_y - y
        finished = total[:, :done, :width]
        yield slice(y, next_y), finished[:-1] / finished[-1].clamp_(min=1e-12)
        total[:, : size - done] = total[:, done:].clone()
        total[:, size - done :] = 0


def _own_parts(begins: list[int], size: int) -> dict[int, slice]:
    cuts = [0, *((one + size + other) // 2 for one, other in pairwise(begins)), None]
    return {begin: slice(*ends) for begin, ends in zip(begins, pairwise(cuts), strict=True)}
