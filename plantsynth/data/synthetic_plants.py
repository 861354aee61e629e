"""A folder that `task=generate` or `task=scenes` wrote, as training data."""

from itertools import groupby
from pathlib import Path

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.files import text_digest
from plantsynth.common.progress import threaded
from plantsynth.data.images import Pixels, read_rgb
from plantsynth.data.plant_frames import Frame
from plantsynth.data.plants import Plants
from plantsynth.data.species import translated

Row = dict[str, str]
CROP_MARGIN = 1.1  # the side of a crop, relative to its plant's box


def load_synthetic_plants(folder: Path, rows: list[Row], real: Plants, frame: Frame) -> Plants:
    """`rows` are those of its manifest. Plants on soil are framed as the real photos are."""
    label_of = translated({row["class"] for row in rows}, real.classes, str(folder))
    rows = [row for row in rows if label_of[row["class"]] is not None]

    def read(of_one_image: list[Row]) -> list[Pixels | None]:
        first = of_one_image[0]
        pixels, background = read_rgb(folder / first["image"]), first["background"]
        if background == "soil":
            return [frame.of(_around(row, pixels)) for row in of_one_image]
        if background == "white":
            pixels[pixels.min(2) == 255] = 0
        return [pixels]

    images = [list(each) for _, each in groupby(rows, lambda row: row["image"])]
    squares = (
        each for found in threaded("reading synthetic images", read, images) for each in found
    )
    kept = [(row, square) for row, square in zip(rows, squares, strict=True) if square is not None]
    labels = np.array([label_of[row["class"]] for row, _ in kept], int)
    if missing := sorted(set(range(len(real.classes))) - set(labels)):
        raise UserError(f"no plant of {real.classes[missing[0]]} can be cut out of {folder}")
    files = [row["image"] for row, _ in kept]
    digests = [text_digest(file) for file in files]
    pixels = np.stack([square for _, square in kept])
    return Plants(pixels, labels, files, digests, real.classes, real.size, np.arange(len(kept)))


def _around(row: Row, picture: Pixels) -> Pixels:
    """The square around a scene's plant; or the whole picture, if the row has no box."""
    if "width" not in row:
        return picture
    x, y, width, height = (int(row[key]) for key in ("x", "y", "width", "height"))
    side = min(len(picture), round(CROP_MARGIN * max(width, height)))
    top, left = np.clip([y + (height - side) // 2, x + (width - side) // 2], 0, len(picture) - side)
    return picture[top : top + side, left : left + side].copy()
