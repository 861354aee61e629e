"""Flow matching on plants in a standard pose. Rotation and size are applied afterwards, exactly."""

import copy
import math
from functools import partial
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn

from plantsynth.common.errors import check_count, check_range
from plantsynth.data.cutout import FIT_SHARE
from plantsynth.data.poses import measure_pose, plant_pixels, warp
from plantsynth.inference.roles import Control, SeedlingGeneratorModel
from plantsynth.inference.sampling import class_probability

from .averaging import update_average
from .base import Batch, Factory, TrainingModule
from .flow_sampler import integrate
from .optimizers import make_optimizer

# Dark plants on black span little of −1 to 1; this brings them near zero mean and the noise's size.
OFFSET, GAIN = 0.8, 2.0
GUIDED_UNTIL = 0.6  # by then the species is settled, and guidance would only cost time
SIZES_KEPT = 128
WARM_UP = 0.02


class SeedlingFlow(SeedlingGeneratorModel, TrainingModule):
    """A network that predicts the clean plant from a noisy one, and a small classifier.

    Args:
        generator: a factory, given `classes` and `size`.
        classifier: a factory, given `classes`. Its network gives a sample's confidence.
        optimizer: `adam` or `muon`.
        learning_rate: the highest one.
        class_dropout: the share of images that train without their class, for guidance.
        time_mean: the mean of the logit of t. Below zero it favours the noisy end.
        guidance: the classifier-free guidance of sampling; 1 is none.
        sample_steps: how many steps sampling takes.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    controls = (Control("rotation", 0, 180), Control("size", 0.2, 1))
    seen_sizes: Tensor  # the latest of each class, to draw from
    seen_counts: Tensor

    def __init__(
        self,
        generator: Factory,
        classifier: Factory,
        optimizer: str,
        learning_rate: float,
        class_dropout: float,
        time_mean: float,
        guidance: float,
        sample_steps: int,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        check_range("guidance", guidance, 0, 20)
        check_count("model.sample_steps", sample_steps)
        classes = len(self.classes)
        self.network = generator(classes=classes, size=self.size)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.classifier = classifier(classes=classes)
        self.register_buffer("seen_sizes", torch.full((classes, SIZES_KEPT), FIT_SHARE))
        self.register_buffer("seen_counts", torch.zeros(classes, dtype=torch.long))
        self.learning_rate, self.class_dropout = learning_rate, class_dropout
        self.time_mean = time_mean
        self.guidance, self.sample_steps, self.optimizer = guidance, sample_steps, optimizer

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        images, labels = batch["image"], batch["label"]
        count, device = len(labels), self.device
        pose = measure_pose(images)
        half_turns, mirrored = torch.randint(2, (2, count), device=device)
        angles, zooms = math.pi * half_turns - pose.angle, FIT_SHARE / pose.size
        clean = GAIN * (OFFSET + warp(images, angles, zooms, self.size, mirrored=mirrored))
        self._remember(pose.size, labels)

        # x_t = t·x + (1 − t)·ε. The network predicts x, and the loss is on the velocity.
        times = (self.time_mean + torch.randn(count, device=device)).sigmoid()
        noise = torch.randn(count, self.size, self.size, 3, device=device).permute(0, 3, 1, 2)
        noisy = noise.lerp_(clean, times.view(-1, 1, 1, 1))
        dropped = torch.rand(count, device=device) < self.class_dropout
        conditions = labels.masked_fill(dropped, len(self.classes))
        turned = warp(
            images,
            2 * math.pi * torch.rand(count, device=device),
            size=self.size,
            mirrored=mirrored,
        )

        errors = (self.network(noisy, times, pose.size, conditions).float() - clean).square()
        flow = (errors.mean((1, 2, 3)) / (1 - times).clamp(min=0.1).square()).mean()
        classes = nn.functional.cross_entropy(self.classifier(turned), labels)
        self.log_losses(loss=flow, classifier=classes)
        return flow + classes

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        update_average(self.average, self.network, self.steps_done)

    def _remember(self, sizes: Tensor, labels: Tensor) -> None:
        """One size of each class in the batch."""
        present, first = torch.nn.functional.one_hot(labels, len(self.classes)).max(0)
        slots = (self.seen_counts % SIZES_KEPT)[:, None]
        kept = torch.where(
            present[:, None] > 0, sizes[first, None], self.seen_sizes.gather(1, slots)
        )
        self.seen_sizes.scatter_(1, slots, kept)
        self.seen_counts += present

    def draw_latents(self, labels: Tensor, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        start = torch.randn(len(labels), 3, self.size, self.size, generator=noise)
        turn, pick = torch.rand(2, len(labels), generator=noise)
        slots = (pick * self.seen_counts.cpu()[labels].clamp(1, SIZES_KEPT)).long()
        return start, torch.stack([180 * turn, self.seen_sizes.cpu()[labels, slots]], dim=1)

    def decode(self, labels: Tensor, noise: Tensor, controls: Tensor) -> Tensor:
        rotations, sizes = controls.T
        known = torch.arange(SIZES_KEPT, device=self.device) < self.seen_counts[:, None].clamp(
            min=1
        )
        familiar = sizes.clamp(self.seen_sizes[known].min(), self.seen_sizes[known].max())
        predict = partial(self._predict, familiar, labels)
        plants = (integrate(predict, noise, self.sample_steps) / GAIN - OFFSET).clamp(-1, 1)
        plants = plants.masked_fill(~plant_pixels(plants)[:, None], -1)  # no haze around them
        # From the pose that it came out in, which makes the controls exact.
        pose = measure_pose(plants)
        return warp(plants, rotations.deg2rad() - pose.angle, sizes / pose.size, mode="bicubic")

    def _predict(self, sizes: Tensor, labels: Tensor, x: Tensor, time: float) -> Tensor:
        times = torch.full_like(sizes, time)
        of_class = self.average(x, times, sizes, labels).float()
        if self.guidance == 1 or time > GUIDED_UNTIL:
            return of_class
        of_any = self.average(x, times, sizes, torch.full_like(labels, len(self.classes))).float()
        return of_any.lerp(of_class, self.guidance)

    def confidence(self, images: Tensor, labels: Tensor) -> Tensor:
        return class_probability(self.classifier(images), labels)

    def configure_optimizers(self) -> OptimizerConfig:
        rate, betas = self.learning_rate, (0.9, 0.99)
        return self.scheduled(make_optimizer(self.optimizer, self.parameters(), rate, betas))

    def rate_factor(self, progress: float) -> float:
        return min(0.05 + progress / WARM_UP, 1, 0.02 + 1.5 * (1 - progress))

    def networks(self) -> dict[str, nn.Module]:
        return {"generator": self.network, "classifier": self.classifier}
