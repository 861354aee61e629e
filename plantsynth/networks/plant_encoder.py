"""A frozen backbone that describes the plant in a photo, and not the ground around it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from plantsynth.common.errors import UserError
from plantsynth.networks.pretrained import Backbone


class PlantEncoder(Backbone):
    """For each of some layers, the mean and the spread of the plant's patch features.

    Args:
        name: A timm model that gives its intermediate maps, such as a ViT or a ResNet.
        pretrained: Whether to load its published weights.
        size: The side of the images that it will get.
        layers: The blocks or stages to read, counted from the end if negative.
    """

    def __init__(self, name: str, pretrained: bool, size: int, layers: Sequence[int]) -> None:
        super().__init__(name, pretrained, size, num_classes=0)
        if not hasattr(self.model, "forward_intermediates"):
            raise UserError(f"timm's {name} does not give its layers; try a ViT or a ResNet")
        stages = self.model.feature_info
        if not layers or not all(-len(stages) <= layer < len(stages) for layer in layers):
            raise UserError(f"model.encoder.layers must list some of {name}'s {len(stages)} layers")
        self.layers = sorted({layer % len(stages) for layer in layers})
        channels = [stages[layer]["num_chs"] for layer in self.layers]
        self.features = 2 * sum(channels)  # the length of a photo's row
        self.requires_grad_(False)

    def forward(self, images: Tensor, masks: Tensor) -> Tensor:  # type: ignore[override]
        """`masks` is N×1×H×W, and 1 on the plant. Where it is empty, all of the photo counts."""
        if self.side and images.shape[-1] != self.side:
            images = nn.functional.interpolate(images, self.side, mode="bilinear", antialias=True)
        maps = self.model.forward_intermediates(
            ((images + 1) / 2 - self.mean) / self.std,
            indices=self.layers,
            stop_early=True,
            intermediates_only=True,
        )
        with torch.autocast(images.device.type, enabled=False):
            return torch.cat([_pooled(each.float(), masks) for each in maps], 1)


def _pooled(features: Tensor, masks: Tensor) -> Tensor:
    _, channels, height, width = features.shape
    patches = nn.functional.layer_norm(features.flatten(2).mT, [channels])
    weights = nn.functional.adaptive_avg_pool2d(masks, (height, width)).flatten(2) + 1e-4
    weights = weights / weights.sum(2, keepdim=True)
    mean = weights @ patches
    return torch.cat([mean, (weights @ (patches - mean) ** 2).sqrt()], 2)[:, 0]
