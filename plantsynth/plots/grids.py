"""Contact sheets."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from plantsynth.data.images import Pixels

GAP = 2
SMALLEST_CELL = 96
COLUMNS, LINE = 8, 15  # of a captioned sheet


def grid(rows: Sequence[Sequence[Pixels] | Pixels], names: Sequence[str]) -> Pixels:
    """Rows of square pictures, each with its name at the left. Small ones are enlarged."""
    size = rows[0][0].shape[0]
    cell = size * max(1, round(SMALLEST_CELL / size))
    font = caption_font(13)
    margin = 16 + int(max(font.getlength(line) for name in names for line in name.split("\n")))
    pitch = cell + GAP
    sheet = Image.new("RGB", (margin + pitch * max(map(len, rows)), pitch * len(rows)), "white")
    for row, (name, pictures) in enumerate(zip(names, rows, strict=True)):
        ImageDraw.Draw(sheet).text((8, row * pitch + cell // 2 - 8), name, "black", font)
        for column, picture in enumerate(pictures):
            enlarged = Image.fromarray(picture).resize((cell, cell), Image.Resampling.NEAREST)
            sheet.paste(enlarged, (margin + column * pitch, row * pitch))
    return np.asarray(sheet)


def captioned_sheet(pictures: Sequence[Pixels], captions: Sequence[tuple[str, str]]) -> Pixels:
    """Square pictures, each above a title and a path. Those are cut to the picture's width."""
    size, font = pictures[0].shape[0], caption_font(12)
    pitch, height = size + 2 * GAP, size + 2 * LINE + 3 * GAP
    columns = min(COLUMNS, len(pictures))
    sheet = Image.new(
        "RGB", (columns * pitch, math.ceil(len(pictures) / columns) * height), "white"
    )
    for number, (picture, (title, path)) in enumerate(zip(pictures, captions, strict=True)):
        left, top = number % columns * pitch, number // columns * height
        sheet.paste(Image.fromarray(picture), (left, top))
        title, path = (" ".join(text.split()) for text in (title, path))
        while font.getlength(title) > size:
            title = title[:-2] + "…"
        while font.getlength(path) > size:
            path = "…" + path[2:]
        for line, (text, colour) in enumerate(((title, "black"), (path, "dimgrey"))):
            ImageDraw.Draw(sheet).text((left, top + size + GAP + line * LINE), text, colour, font)
    return np.asarray(sheet)


def caption_font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's, since Pillow's own has no accents."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
