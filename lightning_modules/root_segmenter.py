"""Root segmentation from few labels or none: drawn roots first, and then self-training."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plantsynth.common.errors import check_choice, check_range
from plantsynth.data.masks import ROOT
from plantsynth.synthesis.unlabelled import trusted_labels

from .base import Batch
from .improved_unet import UNetSegmenter

WARM_UP, COOL_DOWN = 0.02, 0.5  # shares of the budget, in which the rate rises and falls
TEACHER_MEMORY = 0.04  # the teacher averages about the last this share of the steps so far


class SelfTrainingSegmenter(UNetSegmenter):
    """A segmenter whose own running average, the teacher, labels the unlabelled tiles.

    Args:
        shrink: the network sees images at 1/`shrink` of their size. Training batches arrive so.
        least_length: of what the teacher may call a root, in those pixels.
        self_training: `enabled`, and `start`, the share of the budget after which it begins.
        segmenter: the arguments of `UNetSegmenter`.
    """

    def __init__(
        self, shrink: int, least_length: int, self_training: dict[str, Any], **segmenter: Any
    ) -> None:
        super().__init__(**segmenter)
        check_choice("model.self_training.enabled", self_training["enabled"], (True, False))
        check_range("model.self_training.start", self_training["start"], 0, 1)
        self.shrink, self.least_length, self.self_training = shrink, least_length, self_training
        self.teacher = deepcopy(self.network).requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        """Logits of soil and root, at the size of the images."""
        if self.shrink == 1:
            return self.logits(self.network, images)
        small = nn.functional.avg_pool2d(images, self.shrink, ceil_mode=True)
        logits = self.logits(self.network, small)
        logits = nn.functional.interpolate(logits, scale_factor=self.shrink, mode="bilinear")
        return logits[..., : images.shape[2], : images.shape[3]]

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        labels = batch["labels"]
        if self.self_training["enabled"]:
            self.update_teacher()
            if self.progress >= self.self_training["start"]:
                labels = self.relabelled(batch["plain"], labels, batch["is_open"].bool())
        loss, dice = self.loss(self.logits(self.network, batch["image"]), labels)
        self.log_losses(loss=loss, soft_dice=dice)
        return loss

    @torch.no_grad()
    def update_teacher(self) -> None:
        """The statistics of batch norm are averaged along with the weights."""
        teacher, network = (
            [each for each in (*net.parameters(), *net.buffers()) if each.is_floating_point()]
            for net in (self.teacher, self.network)
        )
        torch._foreach_lerp_(teacher, network, 1 / (1 + TEACHER_MEMORY * self.global_step))

    @torch.no_grad()
    def relabelled(self, plain: Tensor, labels: Tensor, is_open: Tensor) -> Tensor:
        """The teacher sees each tile without the drawn roots and changes that the network gets."""
        rows = is_open.flatten(1).any(1)
        if not rows.any():
            return labels
        logits = self.logits(self.teacher.eval(), plain[rows])
        probabilities = (logits[:, 1] - logits[:, 0]).sigmoid().cpu().numpy()
        anchors = ((labels == ROOT) & is_open)[rows].cpu().numpy()
        tiles = zip(probabilities, anchors, strict=True)
        trusted = np.stack([trusted_labels(*tile, self.least_length) for tile in tiles])
        taught = labels.clone()
        taught[rows] = labels.new_tensor(trusted)
        return torch.where(is_open, taught, labels)

    def rate_factor(self, progress: float) -> float:
        return min(0.1 + progress / WARM_UP, 1, (1 - progress) / COOL_DOWN)
