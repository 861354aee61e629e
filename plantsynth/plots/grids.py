"""Contact sheets."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from plantsynth.data.images import Pixels

GAP = 2
SMALLEST_CELL = 96


def grid(rows: Sequence[Sequence[Pixels] | Pixels], names: Sequence[str]) -> Pixels:
    """Rows of square pictures, each with its name at the left. Small ones are enlarged."""
    size = rows[0][0].shape[0]
    cell = size * max(1, round(SMALLEST_CELL / size))
    font = ImageFont.load_default(14)
    margin = 16 + int(max(font.getlength(line) for name in names for line in name.split("\n")))
    pitch = cell + GAP
    sheet = Image.new("RGB", (margin + pitch * max(map(len, rows)), pitch * len(rows)), "white")
    for row, (name, pictures) in enumerate(zip(names, rows, strict=True)):
        ImageDraw.Draw(sheet).text((8, row * pitch + cell // 2 - 8), name, "black", font)
        for column, picture in enumerate(pictures):
            enlarged = Image.fromarray(picture).resize((cell, cell), Image.Resampling.NEAREST)
            sheet.paste(enlarged, (margin + column * pitch, row * pitch))
    return np.asarray(sheet)
