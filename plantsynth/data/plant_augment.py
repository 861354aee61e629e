"""Batches of plants, and their augmentation all at once on the training device."""

import math

import torch
from torch import Tensor, nn

from plantsynth.common.randomness import shuffled_stream, torch_rng
from plantsynth.data.plants import Plants
from plantsynth.data.poses import signed, warp_light
from plantsynth.data.tensors import to_signed


def draw_plants(
    plants: Plants, balanced: bool, stream: str, seed: int, start: int, count: int
) -> dict[str, Tensor]:
    """Samples `start` to `start + count` of an endless stream. `balanced` takes classes in turn."""
    groups = plants.by_class() if balanced else [plants]
    picks = []
    for number in range(start, start + count):
        nth, turn = divmod(number, len(groups))
        key = (stream, seed, turn) if balanced else (stream, seed)
        (index,) = shuffled_stream(len(groups[turn]), nth, 1, *key)
        picks.append(groups[turn].chosen[index])
    return {
        "pixels": torch.from_numpy(plants.pixels[picks]),
        "index": torch.tensor(picks),
        "label": torch.tensor(plants.all_labels[picks]),
        "changes": draw_changes(count, stream, seed, start),
    }


def draw_chances(count: int, *key: object) -> Tensor:
    """Evenly spaced from 0 to 1, in a random order: the rows below a share are a fair sample."""
    rng = torch_rng("chances", *key)
    offset = torch.rand(1, generator=rng, dtype=torch.float64)
    return (torch.randperm(count, generator=rng) + offset) / count


def draw_changes(count: int, *key: object) -> Tensor:
    """For each image the numbers, from −1 to 1, that `augmented` turns into its changes."""
    return torch.rand(count, 11, generator=torch_rng("changes", *key)) * 2 - 1


def augmented(pixels: Tensor, changes: Tensor, kind: str, size: int) -> Tensor:
    """`turns` is the paper's pad, rotate, crop and resize, as one warp.

    `strong` adds mirroring, zoom, shift, colour and loss of resolution. `none` resizes nothing.
    """
    if kind == "none":
        return to_signed(pixels)
    images, angles = pixels.permute(0, 3, 1, 2).float(), changes[:, 0] * math.pi
    if kind == "turns":
        return signed(warp_light(images, angles, size=size).div_(127.5))

    def each(column: int | slice) -> Tensor:
        return changes[:, column].reshape(len(changes), -1, 1, 1)

    zooms = (0.2 * changes[:, 2] - 0.05).exp()
    shifts, mirrored = 0.08 * changes[:, 3:5], changes[:, 1] < 0
    light = warp_light(images, angles, zooms, shifts, size, mirrored=mirrored) / 127.5
    grey = light.mean(1, keepdim=True)
    light = (grey + (light - grey) * (1 + 0.2 * each(5))) * (
        0.25 * each(6) + 0.05 * each(slice(7, 10))
    ).exp()
    coarse = nn.functional.interpolate(nn.functional.avg_pool2d(light, 2), size, mode="bilinear")
    return signed(torch.where(each(10) > 0.6, coarse, light))
