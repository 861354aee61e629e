"""Measuring and changing the pose of plants on black. Images are N×3×H×W, from −1 to 1."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

PLANT_LEVEL = -0.8  # a pixel is plant when a channel is brighter than this


class Pose(NamedTuple):
    cover: Tensor  # the share of the frame that is plant
    angle: Tensor  # of the long axis: radians anticlockwise from horizontal, up to a half turn
    size: Tensor  # the diameter of the centred circle around it, as a share of the frame


def plant_pixels(images: Tensor) -> Tensor:
    return images.amax(1) > PLANT_LEVEL


def measure_pose(images: Tensor) -> Pose:
    """From the second moments of the plant's outline."""
    plant = plant_pixels(images).float()
    axis = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    weights = plant / plant.sum((1, 2), keepdim=True).clamp(min=1)

    def mean(values: Tensor) -> Tensor:
        return (weights * values).sum((1, 2), keepdim=True)

    x, y = axis[None, :], -axis[:, None]
    size = (plant * torch.hypot(x, y)).amax((1, 2)).clamp(min=0.02)
    x, y = x - mean(x), y - mean(y)
    xx, yy, xy = (mean(moment).flatten() for moment in (x * x, y * y, x * y))
    return Pose(plant.mean((1, 2)), torch.atan2(2 * xy, xx - yy) / 2, size)


def warp(
    images: Tensor,
    angles: Tensor,
    zooms: Tensor | float = 1.0,
    size: int | None = None,
    mode: str = "bilinear",
) -> Tensor:
    return signed(warp_light(images.float() + 1, angles, zooms, None, size, mode))


def signed(light: Tensor) -> Tensor:
    """From 0 to 2, in place, to what the networks see."""
    return light.sub_(1).clamp_(-1, 1).contiguous(memory_format=torch.channels_last)


def warp_light(
    light: Tensor,
    angles: Tensor,
    zooms: Tensor | float = 1.0,
    shifts: Tensor | None = None,
    size: int | None = None,
    mode: str = "bilinear",
) -> Tensor:
    """Turns anticlockwise, enlarges, shifts and resizes in one resampling, filling with zero."""
    size = size or light.shape[-1]
    cos, sin = angles.cos() / zooms, angles.sin() / zooms
    dx, dy = torch.zeros(2, len(angles), device=cos.device) if shifts is None else shifts.T
    matrices = torch.stack([cos, -sin, dx, sin, cos, dy], dim=1).view(-1, 2, 3).to(light.device)
    with torch.autocast(light.device.type, enabled=False):  # bf16 is too coarse for coordinates
        grid = nn.functional.affine_grid(matrices.float(), [len(light), 3, size, size], False)
        return nn.functional.grid_sample(light, grid, mode, align_corners=False)
