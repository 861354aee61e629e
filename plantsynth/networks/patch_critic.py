"""The 70×70 PatchGAN discriminator."""

from itertools import pairwise

from torch import Tensor, nn

from plantsynth.networks.layers import init_normal, instance_norm


class PatchCritic(nn.Module):
    """One score an image: the mean of its patches' scores."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
        widths = [width, 2 * width, 4 * width, 8 * width]
        for (narrow, wide), stride in zip(pairwise(widths), (2, 2, 1), strict=True):
            layers += [
                nn.Conv2d(narrow, wide, 4, stride, 1),
                instance_norm(wide),
                nn.LeakyReLU(0.2),
            ]
        self.layers = nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 4, 1, 1))
        init_normal(self)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).mean((1, 2, 3))
