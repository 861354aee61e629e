"""Scenes with their labels drawn over them."""

from collections.abc import Sequence
from typing import Any

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw

from plantsynth.data.images import Pixels, resize
from plantsynth.plots.grids import caption_font, grid

SIDE = 448
COLUMNS = 3


def scene_sheet(scenes: Sequence[Any], classes: Sequence[str]) -> Pixels:
    """Each `Scene` as it is, and below it with each plant's outline, box and class."""
    rows: list[list[Pixels]] = []
    for start in range(0, len(scenes), COLUMNS):
        row = scenes[start : start + COLUMNS]
        rows.append([resize(scene.image, SIDE, SIDE) for scene in row])
        rows.append([_labelled(scene, classes) for scene in row])
    return grid(rows, ["scene", "labels"] * (len(rows) // 2))


def _labelled(scene: Any, classes: Sequence[str]) -> Pixels:
    picture, scale = Image.fromarray(resize(scene.image, SIDE, SIDE)), SIDE / len(scene.image)
    pen, font = ImageDraw.Draw(picture), caption_font(11)
    for label, box, mask in zip(scene.labels, scene.boxes, scene.masks, strict=True):
        colour = matplotlib.colors.to_hex(matplotlib.colormaps["Set3"](label % 12))
        shown = resize(mask * np.uint8(255), SIDE, SIDE) > 127
        outline = shown & (cv2.erode(shown.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
        pen.bitmap((0, 0), Image.fromarray(outline), colour)
        left, top, width, height = box * scale
        pen.rectangle((left, top, left + width, top + height), outline=colour)
        pen.text(
            (left + 2, top), classes[label], "white", font, stroke_width=1, stroke_fill="black"
        )
    return np.asarray(picture)
