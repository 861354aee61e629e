"""Measuring and changing the pose of plants on black. Images are N×3×H×W, from −1 to 1."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

PLANT_LEVEL = 25  # of 255; a pixel with a brighter channel is plant, as generated black has noise


class Pose(NamedTuple):
    cover: Tensor  # the share of the frame that is plant
    angle: Tensor  # of the long axis: radians anticlockwise from horizontal, up to a half turn
    size: Tensor  # the diameter of the centred circle around it, as a share of the frame


def plant_pixels(images: Tensor) -> Tensor:
    red, green, blue = images.unbind(1)  # `amax` is slow along channels that lie last
    return red.maximum(green).maximum(blue) > (PLANT_LEVEL + 0.5) / 127.5 - 1


def measure_pose(images: Tensor) -> Pose:
    """From the second moments of the plant's outline."""
    plant = plant_pixels(images).flatten(1).float()
    axis = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    y, x = torch.cartesian_prod(-axis, axis).T
    size = (plant * torch.hypot(x, y)).amax(1).clamp(min=0.02)
    with torch.autocast(images.device.type, enabled=False):
        sums = torch.stack([x, y, x * x - y * y, x * y]) @ plant.T
    x, y, stretch, xy = sums / plant.sum(1).clamp(min=1)
    # tan 2θ = 2 cov(x, y) / (var x − var y)
    return Pose(plant.mean(1), torch.atan2(2 * (xy - x * y), stretch - x * x + y * y) / 2, size)


def warp(
    images: Tensor,
    angles: Tensor,
    zooms: Tensor | float = 1.0,
    size: int | None = None,
    mode: str = "bilinear",
    mirrored: Tensor | None = None,
) -> Tensor:
    return signed(warp_light(images.float() + 1, angles, zooms, None, size, mode, mirrored))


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
    mirrored: Tensor | None = None,
) -> Tensor:
    """Turns anticlockwise, enlarges, shifts, resizes and mirrors at once, filling with zero."""
    size = size or light.shape[-1]
    cos, sin = angles.cos() / zooms, angles.sin() / zooms
    dx, dy = torch.zeros(2, len(angles), device=cos.device) if shifts is None else shifts.T
    matrices = torch.stack([cos, -sin, dx, sin, cos, dy], dim=1).view(-1, 2, 3).to(light.device)
    if mirrored is not None:
        matrices[:, :, 0] *= torch.where(mirrored.bool(), -1, 1)[:, None]
    with torch.autocast(light.device.type, enabled=False):  # bf16 is too coarse for coordinates
        grid = nn.functional.affine_grid(matrices.float(), [len(light), 3, size, size], False)
        return nn.functional.grid_sample(light, grid, mode, align_corners=False)
