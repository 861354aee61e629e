"""Tiles for the root generators: roots on black, with their own masks and with others'."""

from typing import Any

import numpy as np
import torch

from plantsynth.common.errors import check_count, check_range
from plantsynth.common.randomness import numpy_rng, shuffled_stream
from plantsynth.data.images import Pixels, resize
from plantsynth.data.masks import resize_labels
from plantsynth.data.tensors import mask_pictures, to_signed
from plantsynth.data.tiles import roots_on_black, turned

from .base import Batch
from .root_folds import RootFolds


class RootTextures(RootFolds):
    """Tiles without a root are left out.

    Args:
        enlarge: CycleGAN's zoom before its random crop.
        turns: Quarter turns, besides mirroring.
        patch: A sample is a square of this size around a root pixel, and not a whole tile.
        **folds: The arguments of `RootFolds`.
    """

    def __init__(self, enlarge: float, turns: bool, patch: int | None, **folds: Any) -> None:
        super().__init__(**folds)
        check_range("data.enlarge", enlarge, 1, 2)
        check_count("data.patch", 32 if patch is None else patch, 16, 4096)
        self.enlarge, self.turns, self.patch = enlarge, turns, patch

    def epoch_size(self) -> int:
        return len(self.rooted)

    def batch(self, start: int, count: int) -> Batch:
        pixels, labels = self._draw("roots", start, count)
        arrays = {
            "root": roots_on_black(pixels, labels),
            "mask": labels,
            "other_mask": self._draw("masks", start, count)[1],
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def on_device(self, batch: Batch) -> Batch:
        return {k: to_signed(v) if k == "root" else mask_pictures(v) for k, v in batch.items()}

    def _draw(self, stream: str, start: int, count: int) -> tuple[Pixels, Pixels]:
        size = self.patch or self.tile
        crop = round(size / self.enlarge)
        rng, slack = numpy_rng(stream, self.seed, start), (size - crop + 1) // 2
        images, masks = [], []
        for index in shuffled_stream(len(self.rooted), start, count, stream, self.seed):
            tile = self.rooted[index]
            if self.patch:
                tile = tile.around_root(rng, crop)
            else:
                dy, dx = rng.integers(-slack, slack, 2, endpoint=True).tolist()
                tile = tile.moved(dy, dx, crop)
            turn = int(rng.integers(8) if self.turns else 4 * rng.integers(2))
            images.append(turned(resize(tile.pixels(), size, size), turn))
            masks.append(turned(resize_labels(tile.labels(), size, size), turn))
        return np.stack(images), np.stack(masks)
