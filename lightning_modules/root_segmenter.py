"""Root segmentation from few labels or none: drawn roots first, and then self-training."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from plantsynth.common.errors import check_choice, check_range
from plantsynth.data.masks import UNKNOWN

from .averaging import update_average
from .base import Batch
from .improved_unet import UNetSegmenter
from .pseudo_labels import trusted_labels

WARM_UP, COOL_DOWN = 0.02, 0.5  # shares of the budget, in which the rate rises and falls
TEACHER_MEMORY = 0.04  # the teacher averages about the last this share of the steps so far


class SelfTrainingSegmenter(UNetSegmenter):
    """A segmenter whose own running average, the teacher, labels the unlabelled tiles.

    Args:
        shrink: The network sees images at 1/`shrink` of their size. Training batches arrive so.
        least_length: Of what the teacher may call a root, in those pixels.
        has_pool: Whether the data has unlabelled images.
        self_training: `enabled`, and `start`, the share of the budget after which it begins.
        segmenter: The arguments of `UNetSegmenter`.
    """

    def __init__(
        self,
        shrink: int,
        least_length: int,
        has_pool: bool,
        self_training: dict[str, Any],
        **segmenter: Any,
    ) -> None:
        super().__init__(**segmenter)
        check_choice("model.self_training.enabled", self_training["enabled"], (True, False))
        check_range("model.self_training.start", self_training["start"], 0, 1)
        self.shrink, self.least_length = shrink, least_length
        self.has_teacher = has_pool and self_training["enabled"]
        self.teaching_start = self_training["start"]
        self.teacher = deepcopy(self.network).requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        """Logits of soil and root, at the size of the images."""
        if self.shrink == 1:
            return self.logits(self.network, images)
        small = nn.functional.avg_pool2d(images, self.shrink, ceil_mode=True)
        logits = self.logits(self.network, small)
        logits = nn.functional.interpolate(logits, scale_factor=self.shrink, mode="bilinear")
        return logits[..., : images.shape[2], : images.shape[3]]

    @property
    def is_taught(self) -> bool:
        return self.has_teacher and self.progress >= self.teaching_start

    @property
    def phase(self) -> object:
        return super().phase, self.is_taught

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        labels = batch["labels"]
        if self.has_teacher:
            update_average(self.teacher, self.network, self.steps_done, TEACHER_MEMORY)
        if self.is_taught:
            labels = self.relabelled(batch["plain"], labels, batch["is_open"].bool())
        loss, dice = self.loss(self.logits(self.network, batch["image"]), labels)
        self.log_losses(loss=loss, soft_dice=dice)
        return loss

    @torch.no_grad()
    def relabelled(self, plain: Tensor, labels: Tensor, is_open: Tensor) -> Tensor:
        """The teacher sees each tile without the drawn roots and changes that the network gets."""
        logits = self.logits(self.teacher.eval(), plain)
        probability = (logits[:, 1] - logits[:, 0]).sigmoid()
        trusted = trusted_labels(
            probability, labels.masked_fill(~is_open, UNKNOWN), self.least_length
        )
        return torch.where(is_open, trusted, labels)

    def rate_factor(self, progress: float) -> float:
        return min(0.1 + progress / WARM_UP, 1, (1 - progress) / COOL_DOWN)
