"""Between bytes (N×H×W×C) and what the networks see (N×C×H×W, from −1 to 1)."""

import numpy as np
import torch
from torch import Tensor

from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT


def to_signed(pixels: Tensor | Pixels, device: torch.device | None = None) -> Tensor:
    """The result keeps the channels last in memory, which is the fast layout."""
    if isinstance(pixels, np.ndarray):
        pixels = torch.tensor(np.ascontiguousarray(pixels))
    return pixels.to(device).permute(0, 3, 1, 2).to(torch.float32, copy=True).div_(127.5).sub_(1)


def to_bytes(images: Tensor) -> Tensor:
    return (images.float() + 1).mul_(127.5).round_().clamp_(0, 255).byte().permute(0, 2, 3, 1)


def to_pixels(images: Tensor) -> Pixels:
    return to_bytes(images).contiguous().cpu().numpy()


def mask_pictures(labels: Tensor) -> Tensor:
    """N×H×W labels as white roots on black."""
    return to_signed(((labels == ROOT) * 255)[..., None].expand(-1, -1, -1, 3).contiguous())
