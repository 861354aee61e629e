"""Root models applied to whole images, of any size."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from plantsynth.common.errors import check_count
from plantsynth.common.hardware import inference
from plantsynth.data.images import Pixels, resize, scaled_shape
from plantsynth.data.masks import ROOT, SOIL
from plantsynth.data.tensors import mask_pictures, to_signed
from plantsynth.data.tiles import pad_to, starts
from plantsynth.inference.roles import RootGeneratorModel, SegmenterModel
from plantsynth.inference.stitching import GRID, Corners, stitch_tiles

SEGMENT_TILE, SEGMENT_OVERLAP = 512, 32
PAINTER_OVERLAP, LOCAL_PAINTER_TILE = 24, 256
# Batches that fit a CPU's cache run faster there; a GPU wants all the work it can get.
BATCH_PIXELS = {"cpu": 512 * 512, "cuda": 16 * 512 * 512}


def batch_size(device: torch.device, tile: int) -> int:
    return max(1, BATCH_PIXELS[device.type] // tile**2)


def paint_tiles(
    generator: RootGeneratorModel,
    labels: Pixels,
    seeds: Sequence[int],
    corners: Corners | None = None,
) -> Tensor:
    """N×H×W labels to roots on black."""
    with inference(generator.device):
        masks = mask_pictures(torch.tensor(labels, device=generator.device))
        return generator.paint(masks, seeds, corners or [(0, 0)] * len(labels)).float()


def paint_scan(
    generator: RootGeneratorModel, labels: Pixels, seed: int
) -> Iterator[tuple[slice, Pixels]]:
    """Strips of roots on black. Tiles are laid only where there are roots.

    Instance norm gives each tile a tone of its own, so such tiles are cross-faded. A generator
    with a `reach` agrees with itself inside that margin, and needs no fading.
    """
    height, width = labels.shape
    size, overlap, margin = generator.tile, min(PAINTER_OVERLAP, generator.tile // 4), 0
    if generator.reach is not None:
        size, overlap, margin = LOCAL_PAINTER_TILE, 2 * generator.reach, generator.reach
        labels = pad_to(labels, height + -height % GRID, width + -width % GRID, SOIL)

    def paint(tiles: Pixels, corners: Corners) -> Tensor:
        return (paint_tiles(generator, tiles, [seed] * len(tiles), corners) + 1) * 127.5

    strips = stitch_tiles(
        labels,
        paint,
        channels=3,
        size=size,
        overlap=overlap,
        margin=margin,
        batch_size=batch_size(generator.device, size),
        device=generator.device,
        only_around=ROOT,
    )
    for rows, strip in strips:
        rows = slice(rows.start, min(rows.stop, height))
        yield rows, strip[: rows.stop - rows.start, :width]


def check_tiling(tile: int, overlap: int) -> None:
    check_count("tile", tile, 64, 4096)
    check_count("overlap", overlap, 0, tile // 2)


def find_roots(
    segmenter: SegmenterModel,
    pixels: Pixels,
    scale: float | None = None,
    tile: int = SEGMENT_TILE,
    overlap: int = SEGMENT_OVERLAP,
) -> Pixels:
    """Labels at the image's size. It is segmented at `scale`, by default that of the training."""
    probability = root_probabilities(segmenter, pixels, scale, tile, overlap)
    return np.greater(probability, 127, out=probability)


def root_probabilities(
    segmenter: SegmenterModel,
    pixels: Pixels,
    scale: float | None = None,
    tile: int = SEGMENT_TILE,
    overlap: int = SEGMENT_OVERLAP,
) -> Pixels:
    """From 0 to 255, at the image's size."""
    check_tiling(tile, overlap)
    device = segmenter.device
    scaled = resize(pixels, *scaled_shape(pixels, scale or segmenter.scale))

    def predict(tiles: Pixels, corners: Corners) -> Tensor:
        with inference(device):
            return 255 * segmenter.root_probability(to_signed(tiles, device))

    size = _even_tile(scaled.shape[:2], tile, overlap)
    strips = stitch_tiles(
        scaled,
        predict,
        channels=1,
        size=size,
        overlap=min(overlap, size // 2),
        batch_size=batch_size(device, size),
        device=device,
    )
    probability = np.empty(scaled.shape[:2], np.uint8)
    for rows, strip in strips:
        probability[rows] = strip
    return resize(probability, *pixels.shape[:2])


def _even_tile(shape: Sequence[int], largest: int, overlap: int) -> int:
    """The tile size that covers the image with the fewest pixels, down to half of `largest`."""
    if max(shape) <= largest:
        return max(shape)

    def work(size: int) -> int:
        return math.prod(size * len(starts(side, size, size - overlap)) for side in shape)

    return min(range(largest, max(largest // 2, 2 * overlap) - 1, -32), key=work)
