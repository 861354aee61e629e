"""A folder that `task=generate` wrote, as training data."""

from pathlib import Path

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.files import text_digest
from plantsynth.common.progress import threaded
from plantsynth.data.images import Pixels, read_rgb
from plantsynth.data.plants import Plants


def load_synthetic_plants(folder: Path, rows: list[dict[str, str]], real: Plants) -> Plants:
    """`rows` are those of its manifest."""
    if odd := sorted({row["class"] for row in rows} ^ set(real.classes)):
        raise UserError(f"{folder} and the real data differ in these classes: {', '.join(odd)}")

    def read(row: dict[str, str]) -> Pixels:
        pixels = read_rgb(folder / row["image"])
        if row["background"] == "white":
            pixels[pixels.min(2) == 255] = 0
        return pixels

    files = [row["image"] for row in rows]
    return Plants(
        np.stack(threaded("reading synthetic images", read, rows)),
        np.array([real.classes.index(row["class"]) for row in rows]),
        files,
        [text_digest(file) for file in files],
        real.classes,
        real.size,
        np.arange(len(rows)),
    )
