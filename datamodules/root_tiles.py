"""Tiles for a segmenter: real ones, and any share of synthetic ones."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from plantsynth.common.errors import UserError, check_choice, check_range
from plantsynth.common.randomness import log_uniform, numpy_rng, shuffled_stream
from plantsynth.data.augment import recolour
from plantsynth.data.images import Pixels, resize
from plantsynth.data.masks import mask_picture, resize_labels
from plantsynth.data.provenance import ImageSet
from plantsynth.data.tensors import to_signed
from plantsynth.data.tiles import Tile, survey, turned
from plantsynth.plots.grids import grid

from .base import Batch
from .root_folds import RootFolds
from .synthetic_tiles import FreshTiles, SavedTiles

CHANGED_SHARE = 0.5  # the rest keep their own colour and root width, which are cues too


class RootTiles(RootFolds):
    """Real tiles, mixed with those of a folder or with ones composed afresh.

    Args:
        augment: `turns`, or `strong`, which also changes colour and scale.
        zoom: The range of those scales.
        rooted_share: The share of real tiles that must hold a root; None takes all alike.
        synthetic: A folder that `task=expand` wrote.
        synthetic_share: Its share of each batch; None pools its tiles with the real ones.
        fresh: The arguments of `FreshTiles`, in place of a folder.
        **folds: The arguments of `RootFolds`.
    """

    changed_share = CHANGED_SHARE
    shrink = 1  # a tile is shrunk by this factor for the network

    def __init__(
        self,
        augment: str,
        zoom: Sequence[float],
        rooted_share: float | None,
        synthetic: str | None,
        synthetic_share: float | None,
        fresh: dict[str, Any] | None,
        **folds: Any,
    ) -> None:
        super().__init__(**folds)
        check_choice("data.augment", augment, ("turns", "strong"))
        check_range("data.rooted_share", rooted_share or 0, 0, 1)
        check_range("data.synthetic_share", synthetic_share or 0, 0, 1)
        self.augment, self.rooted_share, self.asked_share = augment, rooted_share, synthetic_share
        if not isinstance(zoom, Sequence) or isinstance(zoom, str) or len(zoom) != 2:
            raise UserError(f"data.zoom={zoom} must be a range, such as [0.6,1.67]")
        for bound in zoom:
            check_range("data.zoom", bound, 0.1, 10)
        self.zoom = sorted(zoom)
        self.folder, self.fresh = synthetic, fresh if fresh and fresh["soils"] else None
        if self.folder and self.fresh:
            raise UserError("give data.synthetic or data.fresh.soils, not both")
        if fresh and fresh["checkpoint"] and not self.fresh:
            raise UserError("data.fresh.checkpoint needs data.fresh.soils")
        self.synthetic: SavedTiles | FreshTiles | None = None
        self.synthetic_share = 0.0

    def load(self, trained_on: ImageSet | None = None) -> None:
        super().load(trained_on)
        if trained_on is None:
            self.load_synthetic()

    def load_synthetic(self) -> None:
        if self.folder:
            self.synthetic = saved = SavedTiles(Path(self.folder), self)
            self.synthetic_share = len(saved.rows) / (len(saved.rows) + self.epoch_size())
        elif self.fresh:
            self.synthetic = FreshTiles(self, **self.fresh)
            self.synthetic_share = 0.5
        if self.synthetic and self.asked_share is not None:
            self.synthetic_share = self.asked_share

    @cached_property
    def tiles(self) -> list[Tile]:
        return [tile for tile, _ in survey(self.train, self.tile)]

    def epoch_size(self) -> int:
        return len(self.tiles)

    def batch(self, start: int, count: int) -> Batch:
        images, masks = zip(*self.samples(range(start, start + count)), strict=True)
        return {"image": torch.tensor(np.stack(images)), "labels": torch.tensor(np.stack(masks))}

    def samples(self, numbers: Sequence[int]) -> list[tuple[Pixels, Pixels]]:
        """Augmented tiles with their labels."""
        rngs = {number: numpy_rng("tile", self.seed, number) for number in numbers}
        made = [n for n in numbers if rngs[n].random() < self.synthetic_share]
        pairs = dict(zip(made, self.synthetic.pairs(made), strict=True)) if self.synthetic else {}
        side, samples = self.tile // self.shrink, []
        for number, rng in rngs.items():
            is_changed = self.augment == "strong" and rng.random() < self.changed_share
            pixels, labels = pairs.get(number) or self._real(number, is_changed, rng)
            pixels, labels = resize(pixels, side, side), resize_labels(labels, side, side)
            turn = int(rng.integers(8))
            pixels = recolour(pixels, rng) if is_changed else pixels
            samples.append((turned(pixels, turn), turned(labels, turn)))
        return samples

    def _real(self, number: int, zoomed: bool, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
        size = self.tile
        window = round(size / log_uniform(self.zoom, rng)) if zoomed else size
        if rng.random() < (self.rooted_share or 0) and self.rooted:
            tile = self.rooted[rng.integers(len(self.rooted))].around_root(rng, window)
        else:
            tile = self.any_tile(number, rng).jittered(rng, window)
        return tile.pixels(), tile.labels()

    def any_tile(self, number: int, rng: np.random.Generator) -> Tile:
        """For a sample that need not hold a root."""
        (index,) = shuffled_stream(len(self.tiles), number, 1, "tiles", self.seed)
        return self.tiles[index]

    def on_device(self, batch: Batch) -> Batch:
        return batch | {"image": to_signed(batch["image"])}

    def seen(self) -> ImageSet:
        return super().seen() | (self.synthetic.seen if self.synthetic else ImageSet())

    def summary(self) -> dict[str, Any]:
        saved = self.synthetic.rows if isinstance(self.synthetic, SavedTiles) else None
        return super().summary() | {
            "train_tiles": self.epoch_size(),
            "synthetic": self.synthetic.method if self.synthetic else None,
            "synthetic_tiles": len(saved) if saved else None,
            "synthetic_share": self.synthetic_share,
        }

    def previews(self) -> dict[str, Any]:
        if not self.epoch_size():
            return {}
        batch = self.batch(0, 12)
        rows = [batch["image"].numpy(), mask_picture(batch["labels"].numpy())]
        return super().previews() | {"batch": grid(rows, ["image", "mask"])}
