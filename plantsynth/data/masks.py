"""From the ways that people draw root masks to one label map: soil, root or unknown."""

from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from plantsynth.common.errors import UserError, check_choice
from plantsynth.data.images import Pixels, decode, resize, strips

SOIL, ROOT, UNKNOWN = 0, 1, 255
VOC_IGNORE_COLOUR = [224, 224, 192]


class Kind(StrEnum):
    """How a mask is drawn. What some kinds mean depends on the other masks of their set."""

    TWO_TONE = auto()  # ROOT stands for the bright tone
    INDEXED = auto()
    PAINTED = auto()
    ANNOTATED = auto()  # RootPainter's red and green
    BLANK = auto()  # wholly transparent


class Marks(NamedTuple):
    labels: Pixels
    kind: Kind


def read_marks(path: Path) -> Marks:
    image = decode(path)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema() != (255, 255):
            return _paint_marks(image)
    values = _values(image)
    counts = np.array(Image.fromarray(values).histogram())
    present = set(np.flatnonzero(counts).tolist())
    palette = image.getpalette() or []
    is_indexed = 1 in present or palette[765:] == VOC_IGNORE_COLOUR
    if is_indexed and present <= {SOIL, ROOT, UNKNOWN} and image.format != "JPEG":
        return Marks(values, Kind.INDEXED)
    if 1 < max(present) < 128 and image.format != "JPEG":
        raise UserError(f"{path} has values up to {max(present)}; a mask has 0 and 1, or 0 and 255")
    # Soft edges hug the roots. Mid-tones that outnumber them mean a photo or a third class.
    dark, grey, bright = (part.sum() / values.size for part in np.split(counts, [48, 208]))
    if grey > np.clip(4 * min(dark, bright), 0.02, 0.33):
        raise UserError(f"{path} does not look like a mask: too much of it is grey")
    return Marks(np.greater(values, 127, out=values), Kind.TWO_TONE)


def _values(image: Image.Image) -> Pixels:
    """One byte a pixel: a VOC class index, or else the brightest channel."""
    palette = image.getpalette() or []
    is_voc = palette[:6] == [0, 0, 0, 128, 0, 0]
    values = np.empty((image.height, image.width), np.uint8)
    for rows, strip in strips(image):
        if strip.mode.startswith("I"):
            wide = np.asarray(strip)
            values[rows] = np.where(wide > 255, wide >> 8, wide)
        elif is_voc or strip.mode == "L":
            values[rows] = np.asarray(strip)
        else:
            values[rows] = np.maximum.reduce([np.asarray(c) for c in strip.convert("RGB").split()])
    return values


def _paint_marks(image: Image.Image) -> Marks:
    """Paint on a clear layer is root. In RootPainter's red and green, clear is unknown."""
    red, green, blue, alpha = (np.asarray(channel) for channel in image.split())
    painted = alpha > 127
    is_red = painted & (red > 200) & (green < 56) & (blue < 56)
    is_green = painted & (green > 200) & (red < 56) & (blue < 56)
    if not painted.any() or not np.array_equal(painted, is_red | is_green):
        return Marks(painted.view(np.uint8), Kind.PAINTED if painted.any() else Kind.BLANK)
    labels = np.full(painted.shape, UNKNOWN, np.uint8)
    labels[is_red], labels[is_green] = ROOT, SOIL
    return Marks(labels, Kind.ANNOTATED)


def roots_are_dark(bright_share: float, root_colour: str, where: Path) -> bool:
    """Roots are the rarer tone of a whole set of masks. One tile alone may be mostly root."""
    check_choice("root_colour", root_colour, ("auto", "white", "black"))
    if root_colour != "auto":
        return root_colour == "black"
    if 0.4 < bright_share < 0.6:
        raise UserError(
            f"the masks in {where} are {bright_share:.0%} white, so either tone could be root; "
            "set root_colour=white or root_colour=black"
        )
    return bright_share > 0.5


def resize_labels(labels: Pixels, height: int, width: int) -> Pixels:
    if labels.shape == (height, width):
        return labels

    def mostly(label: int) -> Pixels:
        return (resize((labels == label) * np.uint8(255), height, width) > 126).view(np.uint8)

    resized = mostly(ROOT)
    if labels.max() == UNKNOWN:
        resized[mostly(UNKNOWN).view(bool)] = UNKNOWN
    return resized


def mask_picture(labels: Pixels, root_colour: str = "white") -> Pixels:
    is_white = labels == ROOT if root_colour == "white" else labels != ROOT
    return is_white * np.uint8(255)
