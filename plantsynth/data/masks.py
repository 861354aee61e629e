"""Label maps, in which each pixel is soil, root or unknown."""

import numpy as np

from plantsynth.data.images import Pixels, resize

SOIL, ROOT, UNKNOWN = 0, 1, 255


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
