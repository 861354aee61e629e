"""Cutting a green plant out of a photo, and placing it in a square frame."""

import cv2
import numpy as np

from plantsynth.data.images import Pixels, resize

GREENNESS = 5.0  # the least −a* of a plant's edge, in Lab; gravel, soil and labels are 0 or less
CORE_GREENNESS = 9.0  # each piece of plant must reach this somewhere
TRUE_SIZE_FRAME = 400  # px; the seedling paper leaves out larger images
FIT_SHARE = 0.94  # of the frame, taken by the circle around a fitted plant


def is_segmented(photo: Pixels) -> bool:
    """No photo of soil has a quarter of its pixels pure black."""
    return bool((photo.max(2) <= 3).mean() > 0.25)


def cut_out(photo: Pixels) -> Pixels:
    """The plant on black, without specks and the neighbours that reach in from the sides."""
    if is_segmented(photo):
        return photo
    smooth = cv2.GaussianBlur(photo, (0, 0), max(0.5, max(photo.shape) / 250))
    greenness = 128.0 - cv2.cvtColor(smooth, cv2.COLOR_RGB2LAB)[..., 1]
    count, pieces, boxes, _ = cv2.connectedComponentsWithStats(
        (greenness >= GREENNESS).view(np.uint8)
    )
    areas = boxes[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    areas *= np.bincount(pieces[greenness >= CORE_GREENNESS], minlength=count) > 0

    height, width = pieces.shape
    middle = pieces[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4]
    rim = np.concatenate([pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1]])
    intrudes = np.isin(np.arange(count), np.setdiff1d(rim, middle))
    if (areas * ~intrudes).max() > areas.max() / 4:
        areas *= ~intrudes
    keep = areas > areas.max() / 40
    return photo * keep[pieces][..., None]


def enclosing_circle(plant: Pixels) -> tuple[float, float, float] | None:
    """x, y and radius in pixels, or None for an empty picture."""
    points = cv2.findNonZero((plant.max(2) > 12).view(np.uint8))
    if points is None:
        return None
    (x, y), radius = cv2.minEnclosingCircle(cv2.convexHull(points))
    return x + 0.5, y + 0.5, radius + 0.5


def framed(plant: Pixels, size: int, framing: str) -> Pixels | None:
    """`fit` makes every plant fill the frame at any turn; `true_size` keeps their relative size."""
    circle = enclosing_circle(plant)
    if circle is None:
        return None
    x, y, side = circle[0], circle[1], round(2 * circle[2] / FIT_SHARE)
    if framing == "true_size":
        x, y, side = plant.shape[1] / 2, plant.shape[0] / 2, TRUE_SIZE_FRAME
    shift = np.array([[1, 0, round(side / 2 - x)], [0, 1, round(side / 2 - y)]], np.float32)
    return resize(np.asarray(cv2.warpAffine(plant, shift, (side, side))), size, size)
