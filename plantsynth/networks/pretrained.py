"""timm's networks, taking images from −1 to 1 like every other network here."""

import logging
from typing import Any

import timm
import torch
from torch import Tensor, nn

from plantsynth.common.errors import UserError

logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


class Backbone(nn.Module):
    """A timm model behind its own input normalisation."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, pretrained: bool, **options: Any) -> None:
        super().__init__()
        # timm also takes hub addresses and folders, which a checkpoint must not be able to name.
        if ":" in name or not timm.is_model(name):
            raise UserError(f"timm has no model called {name}; try resnet18.a1_in1k")
        try:
            self.model = timm.create_model(name, pretrained=pretrained, **options)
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
        return self.model(((images + 1) / 2 - self.mean) / self.std)
