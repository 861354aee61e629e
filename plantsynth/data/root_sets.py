"""The user's root folders as one dataset, in which each image counts once."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.data.depth import Levels, levels_of
from plantsynth.data.fingerprints import first_copies
from plantsynth.data.inventory import KEYS, PREDICTED, SYNTHETIC, Inventory, some, sort_out
from plantsynth.data.legend import ColourKeys
from plantsynth.data.masks import ROOT, resize_labels
from plantsynth.data.pictures import picture
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import Layer, Region
from plantsynth.data.scans import models_behind, read_images

SAME_ROOTS = 0.95  # the overlap of two masks that differ only by how they were saved


@dataclass(frozen=True)
class RootSet:
    """Whole images, labelled or not.

    Args:
        regions: One for each image.
        folders: What each folder held, by the prefix of its regions' names.
        levels: The values of black and white in images of more than 8 bits.
        predicted_by: What was seen by the models that predicted any of its masks.
        is_synthetic: All its images are; only an evaluation takes those.
    """

    regions: list[Region]
    folders: dict[str, Inventory]
    levels: Levels
    predicted_by: ImageSet
    is_synthetic: bool

    @property
    def where(self) -> str:
        return " and ".join(str(found.root) for found in self.folders.values())

    def files(self) -> dict[str, Any]:
        """Every file, and what it was taken for."""
        files: dict[str, Any] = {"labelled": {}, "unlabelled": [], "left_out": defaultdict(list)}
        for prefix, found in self.folders.items():
            record = found.record()
            files["labelled"] |= {prefix + i: prefix + m for i, m in record["labelled"].items()}
            files["unlabelled"] += [prefix + name for name in record["unlabelled"]]
            for reason, names in record["left_out"].items():
                files["left_out"][reason] += [prefix + name for name in names]
        return files | {"left_out": dict(files["left_out"])}

    def summary(self) -> dict[str, Any]:
        unlabelled = sum(region.mask is None for region in self.regions)
        return {"unlabelled": unlabelled} | ({"levels": self.levels} if self.levels else {})

    def check_has_masks(self) -> None:
        if any(region.mask for region in self.regions):
            return
        if any(PREDICTED in found.left_out for found in self.folders.values()):
            raise UserError(
                f"the masks in {self.where} are a model's predictions; to take them as true, name "
                "them with data.masks=FOLDER_OR_GLOB"
            )
        names = some([region.name for region in self.regions])
        raise UserError(f"no masks were found in {self.where} for {names}; if there are, {KEYS}")


@dataclass(frozen=True)
class RootFolders:
    """Where a dataset's files are.

    Args:
        roots: Folders of images with their masks. Each is read by its own names and colours.
        images: A folder or glob under each of them that holds the images.
        masks: The same for the masks.
        unlabelled: A further folder of images.
    """

    roots: Sequence[Path]
    images: str | None = None
    masks: str | None = None
    unlabelled: Path | None = None

    def read(
        self,
        scale: float,
        colours: ColourKeys,
        allow_synthetic: bool = False,
        trained_levels: Levels | None = None,
    ) -> RootSet:
        found = [sort_out(root, self.images, self.masks, real_only=True) for root in self.roots]
        is_synthetic = all(SYNTHETIC in each.left_out and not each.images for each in found)
        if is_synthetic and allow_synthetic:
            found = [sort_out(root, self.images, self.masks) for root in self.roots]
            found = [replace(each, origins={}) for each in found]  # scored as new images
        prefixes = _prefixes(self.roots)
        if self.unlabelled:
            extra = sort_out(self.unlabelled, real_only=True)
            extra.mask_of, extra.doubt = {}, ""
            extra.leave_out("a mask in data.unlabelled", extra.masks)
            found, prefixes = [*found, extra], [*prefixes, _prefixes([*self.roots, extra.root])[-1]]
        for each in found:
            if not each.images and SYNTHETIC in each.left_out:
                raise UserError(f"{each.root} is synthetic; pass it as data.synthetic instead")
            if not each.images:
                raise UserError(f"{each.root} holds masks, but no images; if it does, {KEYS}")

        levels = levels_of(
            (picture(i).extent for each in found for i in each.images), trained_levels
        )
        read = [
            [replace(r, name=prefix + r.name) for r in read_images(each, scale, colours, levels)]
            for prefix, each in zip(prefixes, found, strict=True)
        ]
        regions = _without_copies([region for each in read for region in each])
        kept = set(regions)
        for each, own in zip(found, read, strict=True):
            each.leave_out("a copy of another image", (r.layer.path for r in own if r not in kept))
            say(each.tally())
        folders = dict(zip(prefixes, found, strict=True))
        return RootSet(regions, folders, levels, models_behind(regions), is_synthetic)


def _prefixes(roots: Sequence[Path]) -> list[str]:
    """Enough of each folder's path to tell it from the others."""
    if not roots:
        raise UserError("data.root names no folder")
    if len(roots) == 1:
        return [""]
    paths = [root.resolve() for root in roots]
    if len(set(paths)) < len(paths):
        raise UserError("data.root and data.unlabelled must name each folder once")
    if len({path.name for path in paths}) == len(paths):
        return [f"{path.name}/" for path in paths]
    return [f"{path.relative_to(os.path.commonpath(paths)).as_posix()}/" for path in paths]


def _without_copies(images: list[Region]) -> list[Region]:
    """A copy is kept only if it brings other labels."""
    copies = defaultdict(list)
    firsts = first_copies([region.layer.fingerprint for region in images])
    for region, first in zip(images, firsts, strict=True):
        copies[first].append(region)
    kept: set[Region] = set()
    for regions in copies.values():
        best, *others = sorted(regions, key=_worth)
        distinct = [best]
        for region in others:
            if region.mask and not any(_agree(region.mask, each.mask) for each in distinct):
                distinct.append(region)
        if len(distinct) > 1:
            names = some([region.name for region in distinct])
            say(f"{names} show one image with different masks; all are kept, in one group")
        kept.update(distinct)
    return [region for region in images if region in kept]


def _worth(region: Region) -> tuple[bool, bool, int]:
    """First the one with a mask, then with a tube in its name, then the largest."""
    height, width = region.layer.original_shape
    return region.mask is None, not region.place, -height * width


def _agree(mask: Layer, other: Layer | None) -> bool:
    assert other is not None
    mine, theirs = resize_labels(mask.read(), *other.shape) == ROOT, other.read() == ROOT
    return bool(np.count_nonzero(mine & theirs) >= SAME_ROOTS * np.count_nonzero(mine | theirs))
