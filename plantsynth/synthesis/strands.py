"""The shape of a root or a crack: a line that wanders to either side of its heading."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from plantsynth.common.randomness import log_uniform
from plantsynth.synthesis.fields import Field

BEND = 16, 70  # how far a strand strays, and over what length, in pixels
KINK = (0.3, 2.5), 16


class Strand(NamedTuple):
    """The pixels of a square that lie near a line, with an entry for each."""

    pixels: NDArray[np.intp]  # in the flattened square
    along: NDArray[np.intp]  # the nearest step of the line
    side: Field  # how far to its left or right
    distance: Field  # as `side`, but positive, and round at the line's ends
    path: NDArray[np.complex128]  # x + iy of each step

    def wander(self, grain: float, rng: np.random.Generator) -> Field:
        """Noise that changes along the line, over about `grain` pixels."""
        return np.asarray(_noise(len(self.path), grain, rng)[self.along])


def grow_strand(
    size: int,
    start: complex,
    heading: float,
    length: float,
    reach: float,
    bend: float,
    rng: np.random.Generator,
    zoom: float = 1,
) -> Strand:
    """A line from `start`, and the pixels within `reach` of it. `zoom` enlarges its bends."""
    steps = int(length) + 2
    offsets = BEND[0] * _noise(steps, zoom * BEND[1], rng)
    offsets += log_uniform(KINK[0], rng) * _noise(steps, zoom * KINK[1], rng)
    offsets = bend * zoom * (offsets - offsets[0])
    direction = complex(np.exp(1j * heading))
    axis = np.arange(size, dtype=np.float32)
    x, y = axis - start.real, axis[:, None] - start.imag
    ahead = (x * direction.real + y * direction.imag).ravel()
    beside = (y * direction.real - x * direction.imag).ravel()

    along = ahead.clip(0, steps - 2).astype(np.intp)
    beside -= offsets[along]
    is_near = (np.abs(beside) < 1.5 * reach) & (np.abs(ahead - length / 2) < length / 2 + reach)
    pixels = np.flatnonzero(is_near)
    ahead, along = ahead[pixels], along[pixels]
    within, slope = ahead.clip(0, length), np.diff(offsets)[along]
    side = ((beside[pixels] - slope * (within - along)) / np.hypot(1, slope)).astype(np.float32)
    path = start + direction * (np.arange(steps) + 1j * offsets)
    return Strand(pixels, along, side, np.hypot(side, ahead - within), path)


def strand_across(
    size: int, length: float, reach: float, bend: float, rng: np.random.Generator, zoom: float = 1
) -> Strand:
    """A line in any direction, whose middle is in or near the square."""
    heading = rng.uniform(0, 2 * np.pi)
    start = complex(*rng.uniform(0, size, 2)) - complex(length / 2 * np.exp(1j * heading))
    return grow_strand(size, start, heading, length, reach, bend, rng, zoom)


def _noise(count: int, grain: float, rng: np.random.Generator) -> Field:
    period = max(2, round(grain))
    knots = rng.standard_normal((1, count // period + 4), np.float32)
    curve = cv2.resize(knots, None, None, period, 1, cv2.INTER_CUBIC)[0]
    return np.asarray(curve[period + rng.integers(period) :][:count])
