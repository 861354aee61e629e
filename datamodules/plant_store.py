"""From photos to framed plants on black, worked out once and kept in the cache."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.files import atomic, cache_folder, read_json, text_digest, write_json
from plantsynth.common.progress import threaded
from plantsynth.data.class_folders import Photo, open_photos
from plantsynth.data.cutout import TRUE_SIZE_FRAME, cut_out, framed
from plantsynth.data.images import Pixels, opened, read_rgb, resize, scaled_shape, write_image
from plantsynth.data.plants import Plants
from plantsynth.data.species import EPPO_CODES, eppo_codes
from plantsynth.plots.grids import grid
from plantsynth.runs.inputs import images_digest

CACHE_FORMAT = 1
WORKING_SIDE = 1024  # larger photos are shrunk to this before the plant is cut out
SHEET_CLASSES, SHEET_COLUMNS = 12, 12


@dataclass(frozen=True)
class Store:
    plants: Plants
    framing: str
    left_out: dict[str, list[str]]  # files, by the reason
    contact_sheet: Pixels


def load_store(root: Path, size: int, framing: str, background: str) -> Store:
    key = text_digest(CACHE_FORMAT, images_digest(root), size, framing, background)
    base = cache_folder() / "plants" / key
    array, notes, sheet = (base.with_suffix(suffix) for suffix in (".npy", ".json", ".png"))
    if not all(file.exists() for file in (array, notes, sheet)):
        with open_photos(root) as photos:
            pixels, facts, picture = _build(root, photos, size * 3 // 2, framing, background)
        with atomic(array) as file:
            np.save(file, pixels)
        write_image(sheet, picture)
        write_json(notes, facts)
    facts = read_json(notes)
    labels = np.array(facts["labels"])
    plants = Plants(
        np.load(array, mmap_mode="r"),
        labels,
        facts["files"],
        facts["digests"],
        facts["classes"],
        size=size,
        chosen=np.arange(len(labels)),
    )
    return Store(plants, facts["framing"], facts["left_out"], read_rgb(sheet))


def _build(
    root: Path, photos: list[Photo], side: int, framing: str, background: str
) -> tuple[Pixels, dict[str, Any], Pixels]:
    left_out: dict[str, list[str]] = {}

    def leave_out(reason: str, unwanted: list[bool]) -> None:
        if any(unwanted):
            left_out[reason] = [str(p.name) for p, out in zip(photos, unwanted, strict=True) if out]
            photos[:] = [p for p, out in zip(photos, unwanted, strict=True) if not out]

    leave_out("in no class folder", [photo.folder is None for photo in photos])
    folders = sorted({photo.folder for photo in photos if photo.folder})
    codes = eppo_codes(folders)
    class_of = codes or {folder: folder for folder in folders}
    leave_out("grasses", [class_of[photo.folder or ""] is None for photo in photos])
    shapes = [_shape(root, photo) for photo in photos]
    if framing == "auto":  # one size for all means that they were resized, and true size is lost
        framing = "true_size" if codes and len(set(shapes)) > 1 else "fit"
    if framing == "true_size":
        leave_out(f"over {TRUE_SIZE_FRAME} px", [max(shape) > TRUE_SIZE_FRAME for shape in shapes])

    def prepare(photo: Photo) -> tuple[Pixels | None, str]:
        pixels = _working_copy(root, photo)
        # Of the pixels, so that a copy in another format is the same image.
        digest = hashlib.sha256(pixels.data).hexdigest()[:16]
        if background == "keep":
            return resize(pixels, side, side), digest
        return framed(cut_out(pixels), side, framing), digest

    prepared = threaded("cutting out plants", prepare, photos)
    leave_out("no green plant found", [plant is None for plant, _ in prepared])
    kept = [(plant, digest) for plant, digest in prepared if plant is not None]
    names = [str(class_of[photo.folder or ""]) for photo in photos]
    classes = list(EPPO_CODES.values()) if codes else folders
    if empty := [name for name in classes if name not in names]:
        reasons = ", ".join(left_out)
        raise UserError(
            f"no image of {empty[0]} is left ({reasons}); see data.background, data.framing"
        )
    pixels = np.stack([plant for plant, _ in kept])
    facts = {
        "labels": [classes.index(name) for name in names],
        "files": [str(photo.name) for photo in photos],
        "digests": [digest for _, digest in kept],
        "classes": classes,
        "framing": framing,
        "left_out": left_out,
    }
    return pixels, facts, _contact_sheet(root, photos, pixels, names, classes)


def _contact_sheet(
    root: Path, photos: list[Photo], plants: Pixels, names: list[str], classes: list[str]
) -> Pixels:
    rows: list[Pixels] = []
    captions, side = [], plants.shape[1]
    for name in classes[:SHEET_CLASSES]:
        members = [index for index, each in enumerate(names) if each == name]
        shown = members[:: max(1, len(members) // SHEET_COLUMNS)][:SHEET_COLUMNS]
        originals = [resize(_working_copy(root, photos[index]), side, side) for index in shown]
        rows += [np.stack(originals), plants[shown]]
        captions += [name, "cut out"]
    return grid(rows, captions)


def _shape(root: Path, photo: Photo) -> tuple[int, int]:
    with opened(root / photo.name, photo.read()) as image:
        return image.size


def _working_copy(root: Path, photo: Photo) -> Pixels:
    pixels = read_rgb(root / photo.name, photo.read())
    return resize(pixels, *scaled_shape(pixels, min(1, WORKING_SIDE / max(pixels.shape))))
