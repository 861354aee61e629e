"""Drawn stand-ins for real data. Each function fills the folder that it is given."""

from pathlib import Path

import numpy as np

from plantsynth.common.randomness import numpy_rng
from plantsynth.data.images import Pixels, write_image
from plantsynth.synthesis.demo_roots import draw_mask, draw_scan, write_root_set, write_soil_set
from plantsynth.synthesis.demo_seedlings import write_seedling_set

SCAN_HEIGHT, SCAN_WIDTH = 14_039, 10_200
ROOTED_SHARE = 677 / 2200  # of the tiles of the root paper's published mask


def mask(folder: str) -> None:
    pixels = np.zeros((SCAN_HEIGHT, SCAN_WIDTH), np.uint8)
    rooted = round(SCAN_WIDTH * ROOTED_SHARE)
    pixels[:, 3584 : 3584 + rooted] = _repeated(_mask(2048), SCAN_HEIGHT, rooted)
    write_image(Path(folder, "mask.jpg"), pixels)


def scan(folder: str) -> None:
    write_image(Path(folder, "scan.jpg"), _repeated(_scan(2048), SCAN_HEIGHT, SCAN_WIDTH))


def small_mask(folder: str) -> None:
    write_image(Path(folder, "mask.png"), _mask(700))


def dense_mask(folder: str) -> None:
    write_image(Path(folder, "mask.png"), _repeated(_mask(200), 2000, 2000))


def small_scan(folder: str) -> None:
    write_image(Path(folder, "scan.png"), _scan(700))


def soils(folder: str) -> None:
    write_soil_set(Path(folder), 24, 512, "sand")


def roots(folder: str) -> None:
    write_root_set(Path(folder), 5, 1024, "loam")


def few_plants(folder: str) -> None:
    write_seedling_set(Path(folder), 20)


def plants(folder: str) -> None:
    write_seedling_set(Path(folder), 360)


def _mask(size: int) -> Pixels:
    return draw_mask(size, numpy_rng("benchmark", size))


def _scan(size: int) -> Pixels:
    return draw_scan(_mask(size), "loam", numpy_rng("benchmark"))


def _repeated(pixels: Pixels, height: int, width: int) -> Pixels:
    return pixels[np.arange(height) % len(pixels)][:, np.arange(width) % len(pixels)]
