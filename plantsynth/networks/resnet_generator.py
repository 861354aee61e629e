"""CycleGAN's generator with the root paper's switches, which give its eleven variants."""

from itertools import chain

import torch
from torch import Tensor, nn

from plantsynth.common.errors import check_count
from plantsynth.networks.attention import CBAM
from plantsynth.networks.layers import InstanceNorm, ReflectedConv, TransposedConv, init_normal
from plantsynth.networks.repetition import add_repeatedly


class ResnetGenerator(nn.Module):
    """An encoder, residual steps and a decoder, from one RGB image to another.

    Args:
        width: The stem's channels. Each downsampling doubles them.
        downsamplings: How often the encoder halves the size.
        skips: Joins each of the encoder's maps to the decoder's, through CBAM.
        pixel_shuffle: Upsamples by pixel shuffle, and not by transposed convolution.
        atrous: Makes the residual block of three dilated convolutions.
        shared_block: Uses one block's weights for all the residual steps.
        residual_steps: How many residual steps there are.
        leak: The slope below zero of a plain residual block's ReLU.
        fewest_channels: The least number of channels in the decoder.
        join_norm: Follows each skip's join with norm and ReLU, as the authors do.
        atrous_zeros: Pads the atrous block mostly with zeros, as the authors do. Otherwise each
            of its convolutions keeps the size by reflection.
    """

    def __init__(
        self,
        width: int = 64,
        downsamplings: int = 2,
        skips: bool = False,
        pixel_shuffle: bool = False,
        atrous: bool = False,
        shared_block: bool = False,
        residual_steps: int = 9,
        leak: float = 0.0,
        fewest_channels: int = 4,
        join_norm: bool = True,
        atrous_zeros: bool = True,
    ) -> None:
        super().__init__()
        check_count("generator.width", width)
        check_count("generator.downsamplings", downsamplings, 1, 6)
        widths = [width * 2**level for level in range(downsamplings + 1)]
        self.stride = 2**downsamplings
        # Reflection needs a map that is wider than the padding.
        self.smallest_input = self.stride * (6 if atrous and not atrous_zeros else 2)
        self.residual_steps = residual_steps

        self.stem = _normed(ReflectedConv(3, width, 7))
        self.downs = nn.ModuleList(
            _normed(nn.Conv2d(narrow, 2 * narrow, 3, 2, 1)) for narrow in widths[:-1]
        )
        channels = widths[-1]
        self.blocks = nn.ModuleList(
            _atrous_block(channels, atrous_zeros) if atrous else _plain_block(channels, leak)
            for _ in range(1 if shared_block else residual_steps)
        )
        self.ups = nn.ModuleList()
        for skip_channels in reversed(widths[:-1]):
            joined = skip_channels if skips else 0
            up = Upsampling(channels, joined, pixel_shuffle, fewest_channels, join_norm)
            self.ups.append(up)
            channels = up.out_channels
        self.head = nn.Sequential(ReflectedConv(channels, 3, 7), nn.Tanh())
        init_normal(self)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        encoded = []
        for down in self.downs:
            encoded.append(x)
            x = down(x)
        if len(self.blocks) == 1:
            x = add_repeatedly(self.blocks[0], x, self.residual_steps)
        else:
            for block in self.blocks:
                x = x + block(x)
        for up in self.ups:
            x = up(x, encoded.pop())
        return self.head(x)


class Upsampling(nn.Module):
    """Doubles the size, and joins the encoder's map through CBAM if `skip_channels` is set."""

    def __init__(
        self, channels: int, skip_channels: int, pixel_shuffle: bool, fewest: int, join_norm: bool
    ) -> None:
        super().__init__()
        out = self.out_channels = max(channels // (4 if pixel_shuffle else 2), fewest)
        enlarge: nn.Module
        if not pixel_shuffle:
            enlarge = TransposedConv(channels, out, 3, 2, 1, output_padding=1)
        elif channels == 4 * out:
            enlarge = nn.PixelShuffle(2)
        else:  # only narrower than the paper's, where too few channels would be left for colour
            enlarge = nn.Sequential(nn.Conv2d(channels, 4 * out, 1), nn.PixelShuffle(2))
        self.enlarge = _normed(enlarge)
        self.attend = CBAM(skip_channels) if skip_channels else None
        self.join = nn.Conv2d(out + skip_channels, out, 1) if skip_channels else None
        self.after_join = _normed(nn.Identity()) if join_norm else nn.Identity()

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        x = self.enlarge(x)
        if self.attend is None or self.join is None:
            return x
        return self.after_join(self.join(torch.cat([self.attend(skip), x], dim=1)))


def _plain_block(channels: int, leak: float) -> nn.Module:
    return nn.Sequential(
        ReflectedConv(channels, channels, 3),
        InstanceNorm(),
        nn.LeakyReLU(leak),
        ReflectedConv(channels, channels, 3),
        InstanceNorm(),
    )


def _atrous_block(channels: int, with_zeros: bool) -> nn.Module:
    """With zeros, the first two convolutions each grow the map by 2 px, and the last takes 4."""
    layouts = ((1, 1, 1), (2, 1, 2), (5, 0, 3)) if with_zeros else ((1, 1, 0), (2, 2, 0), (5, 5, 0))
    stages = (
        _normed(ReflectedConv(channels, channels, 3, dilation, reflection, zeros))
        for dilation, reflection, zeros in layouts
    )
    return nn.Sequential(*chain.from_iterable(stages))


def _normed(layer: nn.Module) -> nn.Sequential:
    return nn.Sequential(layer, InstanceNorm(), nn.ReLU(inplace=True))
