"""The generator and the three-headed critic of WacGAN-info."""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from plantsynth.common.errors import check_choice, check_range
from plantsynth.networks.layers import LeakyDropout, TransposedConv

# For each image size, the channels of the generator's hidden layers, in units of its width.
MULTIPLES = {
    32: (8, 4, 1),
    48: (12, 6, 3, 1),
    64: (12, 6, 3, 1),
    128: (12, 6, 4, 3, 1),
    256: (12, 6, 4, 3, 2, 1),
}
SIZES = tuple(MULTIPLES)


class WacGANGenerator(nn.Module):
    """Unpadded transposed convolutions: 1, 5, 13, 29, 61 and 128 px at the paper's size.

    Args:
        inputs: The length of a latent: noise, info codes and the one-hot class.
        size: The images' side. Each halving drops one layer. For 48 px the first kernel is 3×3.
        width: The last hidden layer's channels.
    """

    def __init__(self, inputs: int, size: int = 128, width: int = 64) -> None:
        super().__init__()
        check_choice("data.size", size, SIZES)
        widths = [width * multiple for multiple in MULTIPLES[size]]
        self.project = nn.Sequential(nn.Linear(inputs, widths[0]), nn.ReLU())
        layers: list[nn.Module] = []
        for wide, narrow in pairwise(widths):
            kernel = 3 if size == 48 and not layers else 5
            layers += [TransposedConv(wide, narrow, kernel, 2), nn.BatchNorm2d(narrow), nn.ReLU()]
        self.layers = nn.Sequential(*layers, TransposedConv(width, 3, 8, 2), nn.Tanh())

    def forward(self, latents: Tensor) -> Tensor:
        return self.layers(self.project(latents)[..., None, None])


class CriticHeads(NamedTuple):
    source: Tensor
    class_logits: Tensor
    codes: Tensor


class WacGANCritic(nn.Module):
    """Pairs of 3×3 convolutions, one strided and one unpadded, under three linear heads.

    Args:
        classes, codes: The sizes of the class head and of the info head.
        size: The images' side.
        width: The first layer's channels. Each later layer doubles them.
        dropout: The share of units dropped after each layer.
    """

    def __init__(
        self, classes: int, codes: int, size: int = 128, width: int = 16, dropout: float = 0.5
    ) -> None:
        super().__init__()
        check_choice("data.size", size, SIZES)
        check_range("model.discriminator.dropout", dropout, 0, 0.99)
        self.split = [1, classes, codes]
        layers: list[nn.Module] = []
        channels = 3
        for depth in range(4 if size < 64 else 6):
            stride, padding = (2, 1) if depth % 2 == 0 else (1, 0)
            layers += [
                nn.Conv2d(channels, width * 2**depth, 3, stride, padding),
                LeakyDropout(0.2, dropout),
            ]
            channels, size = width * 2**depth, (size + 2 * padding - 3) // stride + 1
        self.layers = nn.Sequential(*layers)
        self.heads = nn.Linear(channels * size**2, sum(self.split))

    def forward(self, images: Tensor) -> CriticHeads:
        features = self.layers(images).permute(0, 2, 3, 1).flatten(1)  # free with channels last
        source, class_logits, codes = torch.split(self.heads(features).float(), self.split, dim=1)
        return CriticHeads(source[:, 0], class_logits, codes)

    def slope(self, images: Tensor) -> Tensor:
        """The gradient of `source` at each image, with the chain rule written out.

        The critic is piecewise linear, so this is exact, and an ordinary function of the weights.
        Autograd's double backward cannot be compiled, and has slow kernels for convolutions.
        """
        layers: list[Any] = list(self.layers)
        x, passed = images, []
        for convolution, activation in zip(layers[::2], layers[1::2], strict=True):
            side, x = x.shape[-1], convolution(x).detach()
            factor = activation.factor(x)
            passed.append((convolution, factor, side))
            x = x * factor
        slope = self.heads.weight[0].view(1, *x.shape[2:], -1).permute(0, 3, 1, 2).to(x.dtype)
        for layer, factor, side in reversed(passed):
            unreached = (side + 2 * layer.padding[0] - 3) % layer.stride[0]
            slope = nn.functional.conv_transpose2d(
                factor * slope, layer.weight, None, layer.stride, layer.padding, unreached
            )
        return slope
