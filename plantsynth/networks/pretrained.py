"""timm's networks, taking images from −1 to 1 like every other network here."""

import logging
import math
import re
from typing import Any

import timm
import torch
from torch import Tensor, nn

from plantsynth.common.errors import UserError

logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


class Backbone(nn.Module):
    """A timm model behind its own input normalisation.

    Args:
        name: The model's name in timm.
        pretrained: Whether to start from its published weights.
        size: The side of the images that it will get. A model that takes one size only, such as
            a ViT, is built for the next whole number of patches, and images are resized to that.
        options: Further arguments of `timm.create_model`.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, pretrained: bool, size: int | None = None, **options: Any):
        super().__init__()
        # timm also takes hub addresses and folders, which a checkpoint must not be able to name.
        if ":" in name or not timm.is_model(name):
            raise UserError(f"timm has no model called {name}; try resnet18.a1_in1k")
        try:
            self.side = _fixed_side(name, size)
            if self.side and options.get("features_only"):
                raise UserError(f"{name} takes one size only, so it cannot be a U-Net's encoder")
            sized = {"img_size": self.side} if self.side else {}
            self.model = timm.create_model(name, pretrained=pretrained, **sized, **options)
        except (OSError, RuntimeError) as error:
            reason = str(error).splitlines()[0].split(". ")[0]
            raise UserError(
                f"could not load {name} ({reason}); connect to huggingface.co once, "
                "or name a timm model whose weights you have"
            ) from error
        for statistic in ("mean", "std"):
            values = torch.tensor(self.model.pretrained_cfg[statistic])
            self.register_buffer(statistic, values.view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> Any:
        if self.side and images.shape[-1] != self.side:
            images = nn.functional.interpolate(images, self.side, mode="bilinear", antialias=True)
        return self.model(((images + 1) / 2 - self.mean) / self.std)


def _fixed_side(name: str, size: int | None) -> int | None:
    """The side to build the model for, or None if it takes images of any size."""
    published = timm.models.get_pretrained_cfg(name)
    if published is None or not published.fixed_input_size:
        return None
    patch = re.search(r"patch(\d\d)", name)  # a hierarchy of smaller patches shrinks by 32
    multiple = int(patch[1]) if patch else 32
    return multiple * math.ceil((size or published.input_size[-1]) / multiple)
