"""The species classifier that judges a generator's samples."""

from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from plantsynth.common.errors import UserError
from plantsynth.common.hardware import inference
from plantsynth.inference.roles import ClassifierModel

from .base import Batch, Factory, TrainingModule, built, trial_output
from .schedules import cosine

WARM_UP = 0.05


class Judge(ClassifierModel, TrainingModule):
    """A network fine-tuned with AdamW and a cosine schedule.

    Args:
        network: From N×3×size×size images to N×classes logits; or a factory for one, which is
            given `num_classes`.
        learning_rate, weight_decay: Of AdamW.
        label_smoothing: Of the cross-entropy.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    def __init__(
        self,
        network: Factory | nn.Module,
        learning_rate: float,
        weight_decay: float,
        label_smoothing: float,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.network = built(network, num_classes=len(self.classes))
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.label_smoothing = label_smoothing

    def check(self, devices: int) -> None:
        super().check(devices)
        shape = trial_output(self.network, self.size, "model.network").shape[1:]
        if shape != (len(self.classes),):
            raise UserError(f"model.network gives {list(shape)} logits, not {len(self.classes)}")
        has_batch_norm = any(isinstance(each, nn.BatchNorm2d) for each in self.network.modules())
        if has_batch_norm and self.batch_size == devices:
            raise UserError(f"batch norm needs two images a device: model.batch_size={2 * devices}")

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        logits, labels = self.classify(batch["image"]), batch["label"]
        loss = cross_entropy(logits, labels, label_smoothing=self.label_smoothing)
        self.log_losses(loss=loss, accuracy=(logits.argmax(1) == labels).float().mean())
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """Returns the logits."""
        logits = self.classify(batch["image"])
        loss = cross_entropy(logits, batch["label"])
        self.log("val/loss", loss, batch_size=len(logits), sync_dist=True)
        return logits

    def test_step(self, batch: Batch, batch_idx: int) -> Tensor:
        with inference(self.device):
            return self.classify(batch["image"])

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(images)

    def classify(self, images: Tensor) -> Tensor:
        if images.shape[-1] != self.size:
            images = nn.functional.interpolate(images, self.size, mode="bilinear", antialias=True)
        return self.network(images.contiguous(memory_format=torch.channels_last)).float()

    def configure_optimizers(self) -> OptimizerConfig:
        optimizer = torch.optim.AdamW(
            self.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        return self.scheduled(optimizer)

    def rate_factor(self, progress: float) -> float:
        return min(0.1 + progress / WARM_UP, cosine(progress))

    def networks(self) -> dict[str, nn.Module]:
        return {"judge": self.network}
