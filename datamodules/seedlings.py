"""Seedlings in leave-p-out splits. A split's judge and its generator train on opposite parts."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.common.files import text_digest
from plantsynth.common.progress import say
from plantsynth.common.randomness import shuffled_stream
from plantsynth.common.ranks import batches
from plantsynth.data.folds import judge_parts, stratified_parts
from plantsynth.data.plant_augment import augmented, draw_changes
from plantsynth.data.plants import Plants
from plantsynth.data.provenance import ImageSet
from plantsynth.data.synthetic import is_synthetic, read_synthetic
from plantsynth.data.validation import split_plants

from .base import Batch, SplitDataModule
from .loaders import LazyBatches
from .plant_store import load_store
from .synthetic_plants import load_synthetic_plants


class Seedlings(SplitDataModule[Plants]):
    def __init__(
        self,
        root: str,
        trains: str,
        size: int,
        framing: str,
        background: str,
        parts: int,
        left_out: float,
        split: int | None,
        split_seed: int,
        per_class: int | None,
        balanced: bool,
        augment: str,
        val_share: float = 0.1,
        synthetic: str | None = None,
        synthetic_share: float = 0.0,
        pretrain_share: float = 0.0,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.root = Path(root)
        check_choice("data.trains", trains, ("judge", "generator"))
        check_choice("data.framing", framing, ("auto", "fit", "true_size"))
        check_choice("data.background", background, ("remove", "keep"))
        check_choice("data.augment", augment, ("none", "turns", "strong"))
        check_count("data.size", size, 16, 1024)
        check_count("data.per_class", 1 if per_class is None else per_class)
        check_range("data.synthetic_share", synthetic_share, 0, 1)
        check_range("data.pretrain_share", pretrain_share, 0, 1)
        judge_parts(parts, left_out, split or 0)
        self.trains, self.size, self.framing, self.background = trains, size, framing, background
        self.parts, self.left_out, self.split, self.split_seed = parts, left_out, split, split_seed
        self.per_class, self.balanced, self.augment = per_class, balanced, augment
        self.folder, self.synthetic_share = synthetic, synthetic_share
        check_range("data.val_share", val_share, 0, 0.5)
        self.pretrain_share, self.val_share = pretrain_share, val_share
        self.synthetic: Plants | None = None
        self.recipe: str | None = None
        self.generator_saw = ImageSet()

    def load(self, trained_on: ImageSet | None = None) -> None:
        if is_synthetic(self.root):
            raise UserError(f"{self.root} is synthetic; pass it as data.synthetic instead")
        self.store = load_store(self.root, self.size, self.framing, self.background)
        plants = self.store.plants
        for reason, files in self.store.left_out.items():
            say(f"Left out {len(files)} image(s): {reason}")
        # In an order that owes nothing to the file names, so that any first few are a fair sample.
        plants = plants[np.argsort([text_digest(self.split_seed, d) for d in plants.digests])]
        self.everything = plants
        digests = [span.digest for span in plants.spans()]
        self.part_of = stratified_parts(
            plants.labels.tolist(), digests, self.parts, self.split_seed
        )
        if self.folder:
            rows, self.generator_saw, self.recipe = read_synthetic(Path(self.folder), "generate")
            self.synthetic = load_synthetic_plants(Path(self.folder), rows, plants)
        self._choose_split(trained_on or self.generator_saw)
        if trained_on and self.trains == "judge" and not trained_on.touches(plants.spans()):
            self.train, self.val, self.test = plants[:0], plants[:0], plants
        else:
            self._check_every_class_is_present()
        say(
            f"{len(plants)} images of {len(plants.classes)} classes, {self.store.framing} framing: "
            f"split {self.split} trains on {len(self.train)} and holds out {len(self.test)}"
        )

    def _choose_split(self, used: ImageSet) -> None:
        """With none named, the first split whose test images a given model has never seen."""
        splits = range(math.comb(self.parts, len(judge_parts(self.parts, self.left_out, 0))))
        clean = [s for s in splits if not used.touches(self._divide(s)[1].spans())]
        if self.split is None and clean:
            self.split = clean[0]
        if self.split not in clean:
            hint = f"use split={clean[0]}" if clean else "no split avoids that"
            who = f"the generator behind {self.folder}" if self.folder else "the model"
            raise UserError(f"{who} trained on this split's test images; {hint}")
        side, self.test = self._divide(self.split)
        self.train, self.val = split_plants(side, self.val_share)
        if self.per_class:
            self.train = self.train.at_most(self.per_class)

    def _check_every_class_is_present(self) -> None:
        for part in (self.train, self.test):
            if empty := [name for name, count in self._counts(part).items() if not count]:
                raise UserError(f"class {empty[0]} has too few images for {self.parts} parts")

    def _divide(self, split: int) -> tuple[Plants, Plants]:
        is_judges = np.isin(self.part_of, judge_parts(self.parts, self.left_out, split))
        is_mine = is_judges == (self.trains == "judge")
        return self.everything[np.flatnonzero(is_mine)], self.everything[np.flatnonzero(~is_mine)]

    def batch(self, start: int, count: int) -> Batch:
        batch = self._draw(self.train, "real", start, count)
        if self.synthetic:
            made = self._draw(self.synthetic, "synthetic", start, count)
            batch |= {f"synthetic_{name}": values for name, values in made.items()}
        return batch

    def _draw(self, plants: Plants, stream: str, start: int, count: int) -> Batch:
        groups = plants.by_class() if self.balanced else [plants]
        picks = []
        for number in range(start, start + count):
            nth, turn = divmod(number, len(groups))
            key = (stream, self.seed, turn) if self.balanced else (stream, self.seed)
            (index,) = shuffled_stream(len(groups[turn]), nth, 1, *key)
            picks.append(groups[turn].chosen[index])
        return {
            "pixels": torch.from_numpy(plants.pixels[picks]),
            "label": torch.tensor(plants.all_labels[picks]),
            "changes": draw_changes(count, stream, self.seed, start),
        }

    def on_device(self, batch: Batch) -> Batch:
        """Augments on the device. A batch's first images are synthetic, as many as are due."""
        count, made = len(batch["label"]), 0
        if self.synthetic:
            share = self.synthetic_share if not self.pretrain_share else 0
            made = count if self.progress < self.pretrain_share else round(share * count)
        parts = [("synthetic_", slice(made)), ("", slice(made, count))]
        parts = [(prefix, rows) for prefix, rows in parts if len(range(count)[rows])]
        images = [
            augmented(
                batch[f"{p}pixels"][rows], batch[f"{p}changes"][rows], self.augment, self.size
            )
            for p, rows in parts
        ]
        labels = [batch[f"{prefix}label"][rows] for prefix, rows in parts]
        return {"image": torch.cat(images), "label": torch.cat(labels)}

    def epoch_size(self) -> int:
        return len(self.train)

    def model_arguments(self) -> dict[str, Any]:
        return {"classes": self.train.classes, "size": self.size, "framing": self.store.framing}

    def summary(self) -> dict[str, Any]:
        return {
            "images": len(self.everything),
            "classes": self._counts(self.everything),
            "left_out": {reason: len(files) for reason, files in self.store.left_out.items()},
            "framing": self.store.framing,
            "split": self.split,
            "train_images": len(self.train),
            "val_images": len(self.val),
            "test_classes": self._counts(self.test),
            "synthetic": self.recipe,
            "synthetic_images": len(self.synthetic or ()),
        }

    def splits(self) -> dict[str, Any]:
        lists = {"train": self.train.names(), "val": self.val.names(), "test": self.test.names()}
        return {"split": self.split, **lists, "left_out": self.store.left_out}

    def test_items(self) -> list[dict[str, str]]:
        test = self.test
        return [{"image": test.files[i], "group": test.digests[i]} for i in test.chosen]

    def seen(self) -> ImageSet:
        return ImageSet([*self.train.spans(), *self.val.spans(), *self.generator_saw.strings()])

    def held_out(self) -> ImageSet:
        return ImageSet(self.test.spans())

    def val_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.val)

    def test_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.test)

    def previews(self) -> dict[str, Any]:
        return {"cutouts": self.store.contact_sheet}

    @staticmethod
    def _counts(plants: Plants) -> dict[str, int]:
        return dict(zip(plants.classes, plants.counts(), strict=True))


def _in_batches(plants: Plants) -> LazyBatches[slice]:
    def unaugmented(rows: slice) -> Batch:
        return {"image": plants.images(rows), "label": torch.tensor(plants.labels[rows])}

    return LazyBatches(unaugmented, batches(len(plants), 64))
