"""Improved_UNet: a U-Net with CBAM on its skips and pixel shuffles for upsampling."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from plantsynth.networks.attention import CBAM
from plantsynth.networks.pretrained import Backbone


class ImprovedUNet(nn.Module):
    """The paper's network on VGG16, and a light one on any other timm encoder.

    `widths` has one entry for each decoder stage, from the deepest up.
    """

    def __init__(
        self,
        encoder: str = "vgg16.tv_in1k",
        pretrained: bool = False,
        widths: Sequence[int] = (512, 256, 128, 64),
        batch_norm: bool = False,
    ) -> None:
        super().__init__()
        depth = tuple(range(len(widths) + 1))
        self.encoder = Backbone(encoder, pretrained, features_only=True, out_indices=depth)
        *skip_channels, channels = self.encoder.model.feature_info.channels()
        finest, *_, self.stride = self.encoder.model.feature_info.reduction()
        self.stages = nn.ModuleList()
        for skip, width in zip(reversed(skip_channels), widths, strict=True):
            self.stages.append(DecoderStage(skip, channels, width, batch_norm))
            channels = width
        # Most encoders begin below full size; the head then predicts a block of pixels at once.
        self.head = nn.Sequential(nn.Conv2d(channels, 2 * finest**2, 1), nn.PixelShuffle(finest))
        with torch.no_grad():  # start from the belief that roots are rare
            self.head.get_parameter("0.bias")[finest**2 :] -= 3

    def forward(self, images: Tensor, frozen_encoder: bool = False) -> Tensor:
        """Logits of soil and root."""
        with torch.set_grad_enabled(torch.is_grad_enabled() and not frozen_encoder):
            *skips, x = self.encoder(images)
        for stage, skip in zip(self.stages, reversed(skips), strict=True):
            x = stage(x, skip)
        return self.head(x)


class DecoderStage(nn.Module):
    def __init__(self, skip_channels: int, channels: int, width: int, batch_norm: bool) -> None:
        super().__init__()
        norm = nn.BatchNorm2d if batch_norm else nn.Identity
        self.attend = CBAM(skip_channels)
        self.convolve = nn.Sequential(
            nn.Conv2d(skip_channels + channels // 4, width, 3, padding=1),
            norm(width),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, padding=1),
            norm(width),
            nn.ReLU(inplace=True),
        )

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.convolve(torch.cat([self.attend(skip), nn.functional.pixel_shuffle(x, 2)], 1))
