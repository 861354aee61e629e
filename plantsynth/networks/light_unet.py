"""A small U-Net that trains from nothing in minutes on a CPU, and scans quickly."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class LightUNet(nn.Module):
    """Works at half size and below, and predicts 2×2 pixels at once. Skips are added, not joined.

    Args:
        widths: The channels at 1/2, 1/4, 1/8, ... of the image's size.
        blocks: The residual convolutions in each stage of the encoder but the first.
    """

    def __init__(self, widths: Sequence[int], blocks: int) -> None:
        super().__init__()
        self.stride = 2 ** len(widths)
        self.stem = convolution(3, widths[0], kernel=4, stride=2)
        self.encoder = nn.ModuleList(
            nn.Sequential(
                convolution(fine, coarse, kernel=4, stride=2),
                *(Residual(coarse) for _ in range(blocks)),
            )
            for fine, coarse in pairwise(widths)
        )
        self.decoder = nn.ModuleList(Merge(coarse, fine) for coarse, fine in pairwise(widths[::-1]))
        self.head = nn.Sequential(nn.Conv2d(widths[0], 2 * 4, 3, padding=1), nn.PixelShuffle(2))
        with torch.no_grad():  # start from the belief that roots are rare
            self.head.get_parameter("0.bias")[4:] -= 3

    def forward(self, images: Tensor) -> Tensor:
        """Logits of soil and root."""
        x, skips = self.stem(images), []
        for stage in self.encoder:
            skips.append(x)
            x = stage(x)
        for stage in self.decoder:
            x = stage(x, skips.pop())
        return self.head(x)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolve = convolution(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.convolve(x)


class Merge(nn.Module):
    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow, self.convolve = nn.Conv2d(coarse, fine, 1), convolution(fine, fine)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.convolve(skip + nn.functional.interpolate(self.narrow(x), scale_factor=2.0))


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
