"""Root segmentation: first with the encoder frozen, then with all of the network."""

from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn

from plantsynth.common.errors import UserError, check_count, check_range
from plantsynth.common.progress import say
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL, UNKNOWN
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import find_roots

from .base import Batch, Factory, TrainingModule, built, check_divides, trial_output
from .optimizers import make_optimizer
from .schedules import cosine

FINAL_RATE = 0.01


class UNetSegmenter(SegmenterModel, TrainingModule):
    """A network trained on cross-entropy and Dice, with a cosine schedule.

    Args:
        network: From N×3×H×W images to logits of that size: soil's and root's, or root's alone.
            Or a factory for one. Its `stride`, or else 32, divides H and W.
        optimizer: `adam` or `muon`.
        learning_rate: The first one.
        frozen_share: The share of the epochs in which the network's `encoder` stays as it was.
        frozen_batch_size: The batch size meanwhile.
        dice_weight: Of the Dice loss, beside the cross-entropy.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    def __init__(
        self,
        network: Factory | nn.Module,
        optimizer: str,
        learning_rate: float,
        frozen_share: float,
        frozen_batch_size: int,
        dice_weight: float,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        check_range("model.frozen_share", frozen_share, 0, 1)
        check_count("model.frozen_batch_size", frozen_batch_size)
        self.network, self.optimizer = built(network), optimizer
        self.learning_rate, self.dice_weight = learning_rate, dice_weight
        self.frozen_share, self.frozen_batch_size = frozen_share, frozen_batch_size

    @property
    def images_per_step(self) -> int:
        return max(self.batch_size, self.frozen_batch_size if self.frozen_share else 0)

    @property
    def images_used(self) -> float:
        frozen = self.frozen_share
        return 1 / (frozen / self.frozen_batch_size + (1 - frozen) / self.batch_size)

    @property
    def is_frozen(self) -> bool:
        return self.progress < self.frozen_share * self.images_used / self.frozen_batch_size

    @property
    def phase(self) -> object:
        return self.is_frozen

    @property
    def encoder(self) -> nn.Module:
        return getattr(self.network, "encoder", nn.Identity())

    def check(self, devices: int) -> None:
        super().check(devices)
        if self.frozen_share:
            check_divides("model.frozen_batch_size", self.frozen_batch_size, devices)
        side = self.tile + -self.tile % getattr(self.network, "stride", 32)
        shape = list(trial_output(self.network, side, "model.network").shape[1:])
        if shape not in ([1, side, side], [2, side, side]):
            raise UserError(f"model.network gives logits of shape {shape}, not {[2, side, side]}")

    def forward(self, images: Tensor) -> Tensor:
        """Logits of soil and root, for images of any size."""
        return self.logits(self.network, images)

    def logits(self, network: nn.Module, images: Tensor) -> Tensor:
        """Of the network, or of a copy of it."""
        height, width = images.shape[2:]
        stride = getattr(self.network, "stride", 32)
        lack = (0, -width % stride, 0, -height % stride)
        padded = nn.functional.pad(images, lack, "replicate") if any(lack) else images
        logits = network(padded)[..., :height, :width].float()
        return torch.cat([torch.zeros_like(logits), logits], 1) if logits.shape[1] == 1 else logits

    def on_train_start(self) -> None:
        super().on_train_start()
        self.encoder_frozen = False
        if self.frozen_share and not hasattr(self.network, "encoder"):
            say("model.network has no `encoder` to freeze, so all of it trains from the start")

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        if self.encoder_frozen != self.is_frozen:
            self.encoder_frozen = self.is_frozen
            self.encoder.requires_grad_(not self.encoder_frozen)

    def on_train_end(self) -> None:
        super().on_train_end()
        self.encoder.requires_grad_(True)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        size = self.frozen_batch_size if self.encoder_frozen else self.batch_size
        rows = slice(size // self.trainer.world_size)
        loss, dice = self.loss(self(batch["image"][rows]), batch["labels"][rows])
        self.log_losses(loss=loss, soft_dice=dice)
        return loss

    def loss(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The loss over the known pixels, and its soft Dice score."""
        known = labels != UNKNOWN
        entropy = nn.functional.cross_entropy(
            logits, labels.long(), ignore_index=UNKNOWN, reduction="sum"
        ) / known.sum().clamp(min=1)
        predicted, truth = logits.softmax(1)[:, ROOT] * known, labels == ROOT
        dice = (2 * (predicted * truth).sum() + 1) / (predicted.sum() + truth.sum() + 1)
        return entropy + self.dice_weight * (1 - dice), dice

    def validation_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """Returns the predicted labels of a batch of tiles."""
        logits = self(batch["image"])
        loss, _ = self.loss(logits, batch["labels"])
        self.log("val/loss", loss, batch_size=len(logits), sync_dist=True)
        return (logits[:, ROOT] > logits[:, SOIL]).byte()

    def test_step(self, batch: dict[str, Pixels], batch_idx: int) -> Any:
        """Returns the predicted labels of a whole image, which the DataModule has scaled."""
        return find_roots(self, batch["pixels"], scale=1)

    def root_probability(self, images: Tensor) -> Tensor:
        logits = self(images)
        return (logits[:, 1:] - logits[:, :1]).sigmoid()

    def configure_optimizers(self) -> OptimizerConfig:
        rate, betas = self.learning_rate, (0.9, 0.999)
        return self.scheduled(make_optimizer(self.optimizer, self.parameters(), rate, betas))

    def rate_factor(self, progress: float) -> float:
        return FINAL_RATE + (1 - FINAL_RATE) * cosine(progress)

    def networks(self) -> dict[str, nn.Module]:
        return {"segmenter": self.network}
