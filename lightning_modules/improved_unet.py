"""Root segmentation: first with the encoder frozen, then with all of the network."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from plantsynth.common.errors import check_count, check_range
from plantsynth.data.masks import ROOT, UNKNOWN
from plantsynth.inference.roles import SegmenterModel
from plantsynth.training.module import Batch, Factory, Losses

from .optimizers import make_optimizer

FINAL_RATE = 0.01


class UNetSegmenter(SegmenterModel):
    """`frozen_share` is the share of the epochs in which the encoder stays as it was."""

    def __init__(
        self,
        network: Factory,
        optimizer: str,
        learning_rate: float,
        frozen_share: float,
        frozen_batch_size: int,
        dice_weight: float,
        **data: Any,
    ) -> None:
        super().__init__(**data)
        check_range("model.frozen_share", frozen_share, 0, 1)
        check_count("model.frozen_batch_size", frozen_batch_size)
        self.network, self.optimizer = network(), optimizer
        self.learning_rate, self.dice_weight = learning_rate, dice_weight
        self.frozen_share, self.frozen_batch_size = frozen_share, frozen_batch_size

    @property
    def images_loaded(self) -> int:
        return max(self.batch_size, self.frozen_batch_size if self.frozen_share else 0)

    @property
    def images_used(self) -> float:
        frozen = self.frozen_share
        return 1 / (frozen / self.frozen_batch_size + (1 - frozen) / self.batch_size)

    @property
    def is_frozen(self) -> bool:
        return self.clock.progress < self.frozen_share * self.images_used / self.frozen_batch_size

    def forward(self, images: Tensor, **options: bool) -> Tensor:
        """Logits, for images of any size."""
        height, width = images.shape[2:]
        stride = getattr(self.network, "stride", 32)
        lack = (0, -width % stride, 0, -height % stride)
        padded = nn.functional.pad(images, lack, "replicate") if any(lack) else images
        return self.network(padded, **options)[..., :height, :width].float()

    def training_step(self, batch: Batch, index: int) -> Losses:
        size = self.frozen_batch_size if self.is_frozen else self.batch_size
        images, labels = batch["image"][:size], batch["labels"][:size].long()
        known = labels != UNKNOWN
        with self.updating():
            logits = self(images, frozen_encoder=True) if self.is_frozen else self(images)
            entropy = nn.functional.cross_entropy(
                logits, labels, ignore_index=UNKNOWN, reduction="sum"
            ) / known.sum().clamp(min=1)
            predicted, truth = logits.softmax(1)[:, ROOT] * known, labels == ROOT
            dice = (2 * (predicted * truth).sum() + 1) / (predicted.sum() + truth.sum() + 1)
            loss = entropy + self.dice_weight * (1 - dice)
            self.manual_backward(loss)
        return {"loss": loss.detach(), "soft_dice": dice.detach()}

    def root_probability(self, images: Tensor) -> Tensor:
        logits = self(images)
        return (logits[:, 1:] - logits[:, :1]).sigmoid()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return make_optimizer(self.optimizer, self.parameters(), self.learning_rate, (0.9, 0.999))

    def rate_factor(self, progress: float) -> float:
        return FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * progress)) / 2

    def networks(self) -> dict[str, nn.Module]:
        return {"segmenter": self.network}
