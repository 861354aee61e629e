"""Tracings in the Root System Markup Language, which give each root's centreline."""

from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

from plantsynth.common.errors import UserError
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT

Line = NDArray[np.float64]  # N×2, x and y in pixels

DRAWN_WIDTH = 5  # pixels of the full-sized image
SUBPIXEL_BITS = 4


def read_tracing(path: Path, shape: tuple[int, int]) -> list[Line]:
    """A line for each root, on an image of `shape`. Of a root's curves, the finest is taken."""
    try:
        document = ElementTree.parse(path).getroot()
        curves = [
            [[_point(p) for p in curve if len(p.attrib) >= 2] for curve in geometry]
            for geometry in document.iterfind(".//{*}root/{*}geometry")
        ]
        unit = (document.findtext("{*}metadata/{*}unit") or "pixel").strip().lower()
        resolution = document.findtext("{*}metadata/{*}resolution") or ""
        per_unit = 1.0 if unit.startswith(("pix", "px")) else float(resolution.strip() or 1)
    except (ElementTree.ParseError, KeyError, ValueError, OSError) as error:
        raise UserError(f"{path} cannot be read as RSML: {error}") from error
    lines = [np.array(max(each, key=len)) for each in curves if any(each)]
    if not lines:
        return []
    points, size = np.concatenate(lines), np.array(shape[::-1])
    # Some tools give points in the unit, and others in pixels, which would not fit if multiplied.
    if per_unit > 1 and (points * per_unit <= size).all():
        return [line * per_unit for line in lines]
    if not ((points > -0.05 * size) & (points < 1.05 * size)).all():
        raise UserError(f"{path} reaches outside its image of {shape[1]}×{shape[0]} pixels")
    return lines


def _point(element: ElementTree.Element) -> tuple[float, float]:
    return float(element.attrib["x"]), float(element.attrib["y"])


def draw_tracing(lines: list[Line], shape: tuple[int, int], scale: float) -> Pixels:
    """Labels of `shape`, which is `scale` times that of the image."""
    labels = np.zeros(shape, np.uint8)
    points = [(((line + 0.5) * scale - 0.5) * 2**SUBPIXEL_BITS).round() for line in lines]
    thickness = max(1, round(DRAWN_WIDTH * scale) - 1)  # OpenCV draws a pixel wider than it says
    curves = [each.astype(np.int32) for each in points]
    cv2.polylines(labels, curves, False, (ROOT,), thickness, shift=SUBPIXEL_BITS)
    return labels


def length_between(lines: list[Line], top: float, bottom: float) -> float:
    """The length of the lines between two heights."""
    total = 0.0
    for line in lines:
        start, end = line[:-1, 1], line[1:, 1]
        rise, within = end - start, end.clip(top, bottom) - start.clip(top, bottom)
        is_level_within = (top <= start) & (start < bottom)
        shares = np.divide(within, rise, out=is_level_within.astype(float), where=rise != 0)
        total += float(shares @ np.linalg.norm(np.diff(line, axis=0), axis=1))
    return total
