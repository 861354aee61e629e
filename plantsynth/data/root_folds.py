"""Root images divided into a training, a validation and a test part, before they are tiled."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plantsynth.common.errors import UserError, check_count, check_range
from plantsynth.common.progress import say
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.folds import fold_of_groups
from plantsynth.data.groups import group_regions, place_of
from plantsynth.data.inventory import some
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import Region
from plantsynth.data.root_sets import RootSet
from plantsynth.data.validation import split_regions

OTHER_STUDY = "if its tubes only share their numbers with those, add data.study=NAME"


def images_of(regions: Iterable[Region]) -> ImageSet:
    return ImageSet(span for region in regions for span in region.spans())


def refuse_overlap(seen: ImageSet, test: Iterable[Region], who: str) -> None:
    for region in test:
        if seen.touches(region.spans()):
            is_same = seen.touches(region.spans(), places=False)
            what = region.name if is_same else f"other images of {region.group}"
            raise UserError(
                f"{who} trained on {what}, which is held out here; train both with the same fold"
                + ("" if is_same else f", or {OTHER_STUDY}")
            )


@dataclass(frozen=True)
class RootParts:
    """One fold of a dataset.

    Args:
        labelled: Every labelled image, or band of one.
        grouped_by: What a group is, in words.
        train: The regions to train on.
        val: Taken from the training side.
        test: Held out.
        pool: Unlabelled images that may be trained on.
    """

    labelled: list[Region]
    grouped_by: str
    train: list[Region]
    val: list[Region]
    test: list[Region]
    pool: list[Region]

    def announce(self) -> None:
        say(
            f"Split by {self.grouped_by}: {len(self.train)} for training, {len(self.val)} for "
            f"validation and {len(self.test)} held out"
        )
        folders = defaultdict(set)
        for region in self.labelled:
            folders[region.group].add(region.name.rpartition("/")[0])
        shared = [group for group in folders if len(folders[group]) > 1]
        if self.grouped_by.startswith("tube") and shared:
            say(
                f"{shared[0]} is taken to be one tube in {some(sorted(folders[shared[0]]))}; "
                "if not, give data.group a pattern that takes in the folder"
            )

    def summary(self) -> dict[str, Any]:
        masks = list(
            {region.mask.path: region.mask for region in self.labelled if region.mask}.values()
        )
        areas = [mask.shape[0] * mask.shape[1] for mask in masks]
        shares = [mask.root_share for mask in masks]
        return {
            "images": len(masks),
            "root_share": float(np.average(shares, weights=areas)) if masks else None,
            "tracings": any(region.traced for region in self.labelled),
            "grouped_by": self.grouped_by,
            "groups": len({region.group for region in self.labelled}),
            **{f"{part}_regions": len(getattr(self, part)) for part in ("train", "val", "test")},
            "pool_regions": len(self.pool),
        }

    def lists(self) -> dict[str, Any]:
        return {
            part: [
                {"file": region.name, "rows": [region.top, region.bottom], "group": region.group}
                for region in getattr(self, part)
            ]
            for part in ("train", "val", "test", "pool")
        }

    def label_ids(self, seen: ImageSet) -> list[str]:
        spans = (region.spans() for region in self.labelled)
        return seen.label_ids(
            (own[0].digest if (own[0].top, own[0].bottom) == (0, 1) else own[0].rows(), own)
            for own in spans
        )


@dataclass(frozen=True)
class Folds:
    """How root images are divided.

    Args:
        group: What stays together: `auto`, `image`, `region` (a band of every image), or a regular
            expression on the file's path.
        folds: Their number.
        fold: The one that is held out, or `all` to train on all.
        split_seed: Decides the folds, the validation part and which labels are kept.
        train_share: The share of the training side's images that is used at all.
        val_share: About this share of those validates.
        labelled: Keeps the masks of only this many training images; the rest become unlabelled.
        study: Sets this data's tubes apart from other data's tubes with the same numbers.
    """

    group: str = "auto"
    folds: int = 5
    fold: int | str = 0
    split_seed: int = 0
    train_share: float = 1.0
    val_share: float = 0.0
    labelled: int | None = None
    study: str | None = None

    def __post_init__(self) -> None:
        check_count("data.folds", self.folds, 2)
        if self.fold != "all":
            check_count("fold", self.fold, 0, self.folds - 1)
        check_range("data.train_share", self.train_share, 0.001, 1)
        check_range("data.val_share", self.val_share, 0, 0.5)
        check_count("data.labelled", self.labelled or 0, 0)

    def divide(self, data: RootSet, tile: int, needs_test: bool) -> RootParts:
        """Without `needs_test`, too few labelled groups for the folds leave the test part empty."""
        labelled, unlabelled, grouped_by = self._grouped(data)
        groups = [region.group for region in labelled]
        if self.fold == "all":
            tested = set()
        elif grouped_by == "region" and self._are_too_short(labelled, tile):
            if needs_test:
                raise UserError(
                    f"an image in {data.where} is too short for {self.folds} bands of "
                    f"{tile} px tiles; lower data.folds or data.tile, or set fold=all"
                )
            return replace(self, fold="all").divide(data, tile, needs_test)
        elif grouped_by == "region":
            labelled, tested = self._bands(labelled), {f"band {self.fold}"}
        elif len(set(groups)) < self.folds and not needs_test:
            say(
                f"{len(set(groups))} labelled group(s) cannot fill {self.folds} folds: no test part"
            )
            tested = set()
        else:
            fold_of = fold_of_groups(groups, self.folds, self.split_seed)
            tested = {group for group in groups if fold_of[group] == self.fold}

        test = [region for region in labelled if region.group in tested]
        side, stripped = self._keep_labels([r for r in labelled if r.group not in tested])
        train, val = split_regions(side, self.val_share, self.split_seed)
        apart = tested | ({region.group for region in val} - {region.group for region in train})
        held = images_of(region for region in test + val if region.group in apart)
        pieces = [piece for region in unlabelled + stripped for piece in region.cut_at(held)]
        pool = [p for p in pieces if p.group not in apart and not held.touches(p.spans())]
        return RootParts(labelled, grouped_by, train, val, test, pool)

    def unseen(self, data: RootSet, trained_on: ImageSet) -> RootParts:
        """The test part is every group that a trained model has never seen."""
        labelled, unlabelled, grouped_by = self._grouped(data)
        if grouped_by == "region" and trained_on.touches(images_of(labelled)):
            labelled = self._bands(labelled)
        if trained_on and not any(span.fingerprint for span in trained_on):
            say("This model of version 0.1 knows its very files, but not their copies or tubes")
        regions = labelled + unlabelled
        if self.group == "auto" and grouped_by == "image":  # they may all be of one tube
            regions = self.place(regions)
        used = {r.group for r in regions if trained_on.touches(r.spans())}
        by_name = used - {r.group for r in regions if trained_on.touches(r.spans(), places=False)}
        test = [region for region in labelled if region.group not in used]
        if not test:
            hint = f"; {OTHER_STUDY}" if by_name else ""
            raise UserError(f"the model trained on every {grouped_by} in {data.where}{hint}")
        if by_name:
            say(f"Not tested, as the model saw other images of them: {', '.join(sorted(by_name))}")
            say(f"That is assumed from the names in {data.where}; {OTHER_STUDY}")
        side = [region for region in labelled if trained_on.touches(region.spans(), places=False)]
        train, val = split_regions(side, self.val_share, self.split_seed)
        return RootParts(labelled, grouped_by, train, val, test, [])

    def place(self, regions: list[Region]) -> list[Region]:
        """Other images, such as soils, named as places of this study."""
        return [replace(region, place=place_of(region.name, self._study)) for region in regions]

    @property
    def _study(self) -> str:
        return str(self.study or "").replace("/", " ")

    def _grouped(self, data: RootSet) -> tuple[list[Region], list[Region], str]:
        is_single = sum(region.mask is not None for region in data.regions) == 1
        if self.group == "region" or (self.group == "auto" and is_single):
            regions = [replace(region, group=region.name) for region in self.place(data.regions)]
            grouped_by = "region"
        else:
            regions, grouped_by = group_regions(
                data.regions, str(self.group), self.folds, self._study
            )
        return [r for r in regions if r.mask], [r for r in regions if not r.mask], grouped_by

    def _are_too_short(self, images: list[Region], tile: int) -> bool:
        return any(image.shape[0] < self.folds * tile // 2 for image in images)

    def _bands(self, images: list[Region]) -> list[Region]:
        bands = (enumerate(image.bands(self.folds)) for image in images)
        return [replace(band, group=f"band {number}") for each in bands for number, band in each]

    def _keep_labels(self, side: list[Region]) -> tuple[list[Region], list[Region]]:
        """The regions that keep their masks, and those that become unlabelled."""
        order = numpy_rng("share", self.split_seed).permutation(len(side)).tolist()
        order = order[: max(1, round(self.train_share * len(side)))]
        count = len(order) if self.labelled is None else self.labelled
        if count > len(order):
            raise UserError(f"data.labelled={count}, but the training side has only {len(order)}")
        masks = [region.mask for region in side]
        order.sort(key=lambda i: not getattr(masks[i], "root_share", 0))  # nobody labels bare soil
        kept, stripped = sorted(order[:count]), sorted(order[count:])
        return [side[i] for i in kept], [replace(side[i], mask=None) for i in stripped]
