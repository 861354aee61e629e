"""From photos to framed plants on black, worked out once and kept in the cache."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from plantsynth.common.errors import UserError
from plantsynth.common.progress import threaded
from plantsynth.data.cache import Record, cached_array
from plantsynth.data.cutout import TRUE_SIZE_FRAME, cut_out, framed
from plantsynth.data.depth import Levels, levels_of
from plantsynth.data.fingerprints import fingerprint, first_copies
from plantsynth.data.images import (
    Pixels,
    read_extent,
    read_header,
    read_rgb,
    resize,
    scaled_shape,
)
from plantsynth.data.inventory import SYNTHETIC, tally
from plantsynth.data.listing import images_digest
from plantsynth.data.origins import origin_in
from plantsynth.data.photos import ClassKeys, Photos, open_photos
from plantsynth.data.plants import Plants
from plantsynth.data.species import EPPO_CODES, eppo_codes

WORKING_SIDE = 1024  # larger photos are shrunk to this before the plant is cut out
SHOWN_CLASSES, SHOWN_PHOTOS = 12, 12


@dataclass(frozen=True)
class PlantStore:
    """A dataset's labelled plants.

    Args:
        plants: All of them, copies too.
        first_copy: For each, the index of the first that shows the same.
        framing: `fit` or `true_size`.
        unlabelled: The photos that have no class.
        left_out: The other files, by the reason.
        shown: For a few plants, by their index, the photo that each was cut from.
    """

    plants: Plants
    first_copy: list[int]
    framing: str
    unlabelled: list[str]
    left_out: dict[str, list[str]]
    shown: dict[int, Pixels]

    def summary(self) -> dict[str, Any]:
        return {
            "images": len(self.plants),
            "unlabelled": len(self.unlabelled),
            "classes": self.plants.class_counts(),
            "left_out": {reason: len(files) for reason, files in self.left_out.items()},
            "framing": self.framing,
        }

    def contact_sheet(self) -> tuple[list[Pixels], list[str]]:
        """Rows of photos, each above the plants that were cut from them; and their captions."""
        rows, captions = [], []
        for label, name in enumerate(self.plants.classes[:SHOWN_CLASSES]):
            members = [index for index in self.shown if self.plants.all_labels[index] == label]
            rows += [np.stack([self.shown[i] for i in members]), self.plants.pixels[members]]
            captions += [name, "cut out"]
        return rows, captions

    def files(self) -> dict[str, Any]:
        """Every file, and what it was taken for."""
        names = (self.plants.classes[label] for label in self.plants.labels)
        labelled = dict(zip(self.plants.files, names, strict=True))
        return {"labelled": labelled, "unlabelled": self.unlabelled, "left_out": self.left_out}

    def tally(self, root: Path) -> str:
        labelled = f"labelled image(s) of {len(self.plants.classes)} classes"
        used = {labelled: self.plants.files, "unlabelled image(s)": self.unlabelled}
        return tally(root, used, self.left_out)


def load_store(root: Path, keys: ClassKeys, size: int, framing: str, background: str) -> PlantStore:
    with open_photos(root, keys) as photos:
        key = images_digest(root), photos.classes, size, framing, background
        file, record = cached_array(
            "plants", key, lambda: _build(photos, size * 3 // 2, framing, background)
        )
    pixels, labels = np.load(file, mmap_mode="r"), np.array(record["labels"])
    plants = Plants(
        pixels[: len(labels)],
        labels,
        record["files"],
        record["digests"],
        record["classes"],
        size=size,
        chosen=np.arange(len(labels)),
        fingerprints=record["fingerprints"],
    )
    left_out = dict(photos.left_out)
    for reason, names in record["left_out"].items():
        left_out[reason] = left_out.get(reason, []) + names
    unlabelled = [str(name) for name in photos.unlabelled]
    shown = dict(zip(record["shown"], pixels[len(labels) :], strict=True))
    return PlantStore(plants, record["first_copy"], record["framing"], unlabelled, left_out, shown)


def _build(photos: Photos, side: int, framing: str, background: str) -> tuple[Pixels, Record]:
    """The plants, followed by the photos of those that are shown."""
    names, left_out = list(photos.classes), {}

    def leave_out(reason: str, unwanted: Iterable[PurePosixPath]) -> None:
        if dropped := set(unwanted):
            left_out[reason] = [str(name) for name in names if name in dropped]
            names[:] = [name for name in names if name not in dropped]

    folders = sorted(set(photos.classes.values()))
    codes = eppo_codes(folders)
    class_of = {name: (codes[each] if codes else each) for name, each in photos.classes.items()}
    leave_out("grasses", (name for name in names if class_of[name] is None))
    headers = {name: read_header(photos.root / name, photos.readers[name]()) for name in names}
    leave_out(SYNTHETIC, (name for name in names if origin_in(headers[name].note)))
    shapes = {name: (headers[name].width, headers[name].height) for name in names}
    if framing == "auto":  # one size for all means that they were resized, and true size is lost
        framing = "true_size" if codes and len(set(shapes.values())) > 1 else "fit"
    if framing == "true_size":
        too_large = (name for name in names if max(shapes[name]) > TRUE_SIZE_FRAME)
        leave_out(f"over {TRUE_SIZE_FRAME} px", too_large)
    deep = (name for name in names if headers[name].is_deep)
    levels = levels_of(read_extent(photos.root / name, photos.readers[name]()) for name in deep)

    def prepare(name: PurePosixPath) -> tuple[Pixels | None, str, str]:
        pixels = _working_copy(photos, name, levels)
        is_whole = background == "keep"
        return (
            resize(pixels, side, side) if is_whole else framed(cut_out(pixels), side, framing),
            hashlib.sha256(pixels.data).hexdigest()[:16],
            fingerprint(Image.fromarray(pixels), headers[name].orientation),
        )

    prepared = dict(zip(names, threaded("cutting out plants", prepare, names), strict=True))
    leave_out("no green plant found", (name for name in names if prepared[name][0] is None))
    classes = list(EPPO_CODES.values()) if codes else folders
    if empty := sorted(set(classes) - {class_of[name] for name in names}):
        reasons = ", ".join(left_out)
        raise UserError(
            f"no image of {empty[0]} is left ({reasons}); see data.background, data.framing"
        )
    plants, digests, fingerprints = zip(*(prepared[name] for name in names), strict=True)
    labels = [classes.index(str(class_of[name])) for name in names]
    shown = _spread_over_classes(labels)
    originals = [resize(_working_copy(photos, names[i], levels), side, side) for i in shown]
    return np.stack([*plants, *originals]), {
        "labels": labels,
        "files": [str(name) for name in names],
        "digests": digests,
        "fingerprints": fingerprints,
        "first_copy": first_copies(fingerprints),
        "classes": classes,
        "framing": framing,
        "left_out": left_out,
        "shown": shown,
    }


def _spread_over_classes(labels: list[int]) -> list[int]:
    shown = []
    for label in range(SHOWN_CLASSES):
        members = [index for index, each in enumerate(labels) if each == label]
        shown += members[:: max(1, len(members) // SHOWN_PHOTOS)][:SHOWN_PHOTOS]
    return shown


def _working_copy(photos: Photos, name: PurePosixPath, levels: Levels) -> Pixels:
    pixels = read_rgb(photos.root / name, photos.readers[name](), levels)
    return resize(pixels, *scaled_shape(pixels, min(1, WORKING_SIDE / max(pixels.shape))))
