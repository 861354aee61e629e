"""Augmented seedlings, with any share of synthetic or model-labelled ones."""

from typing import Any

import numpy as np
import torch

from plantsynth.common.errors import UserError, check_choice, check_range
from plantsynth.common.progress import say
from plantsynth.common.ranks import batches
from plantsynth.data.plant_augment import augmented, draw_chances, draw_plants
from plantsynth.data.plants import Plants
from plantsynth.data.provenance import ImageSet

from .base import Batch
from .loaders import LazyBatches
from .seedling_splits import SeedlingSplits
from .teacher import Teacher


class Seedlings(SeedlingSplits):
    """Plants for a judge or a generator.

    Args:
        *arguments: The first arguments of `SeedlingSplits`.
        balanced: Draws every class equally often.
        augment: `none`, `turns` or `strong`.
        pretrain_share: If set: synthetic alone for this share of the training, then real alone.
        teacher: A classifier's run. It labels the unlabelled photos, which then join `train`.
        **keys: Its other arguments.
    """

    margin = 1.5  # so that turning a plant does not blur it

    def __init__(
        self,
        *arguments: Any,
        balanced: bool = False,
        augment: str = "turns",
        pretrain_share: float = 0.0,
        teacher: str | None = None,
        **keys: Any,
    ) -> None:
        super().__init__(*arguments, **keys)
        check_choice("data.augment", augment, ("none", "turns", "strong"))
        check_range("data.pretrain_share", pretrain_share, 0, 1)
        if self.unlabelled_folder and not teacher:
            raise UserError("data.unlabelled needs data.teacher=RUN, a classifier that labels it")
        self.balanced, self.augment, self.pretrain_share = balanced, augment, pretrain_share
        self.teacher_run = teacher

    def load(self, trained_on: ImageSet | None = None) -> None:
        self.read()
        teacher = Teacher(self.teacher_run, self.store.plants.classes) if self.teacher_run else None
        if teacher:
            self.behind[f"data.teacher={self.teacher_run}"] = teacher.seen
        self.divide(trained_on)
        if teacher:
            self._add_labelled_by(teacher)
        elif trained_on:  # the model's teacher may have labelled the spare photos
            spare = self.parts.spare
            is_seen = [trained_on.touches([span], places=False) for span in spare.spans()]
            self.train = self.train.joined(spare[np.flatnonzero(is_seen)])

    def _add_labelled_by(self, teacher: Teacher) -> None:
        self.pool = [teacher.label(plants, load) for plants, load in self.unlabelled_photos()]
        for plants in self.pool:
            self.train = self.train.joined(plants)
        if not (count := sum(map(len, self.pool))):
            raise UserError(
                "data.teacher has no photos to label; add data.unlabelled=DIR or data.per_class="
            )
        say(f"{count} model-labelled photos join the training")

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
        pixels, changes, labels, indices = (
            [batch[prefix + name][rows] for prefix, rows in sources]
            for name in ("pixels", "changes", "label", "index")
        )
        images = [
            augmented(*each, self.augment, self.size) for each in zip(pixels, changes, strict=True)
        ]
        return {"image": torch.cat(images), "label": torch.cat(labels), "index": torch.cat(indices)}

    def _mixture(self, chances: torch.Tensor) -> list[tuple[str, Any]]:
        is_early = self.progress < self.pretrain_share
        is_made = chances < (float(is_early) if self.pretrain_share else self.synthetic_share)
        return [
            (name, rows) for name, rows in (("synthetic_", is_made), ("", ~is_made)) if rows.any()
        ]

    def epoch_size(self) -> int:
        return len(self.train)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"model_labelled_images": sum(map(len, self.pool))}

    def val_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.val)

    def test_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.test)


def _in_batches(plants: Plants) -> LazyBatches[slice]:
    def unaugmented(rows: slice) -> Batch:
        return {"image": plants.images(rows), "label": torch.tensor(plants.labels[rows])}

    return LazyBatches(unaugmented, batches(len(plants), 64))
