"""Improved_UNet: a U-Net with CBAM on its skips and pixel shuffles for upsampling."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest

import torch
from torch import Tensor, nn

from plantsynth.common.errors import UserError
from plantsynth.networks.attention import CBAM
from plantsynth.networks.pretrained import Backbone


class ImprovedUNet(nn.Module):
    """The paper's network on VGG16, and others on any timm encoder whose maps halve in size.

    Args:
        encoder: A timm model's name.
        pretrained: Whether the encoder starts from its published weights.
        widths: The channels of each decoder stage, from the deepest up. The encoder is cut to one
            map more than that. If it has too few, the last stages have no skip.
        batch_norm: Adds batch norm to the decoder, which the paper's has not.
    """

    def __init__(
        self,
        encoder: str = "vgg16.tv_in1k",
        pretrained: bool = False,
        widths: Sequence[int] = (512, 256, 128, 64),
        batch_norm: bool = False,
    ) -> None:
        super().__init__()
        shrinkage = _shrinkage(encoder)[: len(widths) + 1]
        self.stride, finest = shrinkage[-1], shrinkage[-1] >> len(widths)
        if not finest or any(2 * a != b for a, b in pairwise(shrinkage)):
            raise UserError(
                f"{encoder} shrinks images by {shrinkage}, but {len(widths)} widths need each "
                f"map to be half the last, down to {2 ** len(widths)} or more"
            )
        depth = tuple(range(len(shrinkage)))
        self.encoder = Backbone(encoder, pretrained, features_only=True, out_indices=depth)
        *skip_channels, channels = self.encoder.model.feature_info.channels()
        self.stages = nn.ModuleList()
        for skip, width in zip_longest(reversed(skip_channels), widths, fillvalue=0):
            self.stages.append(DecoderStage(skip, channels, width, batch_norm))
            channels = width
        # Most encoders begin below full size; the head then predicts a block of pixels at once.
        self.head = nn.Sequential(nn.Conv2d(channels, 2 * finest**2, 1), nn.PixelShuffle(finest))
        with torch.no_grad():  # start from the belief that roots are rare
            self.head.get_parameter("0.bias")[finest**2 :] -= 3

    def forward(self, images: Tensor) -> Tensor:
        """Logits of soil and root."""
        *skips, x = self.encoder(images)
        for stage, skip in zip_longest(self.stages, reversed(skips)):
            x = stage(x, skip)
        return self.head(x)


def _shrinkage(encoder: str) -> list[int]:
    """How many times smaller than the image each of the encoder's maps is."""
    with torch.device("meta"):
        return Backbone(encoder, False, features_only=True).model.feature_info.reduction()


class DecoderStage(nn.Module):
    """Doubles the size, and joins the skip through CBAM unless `skip_channels` is 0."""

    def __init__(self, skip_channels: int, channels: int, width: int, batch_norm: bool) -> None:
        super().__init__()
        norm = nn.BatchNorm2d if batch_norm else nn.Identity
        if channels % 4:
            raise UserError(f"a pixel shuffle needs a multiple of 4 channels, and not {channels}")
        self.attend = CBAM(skip_channels) if skip_channels else None
        self.convolve = nn.Sequential(
            nn.Conv2d(skip_channels + channels // 4, width, 3, padding=1),
            norm(width),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, padding=1),
            norm(width),
            nn.ReLU(inplace=True),
        )

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        x = nn.functional.pixel_shuffle(x, 2)
        return self.convolve(torch.cat([self.attend(skip), x], 1) if self.attend else x)
