"""Augmentation of a whole batch of plants at once, on the training device."""

import math

import torch
from torch import Tensor, nn

from plantsynth.imaging.poses import warp
from plantsynth.imaging.tensors import to_signed
from plantsynth.randomness import torch_rng


def draw_changes(count: int, *key: object) -> Tensor:
    """For each image the numbers, from −1 to 1, that `augmented` turns into its changes."""
    return torch.rand(count, 11, generator=torch_rng("changes", *key)) * 2 - 1


def augmented(pixels: Tensor, changes: Tensor, kind: str, size: int) -> Tensor:
    """`turns` is the paper's pad, rotate, crop and resize, as one warp.

    `strong` adds mirroring, zoom, shift, colour and loss of resolution. `none` resizes nothing.
    """
    images = to_signed(pixels)
    if kind == "none":
        return images
    angles = changes[:, 0] * math.pi
    if kind == "turns":
        return warp(images, angles, size=size)

    def each(column: int | slice) -> Tensor:
        return changes[:, column].reshape(len(changes), -1, 1, 1)

    images = torch.where(each(1) > 0, images, images.flip(3))
    zooms = (0.2 * changes[:, 2] - 0.05).exp()
    light = warp(images, angles, zooms, 0.08 * changes[:, 3:5], size) + 1
    grey = light.mean(1, keepdim=True)
    light = (grey + (light - grey) * (1 + 0.2 * each(5))) * (
        0.25 * each(6) + 0.05 * each(slice(7, 10))
    ).exp()
    coarse = nn.functional.interpolate(nn.functional.avg_pool2d(light, 2), size, mode="bilinear")
    light = torch.where(each(10) > 0.6, coarse, light)
    return (light - 1).clamp(-1, 1).contiguous(memory_format=torch.channels_last)
