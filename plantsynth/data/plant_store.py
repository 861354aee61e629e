"""A dataset's photos as plants with classes, and its unlabelled photos."""

from collections import defaultdict
from collections.abc import Sized
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantsynth.common.errors import UserError
from plantsynth.data.cutout import TRUE_SIZE_FRAME
from plantsynth.data.images import Header, Pixels
from plantsynth.data.inventory import SYNTHETIC, some, tally
from plantsynth.data.origins import origin_in
from plantsynth.data.photos import ClassKeys, Photos, open_photos
from plantsynth.data.plant_frames import NO_PLANT, Frame, Framed, frame_photos, headers_of
from plantsynth.data.plant_groups import plant_places
from plantsynth.data.plants import UNLABELLED, Plants
from plantsynth.data.species import EPPO_CODES, eppo_codes

GRASSES = "grasses"
SHOWN_CLASSES, SHOWN_PHOTOS = 12, 12

LeftOut = dict[str, list[str]]  # files, by the reason


@dataclass(frozen=True)
class PlantStore:
    """A dataset's labelled photos.

    Args:
        root: The folder or zip.
        keys: How its classes were read.
        frame: How its photos became squares.
        plants: Those that are used, copies too. Its arrays also hold those that are left out.
        folders: For each in the arrays, its class under the user's name.
        is_late: For each, whether the seedling paper's rules would leave it out.
        first_copy: For each, the index of the first that shows the same.
        unlabelled: The photos that have no class.
        left_out: The other files, by the reason.
    """

    root: Path
    keys: ClassKeys
    frame: Frame
    plants: Plants
    folders: list[str]
    is_late: NDArray[np.bool_]
    first_copy: list[int]
    unlabelled: list[str]
    left_out: LeftOut

    def summary(self) -> dict[str, Any]:
        is_grouped = any(self.plants.places)
        return {
            "images": len(self.plants),
            "unlabelled": len(self.unlabelled),
            "classes": self.plants.class_counts(),
            "left_out": {reason: len(files) for reason, files in self.left_out.items()},
            "framing": self.frame.framing,
            "grouped_by": "plant" if is_grouped else "image",
        }

    def left_out_as(self, reason: str) -> Plants:
        names = set(self.left_out.get(reason, ()))
        rows = [row for row, file in enumerate(self.plants.files) if file in names]
        return replace(self.plants, chosen=np.array(rows, int))

    def contact_sheet(self) -> tuple[list[Pixels], list[str]]:
        """A row of photos for each class, above the plants that were cut from them; captions."""
        rows, captions = [], []
        classes = zip(self.plants.classes[:SHOWN_CLASSES], self.plants.by_class(), strict=False)
        with open_photos(self.root, self.keys) as photos:
            for name, plants in classes:
                shown = plants.chosen[:: max(1, len(plants) // SHOWN_PHOTOS)][:SHOWN_PHOTOS]
                if self.frame.background == "remove":
                    headers = headers_of(photos, [PurePosixPath(plants.files[i]) for i in shown])
                    rows.append(frame_photos(photos, headers, Frame(self.frame.side)).pixels)
                    captions.append(name)
                rows.append(plants.pixels[shown])
                captions.append("cut out" if self.frame.background == "remove" else name)
        return rows, captions

    def files(self) -> dict[str, Any]:
        """Every file, and what it was taken for."""
        plants = self.plants
        labelled = {plants.files[i]: plants.classes[plants.all_labels[i]] for i in plants.chosen}
        return {"labelled": labelled, "unlabelled": self.unlabelled, "left_out": self.left_out}

    def tally(self) -> str:
        labelled = f"labelled image(s) of {len(self.plants.classes)} classes"
        used: dict[str, Sized] = {labelled: self.plants, "unlabelled image(s)": self.unlabelled}
        return tally(self.root, used, self.left_out)


def load_store(
    root: Path, keys: ClassKeys, frame: Frame, size: int, grasses: bool, group: str
) -> PlantStore:
    """Without `grasses`, the Plant Seedlings Dataset is the paper's nine species, by their codes.

    Args:
        root: A folder or a zip.
        keys: How to read its classes.
        frame: Its framing may be `auto`.
        size: The side of the images that are given to a network.
        grasses: Keeps every class, under the user's names.
        group: As `plant_places` takes it.
    """
    with open_photos(root, keys) as photos:
        left_out = defaultdict(list, photos.left_out)
        headers = _real_headers(photos, list(photos.classes), left_out)
        folders = [photos.classes[name] for name in headers]
        codes = eppo_codes(set(photos.classes.values()))
        is_grass = np.array([bool(codes and codes[folder] is None) for folder in folders], bool)
        shapes = np.array([header[:2] for header in headers.values()]).reshape(-1, 2)
        # One size for all means that they were resized, and their true size is lost.
        has_true_size = bool(codes) and len(np.unique(shapes[~is_grass], axis=0)) > 1
        if frame.framing == "auto":
            frame = frame._replace(framing="true_size" if has_true_size else "fit")
        files = [str(name) for name in headers]
        places = plant_places(files, folders, group)
        framed = frame_photos(photos, headers, frame)

    is_large, is_used = shapes.max(1) > TRUE_SIZE_FRAME, np.ones(len(files), bool)
    for reason, is_unwanted in {
        GRASSES: is_grass & (not grasses),
        f"over {TRUE_SIZE_FRAME} px": is_large & (frame.framing == "true_size"),
        NO_PLANT: np.array(framed.has_failed, bool),
    }.items():
        left_out[reason] += [files[row] for row in np.flatnonzero(is_unwanted & is_used)]
        is_used &= ~is_unwanted
    names, classes = list[str | None](folders), sorted(set(photos.classes.values()))
    if codes and not grasses:
        names, classes = [codes[folder] for folder in folders], list(EPPO_CODES.values())
    labels = np.array([UNLABELLED if name is None else classes.index(name) for name in names], int)
    plants = _as_plants(framed, files, places, classes, size).relabelled(labels)
    store = PlantStore(
        root=root,
        keys=keys,
        frame=frame,
        plants=plants[np.flatnonzero(is_used)],
        folders=folders,
        is_late=is_grass | (is_large & has_true_size) | ~np.array(framed.has_green, bool),
        first_copy=list(framed.first_copy),
        unlabelled=[str(name) for name in photos.unlabelled],
        left_out={reason: each for reason, each in left_out.items() if each},
    )
    _check_classes_remain(store)
    return store


def load_unlabelled(
    root: Path, keys: ClassKeys | None, frame: Frame, like: Plants, group: str
) -> tuple[Plants, LeftOut]:
    """A dataset's photos that have no class, or with no `keys` all that `root` holds."""
    with open_photos(root, keys) as photos:
        left_out = defaultdict(list, {} if keys else photos.left_out)
        headers = _real_headers(photos, photos.unlabelled, left_out)
        files = [str(name) for name in headers]
        places = plant_places(files, None, group)
        framed = frame_photos(photos, headers, frame)
    is_large = [max(header[:2]) > TRUE_SIZE_FRAME for header in headers.values()]
    chosen = []
    for row, file in enumerate(files):
        if is_large[row] and frame.framing == "true_size":
            left_out[f"over {TRUE_SIZE_FRAME} px"].append(file)
        elif framed.has_failed[row]:
            left_out[NO_PLANT].append(file)
        else:
            chosen.append(row)
    return _as_plants(framed, files, places, like.classes, like.size)[chosen], dict(left_out)


def _as_plants(
    framed: Framed, files: list[str], places: list[str], classes: list[str], size: int
) -> Plants:
    """All of them, as yet unlabelled."""
    return Plants(
        pixels=framed.pixels,
        all_labels=np.full(len(files), UNLABELLED),
        files=files,
        digests=framed.digests,
        classes=classes,
        size=size,
        chosen=np.arange(len(files)),
        fingerprints=framed.fingerprints,
        places=places,
    )


def _real_headers(
    photos: Photos, names: list[PurePosixPath], left_out: defaultdict[str, list[str]]
) -> dict[PurePosixPath, Header]:
    headers = headers_of(photos, names)
    for name in names:
        if origin_in(headers[name].note):
            left_out[SYNTHETIC].append(str(name))
            del headers[name]
    return headers


def _check_classes_remain(store: PlantStore) -> None:
    failed = store.left_out_as(NO_PLANT).by_class()
    for name, kept, lost in zip(store.plants.classes, store.plants.counts(), failed, strict=True):
        if len(lost) > kept:
            raise UserError(
                f"no plant was found in {len(lost)} of the {len(lost) + kept} photos of {name} "
                f"({some(lost.names())}); data.background=keep uses the photos whole"
            )
        if not kept:
            reasons = ", ".join(store.left_out)
            raise UserError(f"no image of {name} is left ({reasons}); see data.framing")
