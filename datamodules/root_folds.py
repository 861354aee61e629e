"""Labelled root images, split into folds before they are cut into tiles."""

from abc import ABC
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from plantsynth.common.errors import UserError, check_count, check_range
from plantsynth.common.progress import say
from plantsynth.common.randomness import numpy_rng
from plantsynth.common.ranks import batches
from plantsynth.data.folds import fold_of_groups, group_names
from plantsynth.data.masks import mask_picture
from plantsynth.data.provenance import ImageSet
from plantsynth.data.scans import Region, load_labelled
from plantsynth.data.synthetic import is_synthetic
from plantsynth.data.tensors import to_signed
from plantsynth.data.tiles import Tile, rooted_tiles, soil_colour, spread, survey
from plantsynth.data.validation import split_regions
from plantsynth.plots.grids import grid

from .base import Batch, SplitDataModule
from .loaders import LazyBatches

VAL_TILES, VAL_BATCH_SIZE = 160, 16


class RootFolds(SplitDataModule[list[Region]], ABC):
    def __init__(
        self,
        root: str,
        tile: int,
        scale: float,
        group: str,
        folds: int,
        fold: int,
        split_seed: int,
        train_share: float,
        root_colour: str,
        val_share: float = 0.1,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.root = Path(root)
        check_count("data.tile", tile, 32, 4096)
        check_count("data.folds", folds, 2)
        check_count("fold", fold, 0, folds - 1)
        check_range("data.train_share", train_share, 0.001, 1)
        self.tile, self.scale, self.root_colour = tile, scale, root_colour
        self.group, self.folds, self.fold, self.split_seed = str(group), folds, fold, split_seed
        check_range("data.val_share", val_share, 0, 0.5)
        self.train_share, self.val_share = train_share, val_share

    def load(self, trained_on: ImageSet | None = None) -> None:
        if is_synthetic(self.root):
            if trained_on is None:
                raise UserError(f"{self.root} is synthetic; pass it as data.synthetic instead")
            self.test_name = "synthetic_test"
        self.images = load_labelled(self.root, self.scale, self.root_colour)
        grouped = self._grouped()
        if trained_on is None:
            names = [name for _, name in grouped]
            bands = {f"band {fold}": fold for fold in range(self.folds)}
            is_banded = self.grouped_by == "region"
            fold_of = bands if is_banded else fold_of_groups(names, self.folds, self.split_seed)
            tested = {name for name in names if fold_of[name] == self.fold}
        else:
            used = {name for region, name in grouped if trained_on.touches(region.spans())}
            tested = {name for _, name in grouped} - used
            if not tested:
                raise UserError(f"the model trained on every {self.grouped_by} in {self.root}")
        self._grouped_regions = grouped
        side = self._shrunk([region for region, name in grouped if name not in tested])
        share = self.val_share if trained_on is None else 0
        self.train, self.val = split_regions(side, self.group_of, share, self.split_seed)
        self.test = [region for region, name in grouped if name in tested]
        if trained_on is None and not self.rooted:
            raise UserError(f"the training masks in {self.root} show no roots")
        say(
            f"{len(self.images)} image(s), split by {self.grouped_by}: "
            f"{len(self.train)} for training and {len(self.test)} held out"
        )

    def _grouped(self) -> list[tuple[Region, str]]:
        """Each region with its group's name. Of identical images, one is kept."""
        images = list({image.layer.digest: image for image in self.images}.values())
        if self.group == "region" or (self.group == "auto" and len(images) == 1):
            self.grouped_by = "region"
            if min(image.shape[0] for image in images) < self.folds * self.tile // 2:
                raise UserError(
                    f"an image in {self.root} is too short for {self.folds} bands of "
                    f"{self.tile} px tiles; lower data.folds or data.tile"
                )
            bands = [enumerate(image.bands(self.folds)) for image in images]
            return [(band, f"band {number}") for each in bands for number, band in each]
        files = [image.layer.path.relative_to(self.root) for image in images]
        names, self.grouped_by = group_names(files, self.group, self.folds)
        return list(zip(images, names, strict=True))

    def group_of(self, part: Region) -> str:
        return next(
            name
            for region, name in self._grouped_regions
            if region.layer == part.layer and region.top <= part.top < region.bottom
        )

    def _shrunk(self, regions: list[Region]) -> list[Region]:
        """Fewer whole regions, as for someone who has labelled fewer."""
        order = numpy_rng("share", self.split_seed).permutation(len(regions))
        kept = sorted(order[: max(1, round(self.train_share * len(regions)))])
        return [regions[index] for index in kept]

    @cached_property
    def rooted(self) -> list[Tile]:
        return rooted_tiles(self.train, self.tile)

    def model_arguments(self) -> dict[str, Any]:
        return {"tile": self.tile, "scale": self.scale, "soil_colour": soil_colour(self.rooted)}

    def summary(self) -> dict[str, Any]:
        masks = [image.mask for image in self.images if image.mask]
        areas = [mask.shape[0] * mask.shape[1] for mask in masks]
        return {
            "images": len(self.images),
            "root_share": float(np.average([mask.root_share for mask in masks], weights=areas)),
            "grouped_by": self.grouped_by,
            "groups": len({name for _, name in self._grouped_regions}),
            "train_regions": len(self.train),
            "val_regions": len(self.val),
            "test_regions": len(self.test),
            "train_tiles_with_root": len(self.rooted),
        }

    def splits(self) -> dict[str, Any]:
        def listed(part: list[Region]) -> list[dict[str, Any]]:
            return [
                {
                    "file": region.layer.path.relative_to(self.root).as_posix(),
                    "rows": [region.top, region.bottom],
                    "group": self.group_of(region),
                }
                for region in part
            ]

        return {"train": listed(self.train), "val": listed(self.val), "test": listed(self.test)}

    def test_items(self) -> list[dict[str, str]]:
        return [{"image": each["file"], "group": each["group"]} for each in self.splits()["test"]]

    def seen(self) -> ImageSet:
        return ImageSet(span for region in self.train + self.val for span in region.spans())

    def held_out(self) -> ImageSet:
        return ImageSet(span for region in self.test for span in region.spans())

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
        return {"data": grid(rows, ["image", "mask"])}
