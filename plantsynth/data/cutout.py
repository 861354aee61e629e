"""Finding a plant in a photo by its colour, cutting it out, and placing it in a square frame."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from plantsynth.common.randomness import log_uniform, numpy_rng
from plantsynth.data.images import Mask, Pixels, brightest, resize

GREENNESS = 5.0  # the least −a* of a plant's edge, in Lab; gravel, soil and labels are 0 or less
CORE_GREENNESS = 9.0  # each piece of plant must reach this somewhere
OFF_HUE, CORE_OFF_HUE = 7.5, 11.0  # the same for other colours: the distance from the soil's hue
BROWN = np.array([1.5, 4.0], np.float32)  # a* and b*; gives a grey soil a hue
BLACK = 12  # the brightest level that counts as a cut-out's background
LEAST_LEAF = 8  # px; a mask whose pieces are all shorter holds no plant
TRUE_SIZE_FRAME = 400  # px; the seedling paper leaves out larger images
FIT_SHARE = 0.94  # of the frame, taken by the circle around a fitted plant
RANDOM_SIZES = (0.35, 1.0)  # of a fitted plant's size


def is_segmented(photo: Pixels) -> bool:
    """No photo of soil has a quarter of its pixels pure black."""
    return bool((brightest(photo) <= 3).mean() > 0.25)


def find_plant(photo: Pixels) -> Mask:
    """What is green, and leaves of any other hue than the soil's where they add much to that.

    Empty if there is no plant, or only specks.
    """
    if is_segmented(photo):
        return brightest(photo) > BLACK
    colours = _colours(photo)
    is_green, is_core = -colours[..., 0] >= GREENNESS, -colours[..., 0] >= CORE_GREENNESS
    mask = _main_pieces(is_green, is_core)
    distances = _off_hue(colours, ~is_green)
    is_clear = distances >= CORE_OFF_HUE
    if _solid_area(is_clear & ~is_green) > max(mask.sum() / 2, mask.size / 500):
        mask = _main_pieces(is_green | (distances >= OFF_HUE), is_core | is_clear)
    return mask & _is_plant(mask)


def find_vegetation(photo: Pixels) -> Mask:
    """The plant, whatever else is green, and the yellowed or reddened parts that touch them."""
    colours = _colours(photo)
    found = find_plant(photo) | _solid(-colours[..., 0] >= GREENNESS, 2)
    is_coloured = found | _solid(_off_hue(colours, ~found) >= OFF_HUE, 3)
    count, numbers = cv2.connectedComponents(is_coloured.view(np.uint8))
    pieces = np.asarray(numbers, np.int32)
    return (np.bincount(pieces[found], minlength=count) > 0)[pieces]


def has_green(photo: Pixels) -> bool:
    """Whether greenness alone finds anything. A segmented plant counts whatever its colour."""
    if is_segmented(photo):
        return bool(brightest(photo).max() > BLACK)
    return bool(-_colours(photo)[..., 0].min() >= CORE_GREENNESS)


def cut_out(photo: Pixels) -> Pixels:
    """The plant on black."""
    return photo if is_segmented(photo) else photo * find_plant(photo)[..., None]


def _colours(photo: Pixels) -> NDArray[np.float32]:
    """Lab's a* and b*, without the grain."""
    smooth = cv2.GaussianBlur(photo, (0, 0), max(0.5, max(photo.shape) / 250))
    return cv2.cvtColor(smooth, cv2.COLOR_RGB2LAB)[..., 1:].astype(np.float32) - np.float32(128)


def _off_hue(colours: NDArray[np.float32], may_be_soil: Mask) -> NDArray[np.float32]:
    """Each pixel's distance in a* and b* from the soil's hue, which the photo's rim shows.

    Shade, pale stones and white labels change the strength of a soil's colour, and not its hue.
    """
    soil = _rim(colours)[_rim(may_be_soil)]
    hue = BROWN + (np.median(soil, axis=0) if len(soil) else 0)
    hue /= max(float(np.hypot(*hue)), 1e-6)
    a, b = colours[..., 0], colours[..., 1]
    along, across = a * hue[0] + b * hue[1], a * hue[1] - b * hue[0]
    return np.sqrt(across**2 + np.minimum(along, 0) ** 2)


def _solid(mask: Mask, width: int) -> Mask:
    """Without the parts that are narrower than `width`."""
    square = np.ones((width, width), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square) > 0


def _solid_area(mask: Mask) -> int:
    """Of the parts that are wider than a leaf's fringe, and lie in the middle of the photo."""
    height, width = mask.shape
    solid = _solid(mask, max(3, round(max(mask.shape) / 45)))
    return int(solid[height // 8 : 7 * height // 8, width // 8 : 7 * width // 8].sum())


def _main_pieces(mask: Mask, is_core: Mask) -> Mask:
    """Without specks and the neighbours that reach in from the sides."""
    count, numbers, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    pieces = np.asarray(numbers, np.int32)
    areas = boxes[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    areas *= np.bincount(pieces[is_core], minlength=count) > 0

    height, width = pieces.shape
    middle = pieces[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4]
    intrudes = np.bincount(_rim(pieces), minlength=count) > 0
    intrudes &= np.bincount(middle.ravel(), minlength=count) == 0
    if (areas * ~intrudes).max() > areas.max() / 4:
        areas *= ~intrudes
    return (areas > areas.max() / 40)[pieces]


def _rim(image: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _is_plant(mask: Mask) -> bool:
    """Specks are short, or cover almost nothing and lie far apart for their size."""
    longest = longest_piece(mask)
    spread = max(cv2.boundingRect(mask.view(np.uint8))[2:])
    return bool(longest >= LEAST_LEAF and (mask.mean() > 0.0125 or longest > spread / 6))


def longest_piece(mask: Mask) -> int:
    """The longest side of any connected piece's box; 0 for an empty mask."""
    _, _, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return int(boxes[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(initial=0))


def enclosing_circle(plant: Pixels) -> tuple[float, float, float] | None:
    """x, y and radius in pixels, or None for an empty picture."""
    points = cv2.findNonZero((brightest(plant) > BLACK).view(np.uint8))
    if points is None:
        return None
    (x, y), radius = cv2.minEnclosingCircle(cv2.convexHull(points))
    return x + 0.5, y + 0.5, radius + 0.5


def framed(plant: Pixels, size: int, framing: str) -> Pixels | None:
    """`fit` makes every plant fill the frame at any turn; `true_size` keeps their relative size.

    `random_size` gives each plant a size of its own, for photos that have lost the true one.
    """
    circle = enclosing_circle(plant)
    if circle is None:
        return None
    x, y, side = circle[0], circle[1], round(2 * circle[2] / FIT_SHARE)
    if framing == "true_size":
        x, y, side = plant.shape[1] / 2, plant.shape[0] / 2, TRUE_SIZE_FRAME
    elif framing == "random_size":
        side = round(side / log_uniform(RANDOM_SIZES, numpy_rng("size", plant.sum())))
    shift = np.array([[1, 0, round(side / 2 - x)], [0, 1, round(side / 2 - y)]], np.float32)
    return resize(np.asarray(cv2.warpAffine(plant, shift, (side, side))), size, size)
