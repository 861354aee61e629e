"""The convolutional block attention module (Woo et al., 2018)."""

import torch
from torch import Tensor, nn

from plantsynth.networks.layers import Peak


class CBAM(nn.Module):
    """Weighs the channels, and then the positions.

    Args:
        channels: Of the map that it weighs.
        reduction: How many times narrower its hidden layer is.
        kernel: The side of the convolution that weighs the positions.
    """

    def __init__(self, channels: int, reduction: int = 16, kernel: int = 7) -> None:
        super().__init__()
        hidden = max(1, channels // reduction)
        self.peak = Peak()
        self.by_channel = nn.Sequential(
            nn.Linear(channels, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, channels, bias=False),
        )
        self.by_position = nn.Conv2d(2, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        peaks = self.peak(x).flatten(1)
        x = x.permute(0, 2, 3, 1)  # so that the gradients of the means keep the channels last
        _, height, width, channels = x.shape  # `mean` would first copy bf16 to fp32
        means = x.sum((1, 2), dtype=x.dtype) / (height * width)
        channel_weights = self.by_channel(means) + self.by_channel(peaks)
        x = x * channel_weights.sigmoid()[:, None, None]
        pooled = torch.stack([x.sum(3, dtype=x.dtype) / channels, x.amax(3)], dim=1)
        return (x * self.by_position(pooled).sigmoid()[:, 0, :, :, None]).permute(0, 3, 1, 2)
