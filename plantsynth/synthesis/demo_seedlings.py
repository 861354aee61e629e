"""Made-up seedlings on gravel, for the demo and the tests."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from plantsynth.common.randomness import numpy_rng
from plantsynth.data.images import Pixels, write_image
from plantsynth.synthesis.demo_roots import draw_soil


class Species(NamedTuple):
    leaves: int
    breadth: float  # of a leaf, relative to its length
    colour: tuple[int, int, int]


SPECIES = {
    "roundleaf": Species(2, 0.95, (70, 125, 50)),
    "lanceleaf": Species(2, 0.3, (95, 135, 45)),
    "rosette": Species(5, 0.4, (60, 120, 65)),
}


def write_seedling_set(folder: Path, per_class: int, size: int = 96) -> None:
    for name, species in SPECIES.items():
        for number in range(per_class):
            rng = numpy_rng("drawn seedling", name, number)
            write_image(folder / name / f"{number:03}.png", draw_seedling(species, size, rng))


def draw_seedling(species: Species, size: int, rng: np.random.Generator) -> Pixels:
    photo = draw_soil(size, "loam", rng)
    centre = size * rng.uniform(0.45, 0.55, 2)
    turn, reach = rng.uniform(0, 2 * np.pi), size * rng.uniform(0.25, 0.42)
    tint = np.array(species.colour) * rng.uniform(0.75, 1.3) + rng.normal(0, 6, 3)
    breadth = species.breadth * rng.uniform(0.7, 1.15)
    for leaf in range(species.leaves):
        angle = turn + 2 * np.pi * leaf / species.leaves + rng.normal(0, 0.15)
        half = reach * rng.uniform(0.36, 0.46)
        middle = centre + 1.15 * half * np.array([np.cos(angle), np.sin(angle)])
        shape = middle.tolist(), (2 * half, 2 * half * breadth), np.degrees(angle)
        colour = tint * rng.uniform(0.88, 1.12)
        cv2.ellipse(photo, shape, colour.tolist(), cv2.FILLED, cv2.LINE_AA)
        ends = (point.round().astype(int).tolist() for point in (centre, middle))
        cv2.line(photo, next(ends), next(ends), (1.25 * colour).tolist(), 2, cv2.LINE_AA)
    return photo
