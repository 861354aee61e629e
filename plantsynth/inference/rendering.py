"""A whole mask as a picture. One RGBA array serves both steps, since a scan's takes 570 MB."""

from collections.abc import Sequence

import cv2
import numpy as np

from plantsynth.data.images import Pixels, resize, scaled_shape
from plantsynth.data.masks import resize_labels
from plantsynth.data.regions import Region
from plantsynth.inference.backgrounds import soil_strips
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.scanning import paint_scan
from plantsynth.synthesis.compositing import SHADOW_REACH, Paste, shadow_of
from plantsynth.synthesis.separation import clear_background


def transparent_roots(
    generator: RootGeneratorModel,
    labels: Pixels,
    paste: Paste,
    seed: int,
    scale: float | None = None,
) -> Pixels:
    """RGBA at the mask's size. It is painted at `scale`, by default that of the training."""
    scaled = resize_labels(labels, *scaled_shape(labels, scale or generator.scale))
    picture = np.empty((*scaled.shape, 4), np.uint8)
    for rows, strip in paint_scan(generator, scaled, seed):
        picture[rows] = cv2.cvtColor(strip, cv2.COLOR_RGB2RGBA)
    picture = resize(picture, *labels.shape)
    clear_background(picture, paste.separate(picture, labels))
    return picture


def lay_on_soil(
    picture: Pixels, soils: Sequence[Region], paste: Paste, rng: np.random.Generator
) -> None:
    """Replaces the colours of `transparent_roots`' picture with roots and shadows on soil."""
    for rows, soil in soil_strips(soils, picture.shape, rng):
        top = max(0, rows.start - SHADOW_REACH)  # shadows cross the strip's edges
        is_root = np.ascontiguousarray(picture[top : rows.stop + SHADOW_REACH, :, 3])
        own = slice(rows.start - top, rows.stop - top)
        roots = np.asarray(cv2.cvtColor(picture[rows], cv2.COLOR_RGBA2RGB), np.uint8)
        on_soil = paste.on_soil(roots, is_root[own], shadow_of(is_root)[own], soil)
        cv2.mixChannels([on_soil], [picture[rows]], [0, 0, 1, 1, 2, 2])
