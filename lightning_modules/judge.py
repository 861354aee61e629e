"""The species classifier that judges a generator's samples."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from plantsynth.inference.roles import ClassifierModel
from plantsynth.training.module import Batch, Factory, Losses

WARM_UP = 0.05


class Judge(ClassifierModel):
    def __init__(
        self,
        network: Factory,
        learning_rate: float,
        weight_decay: float,
        label_smoothing: float,
        **data: Any,
    ) -> None:
        super().__init__(**data)
        self.network = network(num_classes=len(self.classes))
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.label_smoothing = label_smoothing

    def training_step(self, batch: Batch, index: int) -> Losses:
        with self.updating():
            logits = self.classify(batch["image"])
            loss = nn.functional.cross_entropy(
                logits, batch["label"], label_smoothing=self.label_smoothing
            )
            self.manual_backward(loss)
        accuracy = (logits.argmax(1) == batch["label"]).float().mean()
        return {"loss": loss.detach(), "accuracy": accuracy}

    def classify(self, images: Tensor) -> Tensor:
        if images.shape[-1] != self.size:
            images = nn.functional.interpolate(images, self.size, mode="bilinear", antialias=True)
        return self.network(images.contiguous(memory_format=torch.channels_last)).float()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )

    def rate_factor(self, progress: float) -> float:
        return min(0.1 + progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)

    def networks(self) -> dict[str, nn.Module]:
        return {"judge": self.network}
