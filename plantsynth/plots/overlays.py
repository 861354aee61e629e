"""A whole image with its roots and centrelines drawn over it, for checking by eye."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from plantsynth.data.images import Mask, Pixels, resize

LONGEST_SIDE = 4096
ROOT_COLOUR, ROOT_OPACITY, CENTRELINE_COLOUR = (0, 255, 255), 0.4, (255, 0, 90)


def reduced(pixels: Pixels) -> Pixels:
    """At the size of an overlay."""
    scale = min(1, LONGEST_SIDE / max(pixels.shape[:2]))
    height, width = (max(1, round(scale * side)) for side in pixels.shape[:2])
    return resize(pixels, height, width)


def overlay(
    image: Pixels | None, mask: Mask, points: NDArray[np.float64], caption: str = ""
) -> Pixels:
    """Tints the mask and marks the centrelines' `points`, on black if there is no image."""
    share = reduced(mask * np.uint8(255))
    ground = np.zeros((*share.shape, 3), np.uint8) if image is None else reduced(image)
    picture = Image.fromarray(ground)
    picture.paste(ROOT_COLOUR, mask=Image.fromarray(cv2.convertScaleAbs(share, alpha=ROOT_OPACITY)))
    lines = np.zeros(share.shape, bool)
    rows, columns = ((points + 0.5) * np.divide(share.shape, mask.shape)).astype(np.int32).T
    lines[rows.clip(0, picture.height - 1), columns.clip(0, picture.width - 1)] = True
    picture.paste(CENTRELINE_COLOUR, mask=Image.fromarray(lines))
    if caption:
        font = ImageFont.load_default(max(12, picture.width // 50))
        draw = ImageDraw.Draw(picture)
        draw.text((4, 4), caption, "white", font, stroke_width=2, stroke_fill="black")
    return np.asarray(picture)
