"""The frozen network whose features FID, KID and the diversity scores compare."""

from functools import cache

import torch
from torch import Tensor, nn

from plantsynth.common.errors import UserError
from plantsynth.data.tensors import to_bytes
from plantsynth.networks.pretrained import Backbone

STANDARD = "fid_inception"
RANDOM = "random"


class Extractor(nn.Module):
    """Features of images, in one row for each.

    Args:
        name: `fid_inception`, a timm model, or `random`, which downloads nothing.
        size: The side in pixels that images are resized to. `fid_inception` always takes 299.
    """

    def __init__(self, name: str, size: int) -> None:
        super().__init__()
        self.name, self.size = name, size
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            if name == STANDARD:
                self.network = _standard_inception()
            elif name == RANDOM:
                self.network = _random_network()
            else:
                self.network = Backbone(name, pretrained=True, size=size, num_classes=0)
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> Tensor:
        if self.name == STANDARD:  # takes bytes, and resizes them as the reference code does
            return self.network(to_bytes(images).permute(0, 3, 1, 2).contiguous()).float()
        resized = nn.functional.interpolate(images, self.size, mode="bilinear", antialias=True)
        return self.network(resized.contiguous(memory_format=torch.channels_last)).float()

    def __str__(self) -> str:
        return self.name if self.name == STANDARD else f"{self.name} at {self.size} px"


@cache
def shared_extractor(name: str, size: int) -> Extractor:
    return Extractor(name, size)


def _standard_inception() -> nn.Module:
    from torchmetrics.image.fid import NoTrainInceptionV3

    try:
        return NoTrainInceptionV3("inception-v3-compat", ["2048"], antialias=False)
    except OSError as error:
        raise UserError(
            f"could not download the standard FID weights ({error}); "
            "extractor.name=inception_v3.tv_in1k takes timm's instead"
        ) from error


def _random_network() -> nn.Module:
    layers: list[nn.Module] = []
    for narrow, wide in ((3, 16), (16, 32), (32, 64)):
        convolution = nn.Conv2d(narrow, wide, 3, 2)
        nn.init.kaiming_normal_(convolution.weight)
        layers += [convolution, nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
