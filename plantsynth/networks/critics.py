"""The discriminators of the root generators."""

from itertools import pairwise

from torch import Tensor, nn

from plantsynth.networks.layers import InstanceNorm, init_normal


class PatchCritic(nn.Module):
    """The 70×70 PatchGAN, with one score an image: the mean of its patches' scores.

    Args:
        width: The first layer's channels.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
        widths = [width, 2 * width, 4 * width, 8 * width]
        for (narrow, wide), stride in zip(pairwise(widths), (2, 2, 1), strict=True):
            layers += [
                nn.Conv2d(narrow, wide, 4, stride, 1),
                InstanceNorm(),
                nn.LeakyReLU(0.2),
            ]
        self.layers = nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 4, 1, 1))
        init_normal(self)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).mean((1, 2, 3))


class TextureCritic(nn.Module):
    """A score for every 8×8 block. It has no normalisation, which would hide errors of contrast.

    Args:
        width: The first layer's channels.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for narrow, wide in ((3, width), (width, 2 * width), (2 * width, 4 * width)):
            convolution = nn.Conv2d(narrow, wide, 4, 2, 1)
            nn.init.kaiming_normal_(convolution.weight, a=0.2)
            layers += [convolution, nn.LeakyReLU(0.2, inplace=True)]
        self.layers = nn.Sequential(*layers, nn.Conv2d(4 * width, 1, 3, padding=1))

    def forward(self, textures: Tensor) -> Tensor:
        return self.layers(textures).float()
