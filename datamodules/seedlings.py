"""Seedlings in leave-p-out splits, with any share of synthetic ones."""

from pathlib import Path
from typing import Any

import torch

from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.common.progress import say
from plantsynth.common.ranks import batches
from plantsynth.data.origins import Synthetic, read_synthetic
from plantsynth.data.photos import ClassKeys
from plantsynth.data.plant_augment import augmented, draw_chances, draw_plants
from plantsynth.data.plant_splits import LeavePOut
from plantsynth.data.plant_store import load_store
from plantsynth.data.plants import Plants
from plantsynth.data.provenance import ImageSet
from plantsynth.data.synthetic_plants import load_synthetic_plants
from plantsynth.plots.grids import grid

from .base import Batch, SplitDataModule
from .keys import take_fields
from .loaders import LazyBatches


class Seedlings(SplitDataModule[Plants]):
    """Plants cut out of their photos, for a judge or a generator.

    Args:
        root: A folder or a zip of photos.
        size: The side of a sample, in pixels.
        framing: `fit`, `true_size`, or `auto` for the latter where it is known.
        background: `remove` cuts each plant out, and `keep` takes its photo whole.
        balanced: Draws every class equally often.
        augment: `none`, `turns` or `strong`.
        synthetic: A folder that `task=generate` wrote.
        synthetic_share: Its share of each batch.
        pretrain_share: If set: synthetic alone for this share of the training, then real alone.
        **keys: The arguments of `ClassKeys`, `LeavePOut` and `SplitDataModule`.
    """

    def __init__(
        self,
        root: str,
        size: int,
        framing: str = "auto",
        background: str = "remove",
        balanced: bool = False,
        augment: str = "turns",
        synthetic: str | None = None,
        synthetic_share: float = 0.0,
        pretrain_share: float = 0.0,
        **keys: Any,
    ) -> None:
        self.class_keys, self.splitting = take_fields(ClassKeys, keys), take_fields(LeavePOut, keys)
        super().__init__(**keys)
        check_choice("data.framing", framing, ("auto", "fit", "true_size"))
        check_choice("data.background", background, ("remove", "keep"))
        check_choice("data.augment", augment, ("none", "turns", "strong"))
        check_count("data.size", size, 16, 1024)
        check_range("data.synthetic_share", synthetic_share, 0, 1)
        check_range("data.pretrain_share", pretrain_share, 0, 1)
        if not isinstance(root, str | Path):
            raise UserError(
                "data.root must be one folder or zip; only root folders can be combined"
            )
        self.root, self.size, self.framing, self.background = Path(root), size, framing, background
        self.balanced, self.augment, self.folder = balanced, augment, synthetic
        self.synthetic_share, self.pretrain_share = synthetic_share, pretrain_share
        self.made: Synthetic | None = None
        self.synthetic: Plants | None = None

    def load(self, trained_on: ImageSet | None = None) -> None:
        store = load_store(self.root, self.class_keys, self.size, self.framing, self.background)
        say(store.tally(self.root))
        self.store, self.upstream, who = store, self.inherited, "the model of init="
        if self.folder:
            self.made = read_synthetic(Path(self.folder), "generate")
            self.synthetic = load_synthetic_plants(Path(self.folder), self.made.rows, store.plants)
            self.upstream, who = (
                self.inherited | self.made.seen,
                f"the generator behind {self.folder}",
            )
        if trained_on is None:
            self.parts = parts = self.splitting.divide(store, self.upstream, who)
        else:
            self.parts = parts = self.splitting.unseen(store, trained_on)
        self.train, self.val, self.test = parts.train, parts.val, parts.test
        say(
            f"Split {parts.split}, with {store.framing} framing: {len(self.train)} for training, "
            f"{len(self.val)} for validation and {len(self.test)} held out"
        )

    def batch(self, start: int, count: int) -> Batch:
        batch = draw_plants(self.train, self.balanced, "real", self.seed, start, count)
        if self.synthetic:
            made = draw_plants(self.synthetic, self.balanced, "synthetic", self.seed, start, count)
            batch |= {f"synthetic_{name}": values for name, values in made.items()}
            batch["chance"] = draw_chances(count, self.seed, start)
        return batch

    def on_device(self, batch: Batch) -> Batch:
        """Mixes real and synthetic samples in the shares that are due, and augments them."""
        sources = [("", slice(None))] if not self.synthetic else self._mixture(batch["chance"])
        images, labels = [], []
        for prefix, rows in sources:
            pixels, changes, label = (
                batch[prefix + k][rows] for k in ("pixels", "changes", "label")
            )
            images.append(augmented(pixels, changes, self.augment, self.size))
            labels.append(label)
        return {"image": torch.cat(images), "label": torch.cat(labels)}

    def _mixture(self, chances: torch.Tensor) -> list[tuple[str, Any]]:
        is_early = self.progress < self.pretrain_share
        is_made = chances < (float(is_early) if self.pretrain_share else self.synthetic_share)
        return [
            (name, rows) for name, rows in (("synthetic_", is_made), ("", ~is_made)) if rows.any()
        ]

    def epoch_size(self) -> int:
        return len(self.train)

    def model_arguments(self) -> dict[str, Any]:
        return {"classes": self.train.classes, "size": self.size, "framing": self.store.framing}

    def summary(self) -> dict[str, Any]:
        return (
            self.store.summary()
            | self.parts.summary()
            | {
                "synthetic": self.made.method if self.made else None,
                "synthetic_images": len(self.synthetic or ()),
            }
        )

    def splits(self) -> dict[str, Any]:
        labels = self.seen().label_ids((span.digest, [span]) for span in self.store.plants.spans())
        files = self.store.files()
        return self.parts.lists() | {
            "left_out": files["left_out"],
            "labels": labels,
            "files": files,
        }

    def test_items(self) -> list[dict[str, str]]:
        test = self.test
        return [{"image": test.files[i], "group": test.digests[i]} for i in test.chosen]

    def seen(self) -> ImageSet:
        return self.parts.seen() | self.upstream

    def held_out(self) -> ImageSet:
        return ImageSet(self.test.spans())

    def val_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.val)

    def test_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.test)

    def previews(self) -> dict[str, Any]:
        return {"cutouts": grid(*self.store.contact_sheet())}


def _in_batches(plants: Plants) -> LazyBatches[slice]:
    def unaugmented(rows: slice) -> Batch:
        return {"image": plants.images(rows), "label": torch.tensor(plants.labels[rows])}

    return LazyBatches(unaugmented, batches(len(plants), 64))
