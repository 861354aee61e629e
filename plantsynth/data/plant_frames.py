"""From photos to the squares that networks take, worked out once and kept in the cache."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image

from plantsynth.common.progress import threaded
from plantsynth.data.cache import Record, cached_array, cached_record
from plantsynth.data.cutout import cut_out, framed, has_green
from plantsynth.data.depth import Levels, levels_of
from plantsynth.data.fingerprints import fingerprint, first_copies
from plantsynth.data.images import Header, Pixels, read_extent, read_rgb, resize, scaled_shape
from plantsynth.data.photos import Photos

WORKING_SIDE = 1024  # larger photos are shrunk to this before the plant is cut out
NO_PLANT = "no plant found"


class Frame(NamedTuple):
    """How a photo becomes a square.

    Args:
        side: Of the square, in pixels.
        framing: `fit`, `true_size` or `random_size`, for a cut-out.
        background: `remove` cuts the plant out, and `keep` takes the photo whole.
    """

    side: int
    framing: str = "fit"
    background: str = "keep"

    def of(self, photo: Pixels) -> Pixels | None:
        """None if the plant is to be cut out, and none is found."""
        if self.background == "keep":
            return resize(photo, self.side, self.side)
        return framed(cut_out(photo), self.side, self.framing)


@dataclass(frozen=True)
class Framed:
    """Photos in one frame. Each argument has an entry for each photo.

    Args:
        pixels: The squares. Where the cut-out failed, the whole photo.
        digests: Of the photos' pixels.
        fingerprints: Of the photos.
        has_failed: Whether the cut-out failed.
        has_green: Whether anything in the photo is green.
        first_copy: The index of the first photo that shows the same.
    """

    pixels: Pixels
    digests: Sequence[str]
    fingerprints: Sequence[str]
    has_failed: Sequence[bool]
    has_green: Sequence[bool]
    first_copy: Sequence[int]


def headers_of(photos: Photos, names: Sequence[PurePosixPath]) -> dict[PurePosixPath, Header]:
    def read() -> Record:
        return {"headers": [photos.header(name) for name in names]}

    stored = cached_record("headers", (photos.digest, names), read)["headers"]
    return {name: Header(*header) for name, header in zip(names, stored, strict=True)}


def levels_in(photos: Photos, headers: dict[PurePosixPath, Header]) -> Levels:
    deep = (name for name, header in headers.items() if header.is_deep)
    return levels_of(read_extent(photos.root / name, photos.readers[name]()) for name in deep)


def working_copy(photo: Pixels) -> Pixels:
    return resize(photo, *scaled_shape(photo, max(0.01, min(1, WORKING_SIDE / max(photo.shape)))))


def read_photo(photos: Photos, name: PurePosixPath, levels: Levels) -> Pixels:
    return working_copy(read_rgb(photos.root / name, photos.readers[name](), levels))


def frame_photos(photos: Photos, headers: dict[PurePosixPath, Header], frame: Frame) -> Framed:
    """Those that `headers` names, in its order."""
    key = photos.digest, list(headers), tuple(frame)
    file, record = cached_array("frames", key, lambda: _build(photos, headers, frame))
    return Framed(np.load(file, mmap_mode="r"), **record)


def _build(
    photos: Photos, headers: dict[PurePosixPath, Header], frame: Frame
) -> tuple[Pixels, Record]:
    names, levels = list(headers), levels_in(photos, headers)
    pixels = np.empty((len(names), frame.side, frame.side, 3), np.uint8)

    def prepare(row: int) -> tuple[str, str, bool, bool]:
        photo = read_photo(photos, names[row], levels)
        square = frame.of(photo)
        pixels[row] = resize(photo, frame.side, frame.side) if square is None else square
        return (
            hashlib.sha256(photo.data).hexdigest()[:16],
            fingerprint(Image.fromarray(photo), headers[names[row]].orientation),
            square is None,
            has_green(photo),
        )

    facts = threaded("preparing photos", prepare, range(len(names)))
    columns = "digests", "fingerprints", "has_failed", "has_green"
    record: Record = {name: [row[i] for row in facts] for i, name in enumerate(columns)}
    return pixels, record | {"first_copy": first_copies(record["fingerprints"])}
