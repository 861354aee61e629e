"""A critic of small patches of texture."""

from torch import Tensor, nn


class TextureCritic(nn.Module):
    """A score for every 8×8 block. It has no normalisation, which would hide errors of contrast."""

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
