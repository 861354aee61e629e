"""A classifier cheap enough to train beside a generator, as that generator's own confidence."""

from itertools import pairwise

from torch import nn


class SmallClassifier(nn.Sequential):
    """Four strided convolutions and a linear head.

    Args:
        classes: How many logits it gives.
        width: The first layer's channels.
    """

    def __init__(self, classes: int, width: int) -> None:
        layers: list[nn.Module] = []
        widths = (3, width, 2 * width, 3 * width, 4 * width)
        for narrow, wide in pairwise(widths):
            layers += [
                nn.Conv2d(narrow, wide, 3, 2, 1, bias=False),
                nn.BatchNorm2d(wide),
                nn.ReLU(),
            ]
        pooled = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        super().__init__(*layers, *pooled, nn.Linear(widths[-1], classes))
