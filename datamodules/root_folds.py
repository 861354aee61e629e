"""Root images, split into folds before they are cut into tiles."""

from abc import ABC
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from plantsynth.common.errors import UserError, check_count, check_range
from plantsynth.common.ranks import batches
from plantsynth.data.depth import Levels
from plantsynth.data.legend import ColourKeys, Colours
from plantsynth.data.masks import mask_picture
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import Region
from plantsynth.data.root_folds import Folds, images_of, refuse_overlap
from plantsynth.data.root_sets import RootFolders
from plantsynth.data.tensors import to_signed
from plantsynth.data.tiles import Tile, rooted_tiles, soil_colour, spread, survey
from plantsynth.plots.grids import grid

from .base import Batch, SplitDataModule
from .keys import take_fields
from .loaders import LazyBatches

VAL_TILES, VAL_BATCH_SIZE = 160, 16


class RootFolds(SplitDataModule[list[Region]], ABC):
    """Besides the three parts it has `pool`, the unlabelled images that may be trained on.

    Args:
        root: A folder of images with their masks, or a list of such folders.
        tile: The side of a training sample, in pixels.
        scale: Applied to images and masks before tiling.
        images: A folder or glob under `root` that holds the images, if they are not found.
        masks: The same for the masks.
        unlabelled: A further folder of images.
        root_colour: The masks' colour for roots; see `ColourKeys`.
        ignore_colour: Their colour for pixels that count as neither root nor soil.
        **keys: The arguments of `Folds` and of `SplitDataModule`.
    """

    needs_labels = True  # else no masks, or too few for the folds, leave the test part empty
    trains_on_pool = False
    trained_levels: Levels | None = None  # of deep images, when a model is only evaluated

    def __init__(
        self,
        root: str | Sequence[str],
        tile: int,
        scale: float = 1.0,
        images: str | None = None,
        masks: str | None = None,
        unlabelled: str | None = None,
        root_colour: Colours = "auto",
        ignore_colour: Colours = None,
        **keys: Any,
    ) -> None:
        self.folds = take_fields(Folds, keys)
        super().__init__(**keys)
        check_count("data.tile", tile, 32, 4096)
        check_range("data.scale", scale, 0.01, 8)
        if unlabelled and not self.trains_on_pool:
            raise UserError("this experiment cannot use data.unlabelled; root_segmenter does")
        self.tile, self.scale = tile, scale
        self.colours = ColourKeys(root_colour, ignore_colour, "data.")
        roots = [Path(each) for each in ([root] if isinstance(root, str | Path) else root)]
        self.folders = RootFolders(roots, images, masks, Path(unlabelled) if unlabelled else None)

    def load(self, trained_on: ImageSet | None = None) -> None:
        is_evaluation = trained_on is not None
        data = self.folders.read(self.scale, self.colours, is_evaluation, self.trained_levels)
        self.dataset = data
        if data.is_synthetic:
            self.test_name = "synthetic_test"
        if self.needs_labels or is_evaluation:
            data.check_has_masks()
        if trained_on is not None:
            self.parts = parts = self.folds.unseen(data, trained_on)
        else:
            self.parts = parts = self.folds.divide(data, self.tile, self.needs_labels)
        self.train, self.val, self.test, self.pool = parts.train, parts.val, parts.test, parts.pool
        refuse_overlap(self.inherited, self.test, "the model of init=")
        refuse_overlap(data.predicted_by, self.test, "the model that predicted the masks")
        if self.needs_labels and not is_evaluation and not self.rooted:
            raise UserError(f"the training masks in {data.where} show no roots")
        parts.announce()

    @cached_property
    def rooted(self) -> list[Tile]:
        return rooted_tiles(self.train, self.tile)

    def model_arguments(self) -> dict[str, Any]:
        tiles = self.rooted or [tile for tile, _ in survey(self.pool[:20], self.tile)]
        return {"tile": self.tile, "scale": self.scale, "soil_colour": soil_colour(tiles)}

    def summary(self) -> dict[str, Any]:
        rooted = {"train_tiles_with_root": len(self.rooted)}
        return self.parts.summary() | self.dataset.summary() | rooted

    def splits(self) -> dict[str, Any]:
        labels = self.parts.label_ids(self.seen())
        return self.parts.lists() | {"labels": labels, "files": self.dataset.files()}

    def test_items(self) -> list[dict[str, str]]:
        return [{"image": region.name, "group": region.group} for region in self.test]

    def seen(self) -> ImageSet:
        regions = self.train + self.val + (self.pool if self.trains_on_pool else [])
        return images_of(regions) | self.inherited | self.dataset.predicted_by

    def held_out(self) -> ImageSet:
        return images_of(self.test)

    def val_batches(self) -> LazyBatches[slice]:
        tiles = spread([tile for tile, _ in survey(self.val, self.tile)], VAL_TILES)

        def stacked(rows: slice) -> Batch:
            pixels = np.stack([tile.pixels() for tile in tiles[rows]])
            labels = np.stack([tile.labels() for tile in tiles[rows]])
            return {"image": to_signed(pixels), "labels": torch.from_numpy(labels)}

        return LazyBatches(stacked, batches(len(tiles), VAL_BATCH_SIZE))

    def test_batches(self) -> LazyBatches[Region]:
        return LazyBatches(lambda region: {"pixels": region.pixels()}, self.test)

    def previews(self) -> dict[str, Any]:
        tiles = spread(self.rooted, 10)
        rows = [[tile.pixels() for tile in tiles], [mask_picture(tile.labels()) for tile in tiles]]
        return {"data": grid(rows, ["image", "mask"])} if tiles else {}
