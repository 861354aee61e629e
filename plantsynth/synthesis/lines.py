"""Finds lines without any training: the first guess at where unlabelled images have roots."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from plantsynth.data.images import Mask, Pixels
from plantsynth.synthesis.fields import Field, blur

DIRECTIONS = 16
ASIDE = 3  # where a line's two sides are, in pixels from its middle
LEVELS = 4  # to a grey level; the search runs in 16-bit integers, for speed
VOTE_CAP = 2, 45  # in grey levels, on the smoothest and on the roughest ground
# Weights of red, green and blue. Old roots may be no paler than their soil, only browner.
TONES = {"pale": (0.6, 0.4, 0.0), "brown": (0.7, 0.0, -0.7), "dark": (-0.3, -0.4, -0.3)}
LIGHT_GROUND = 128  # on darker ground, a dark line is a crack


class Search(NamedTuple):
    """What counts as a line. Lengths are in pixels, and each is paired with a least score."""

    along: range  # where it is sampled, from its middle
    clear: tuple[int, float]
    likely: tuple[int, float]


LONG = Search(range(-10, 11, 2), clear=(40, 0.65), likely=(24, 0.52))
SHORT = Search(range(-5, 6), clear=(18, 0.8), likely=(13, 0.62))  # for roots seen in fragments


class Lines(NamedTuple):
    """For each pixel, the best line through it that is 1 to 5 px wide."""

    score: Field  # 1 if it stands out from both its sides all along, and about 0 in plain soil
    angle: Field  # in radians, from the x axis towards the y axis
    search: Search

    def clear(self) -> Mask:
        """Lines that bare soil hardly ever shows by chance."""
        return self._longer_than(*self.search.clear)

    def likely(self) -> Mask:
        """Most roots, and about as many chance rows of grains."""
        return self._longer_than(*self.search.likely)

    def is_aligned(self) -> Mask:
        """Whether a line runs along the image's rows or columns, as frames and scratches do."""
        return np.asarray(np.abs(np.sin(2 * self.angle)) < 0.45)  # within 13°

    def _longer_than(self, length: int, score: float) -> Mask:
        _, parts, boxes, _ = cv2.connectedComponentsWithStats((self.score > score).view(np.uint8))
        is_long = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) >= length
        is_long[0] = False
        return np.asarray(is_long[parts.astype(np.intp)])


def possible_tones(pixels: Pixels) -> list[str]:
    """The tones that a root could have on this ground."""
    return [tone for tone in TONES if tone != "dark" or pixels.mean() > LIGHT_GROUND]


def find_lines(pixels: Pixels, tone: str, search: Search = LONG) -> Lines:
    """Each sample's vote is capped, so that a bright grain counts for less than a faint root."""
    shade = blur(cv2.transform(pixels.astype(np.float32), np.array([TONES[tone]])), 0.8)
    roughness = cv2.blur(np.abs(shade - cv2.blur(shade, (7, 7))), (31, 31))
    cap = (LEVELS * np.minimum(VOTE_CAP[0] + 2 * roughness, VOTE_CAP[1])).astype(np.int16)
    reach = max(search.along)
    padded = np.pad((LEVELS * shade).astype(np.int16), reach + ASIDE, "edge")
    most = np.pad(cap, reach, "edge")
    least = -most
    best = np.zeros_like(cap)  # the sum of the votes, with the direction in its last bits
    for direction in range(DIRECTIONS):
        angle = np.pi * direction / DIRECTIONS
        dy, dx = float(np.sin(angle)), float(np.cos(angle))
        sides = [_shifted(padded, ASIDE, side * dx, -side * dy) for side in (-ASIDE, ASIDE)]
        votes = _shifted(padded, ASIDE, 0, 0) - np.maximum(*sides)
        votes = np.maximum(np.minimum(votes, most), least)
        total = np.zeros_like(best)
        for step in search.along:
            total += _shifted(votes, reach, step * dy, step * dx)
        np.maximum(best, total * DIRECTIONS + direction, out=best)
    score = best.astype(np.float32) / cap / (DIRECTIONS * len(search.along))
    return Lines(score, (best & (DIRECTIONS - 1)) * np.float32(np.pi / DIRECTIONS), search)


def _shifted(padded: NDArray[np.int16], margin: int, dy: float, dx: float) -> NDArray[np.int16]:
    y, x = margin + round(dy), margin + round(dx)
    return padded[y : y + padded.shape[0] - 2 * margin, x : x + padded.shape[1] - 2 * margin]
