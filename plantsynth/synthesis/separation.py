"""The root paper's two ways of telling a generated root from its background."""

import cv2
import numpy as np

from plantsynth.common.errors import UserError, check_choice
from plantsynth.data.images import Mask, Pixels, brightest
from plantsynth.data.masks import ROOT

Threshold = int | str


def check_separation(method: str, threshold: Threshold) -> None:
    check_choice("composite.separation", method, ("spatial", "threshold"))
    if threshold != "otsu" and threshold not in range(256):
        raise UserError(f"composite.threshold={threshold} must be otsu, or from 0 to 255")


def separate(roots: Pixels, labels: Pixels, method: str, threshold: Threshold = "otsu") -> Mask:
    """Where the root is: at the mask's coordinates, or where a channel passes the threshold."""
    if method == "spatial":
        return labels.view(bool) if labels.max() <= ROOT else labels == ROOT  # spares a scan's copy
    if not (labels == ROOT).any():  # the paper blanks tiles that have no root
        return np.zeros(labels.shape, bool)
    if threshold == "otsu":
        return cv2.threshold(brightest(roots), 0, 1, cv2.THRESH_OTSU)[1].view(bool)
    return brightest(roots) > int(threshold)


def clear_background(rgba: Pixels, is_root: Mask) -> None:
    """Makes the paper's GRT, in place: opaque roots on (255, 255, 255, 0)."""
    rgba[..., 3] = 255
    clear = np.array([255, 255, 255, 0], np.uint8).view(np.uint32)
    for row, keep in zip(rgba.view(np.uint32)[..., 0], is_root, strict=True):
        np.copyto(row, clear, where=~keep)
