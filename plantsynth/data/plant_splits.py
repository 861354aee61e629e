"""Seedlings in leave-p-out splits. A split's judge and its generator train on opposite parts."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.common.files import text_digest
from plantsynth.common.progress import say
from plantsynth.data.folds import judge_parts, stratified_parts
from plantsynth.data.plant_store import PlantStore
from plantsynth.data.plants import Indices, Plants
from plantsynth.data.provenance import ImageSet
from plantsynth.data.validation import split_plants

NO_PART = -1


@dataclass(frozen=True)
class PlantParts:
    """One split of a dataset.

    Args:
        split: Its number, or `all`.
        train: The plants to train on.
        val: Taken from the training side.
        test: Held out.
        labelled: Those of `train` and `val` that count as the training's labels.
        spare: The rest of the training side, whose labels `per_class` has dropped.
        copies: In no part, since they show what another image shows.
        withheld: Left out here, but in the test part of a model that does use them.
    """

    split: int | str | None
    train: Plants
    val: Plants
    test: Plants
    labelled: Plants
    spare: Plants
    copies: Plants
    withheld: Plants

    def seen(self) -> ImageSet:
        return ImageSet([*self.val.spans(labelled=False), *self.labelled.spans()])

    def summary(self) -> dict[str, Any]:
        return {
            "split": self.split,
            "train_images": len(self.train),
            "val_images": len(self.val),
            "test_classes": self.test.class_counts(),
        }

    def lists(self) -> dict[str, Any]:
        parts = {part: getattr(self, part).names() for part in ("train", "val", "test", "copies")}
        return {"split": self.split} | parts


@dataclass(frozen=True)
class LeavePOut:
    """How seedlings are divided.

    Args:
        trains: `judge` or `generator`, which decides the side that is trained on.
        parts: Each class is dealt into this many.
        left_out: The share of the parts that test the judge.
        split: Which choice of those parts; `all` trains on all. None takes the first split whose
            test images no model behind this one has seen.
        split_seed: Decides the parts, the validation part and which labels are kept.
        per_class: Trains on at most this many images of each class.
        draw: Which images those are. Each number gives another choice, in the same parts.
        val_share: About this share of each class on the training side validates.
    """

    trains: str = "judge"
    parts: int = 4
    left_out: float = 0.5
    split: int | str | None = 0
    split_seed: int = 0
    per_class: int | None = None
    draw: int = 0
    val_share: float = 0.0

    def __post_init__(self) -> None:
        check_choice("data.trains", self.trains, ("judge", "generator"))
        check_count("data.per_class", 1 if self.per_class is None else self.per_class)
        check_count("data.draw", self.draw, 0)
        if self.draw and not self.per_class:
            raise UserError("data.draw chooses the labels that data.per_class keeps; set that too")
        check_range("data.val_share", self.val_share, 0, 0.5)
        check_range("data.left_out", self.left_out, 0, 1)
        if self.split not in (None, "all"):
            check_count("split", self.split, 0)
        judge_parts(self.parts, self.left_out, self.split if isinstance(self.split, int) else 0)

    def divide(self, store: PlantStore, used: ImageSet, who: str) -> PlantParts:
        """The test part holds nothing of `used`, which `who` trained on."""
        (plants, part_of), (left_out, left_out_part) = _used_and_not(store, *self._deal(store))
        copies = plants[np.flatnonzero(part_of == NO_PART)]
        if len(copies):
            say(f"{len(copies)} image(s) are copies of others, and are in no part")
        if self.split == "all":
            return self._parts(
                "all", plants[np.flatnonzero(part_of != NO_PART)], plants[:0], copies
            )
        is_used = np.array([used.touches([span]) for span in plants.spans()])
        sides = self._sides(part_of)
        clean = [split for split, (_, test) in enumerate(sides) if not is_used[test].any()]
        split = clean[0] if self.split is None and clean else self.split
        if not isinstance(split, int) or split not in clean:
            hint = f"use split={clean[0]}" if clean else "no split avoids that"
            raise UserError(f"{who} trained on this split's test images; {hint}")
        side, test = (plants[rows] for rows in sides[split])
        for part in (side, test):
            if 0 in (counts := part.counts()):
                name = plants.classes[counts.index(0)]
                is_grouped = any(plants.places)
                units, hint = ("plants", ", or see data.group") if is_grouped else ("images", "")
                raise UserError(
                    f"class {name} has too few {units} for {self.parts} parts; lower data.parts, "
                    f"or train on all with split=all{hint}"
                )
        _, withheld = self._sides(left_out_part)[split]
        return replace(self._parts(split, side, test, copies), withheld=left_out[withheld])

    def unseen(self, store: PlantStore, trained_on: ImageSet) -> PlantParts:
        """On the data of its training, a model's own split. Else a judge gets all that is new."""
        (plants, part_of), _ = _used_and_not(store, *self._deal(store))
        is_used = np.array([trained_on.touches([span]) for span in plants.spans()])
        has_split = is_used.any() and any(not is_used[t].any() for _, t in self._sides(part_of))
        if self.split != "all" and (has_split or self.trains == "generator"):
            return self.divide(store, trained_on, "the model")
        test = plants[np.flatnonzero(~is_used & (part_of != NO_PART))]
        if not len(test):
            hint = " or their plants; if these are others, add data.group=image"
            raise UserError(
                "the model trained on every one of these images" + hint * any(plants.places)
            )
        if self.trains == "generator":
            return replace(self, split=0).divide(store, trained_on, "the model")
        seen, copies = plants[np.flatnonzero(is_used)], plants[np.flatnonzero(part_of == NO_PART)]
        return PlantParts(self.split, seen, plants[:0], test, seen, plants[:0], copies, plants[:0])

    def _parts(self, split: int | str, side: Plants, test: Plants, copies: Plants) -> PlantParts:
        if self.draw:
            side = _shuffled(side, "draw", self.draw)
        (train, val), labelled = split_plants(side, self.val_share), side
        if self.per_class:  # validation then comes from the spare images, where there are any
            train = train.at_most(self.per_class)
            labelled = train.joined(val).at_most(self.per_class)
        spare = side.without(train, val)
        return PlantParts(split, train, val, test, labelled, spare, copies, side[:0])

    def _sides(self, part_of: Indices) -> list[tuple[Indices, Indices]]:
        """For each split, the rows of the training side and of the test part."""
        count = math.comb(self.parts, len(judge_parts(self.parts, self.left_out, 0)))
        sides = []
        for split in range(count):
            is_judges = np.isin(part_of, judge_parts(self.parts, self.left_out, split))
            judges, others = np.flatnonzero(is_judges), np.flatnonzero(~is_judges & (part_of >= 0))
            sides.append((judges, others) if self.trains == "judge" else (others, judges))
        return sides

    def _deal(self, store: PlantStore) -> tuple[Plants, Indices]:
        """The plants and their parts. Of an image that was saved again, one copy keeps its part.

        So finding a copy moves no other image, and models of one split still fit together. For
        the same reason the photos that are left out here are dealt too: another model may use them.
        """
        every = replace(store.plants, chosen=np.arange(len(store.folders)))
        plants = _shuffled(every, self.split_seed)
        classes, groups = [store.folders[i] for i in plants.chosen], plants.groups()
        digests, is_late = [plants.digests[i] for i in plants.chosen], store.is_late[plants.chosen]
        late = set(groups) - set(compress(groups, ~is_late))
        part_of = np.array(stratified_parts(classes, groups, self.parts, self.split_seed, late))
        copies = defaultdict(list)
        for row, index in enumerate(plants.chosen):
            copies[store.first_copy[index]].append(row)
        filled: Counter[object] = Counter()
        for rows in sorted(copies.values(), key=lambda rows: (is_late[rows[0]], len(rows))):
            kept = min(rows, key=lambda row: filled[classes[row], part_of[row]])
            filled[classes[kept], part_of[kept]] += 1
            if len({classes[row] for row in rows}) > 1:
                say(f"{' and '.join(plants[rows].names()[:3])} show one image in different classes")
                part_of[rows] = NO_PART
            same = digests[kept], groups[kept]
            part_of[[row for row in rows if (digests[row], groups[row]) != same]] = NO_PART
        return plants, part_of


def _used_and_not(
    store: PlantStore, plants: Plants, part_of: Indices
) -> list[tuple[Plants, Indices]]:
    is_used = np.isin(plants.chosen, store.plants.chosen)
    return [(plants[rows], part_of[rows]) for rows in map(np.flatnonzero, (is_used, ~is_used))]


def _shuffled(plants: Plants, *key: object) -> Plants:
    """In an order that owes nothing to the file names, so that any first few are a fair sample."""
    order = [text_digest(*key, plants.digests[index]) for index in plants.chosen]
    return plants[np.argsort(order, kind="stable")]
