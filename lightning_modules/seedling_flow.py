"""Flow matching on plants in a standard pose. Rotation and size are applied afterwards, exactly."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn

from plantsynth.common.errors import UserError, check_count, check_range
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.cutout import FIT_SHARE
from plantsynth.data.poses import measure_pose, plant_pixels, warp
from plantsynth.inference.roles import Control, SeedlingGeneratorModel
from plantsynth.inference.sampling import class_probability
from plantsynth.networks.plant_encoder import PlantEncoder

from .appearance import measure_plants, varied
from .averaging import update_average
from .base import Batch, Factory, TrainingModule
from .flow_sampler import integrate
from .optimizers import make_optimizer

# Dark plants on black span little of −1 to 1; this brings them near zero mean and the noise's size.
OFFSET, GAIN = 0.8, 2.0
GUIDED_UNTIL = 0.6  # by then the species is settled, and guidance would only cost time
WARM_UP = 0.02


class SeedlingFlow(SeedlingGeneratorModel, TrainingModule):
    """A network that predicts the clean plant from a noisy one, and a small classifier.

    Args:
        generator: A factory, given `classes`, `size` and `appearance`.
        encoder: A factory for a `PlantEncoder`, given `size`. Only training uses it.
        appearance: How many components of its features the generator is told; 0 for none.
        remembered: For how many plants of each class the size and appearance are kept. A sample
            starts from those of one of them.
        classifier: A factory, given `classes`. Its network gives a sample's confidence.
        optimizer: `adam` or `muon`.
        learning_rate: The highest one.
        class_dropout: The share of images that train without their class, for guidance.
        time_mean: The mean of the logit of t. Below zero it favours the noisy end.
        guidance: The classifier-free guidance of sampling; 1 is none.
        sample_steps: How many steps sampling takes.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    controls = (Control("rotation", 0, 180), Control("size", 0.2, 1))
    unstored = ("encoder",)
    # Of the remembered plants, by class.
    seen_sizes: Tensor
    seen_appearances: Tensor
    seen_counts: Tensor
    appearances: Tensor  # of the training plants, by a batch's `index`

    def __init__(
        self,
        generator: Factory,
        encoder: Callable[..., PlantEncoder] | None,
        appearance: int,
        remembered: int,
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
        check_count("model.appearance", appearance, 0)
        check_count("model.remembered", remembered)
        if appearance and not encoder:
            raise UserError("model.appearance needs model.encoder; or set model.appearance=0")
        classes = len(self.classes)
        self.make_encoder, self.appearance = encoder if appearance else None, appearance
        self.network = generator(classes=classes, size=self.size, appearance=appearance)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.classifier = classifier(classes=classes)
        self.register_buffer("seen_sizes", torch.full((classes, remembered), FIT_SHARE))
        self.register_buffer(
            "seen_appearances", torch.zeros(classes, remembered, appearance), appearance > 0
        )
        self.register_buffer("appearances", torch.empty(0), persistent=False)
        self.register_buffer("seen_counts", torch.zeros(classes, dtype=torch.long))
        self.learning_rate, self.class_dropout = learning_rate, class_dropout
        self.time_mean = time_mean
        self.guidance, self.sample_steps, self.optimizer = guidance, sample_steps, optimizer

    def on_fit_start(self) -> None:
        if self.trainer.ckpt_path and len(self.appearances):
            return  # described again on other hardware, the components could change their signs
        plants = self.trainer.datamodule.train  # type: ignore[attr-defined]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # an untrained encoder is the same on every rank
            encoder = (
                self.make_encoder(size=self.size).to(self.device) if self.make_encoder else None
            )
        sizes, appearances = measure_plants(plants, encoder, self.appearance)
        self.appearances = self.appearances.new_zeros(len(plants.pixels), self.appearance)
        self.appearances[plants.chosen] = appearances.to(self.device)
        order = numpy_rng("remembered").permutation(len(plants))
        for label, slots in enumerate(self.seen_sizes):
            kept = order[plants.labels[order] == label][: len(slots)]
            self.seen_counts[label] = len(kept)
            self.seen_sizes[label, : len(kept)] = sizes[kept]
            self.seen_appearances[label, : len(kept)] = appearances[kept]

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        images, labels = batch["image"], batch["label"]
        count, device = len(labels), self.device
        pose = measure_pose(images)
        half_turns, mirrored = torch.randint(2, (2, count), device=device)
        angles, zooms = math.pi * half_turns - pose.angle, FIT_SHARE / pose.size
        clean = GAIN * (OFFSET + warp(images, angles, zooms, self.size, mirrored=mirrored))
        appearances = varied(self.appearances[batch["index"]])

        # x_t = t·x + (1 − t)·ε. The network predicts x, and the loss is on the velocity.
        times = (self.time_mean + torch.randn(count, device=device)).sigmoid()
        noise = torch.randn(count, self.size, self.size, 3, device=device).permute(0, 3, 1, 2)
        noisy = noise.lerp_(clean, times.view(-1, 1, 1, 1))
        dropped = torch.rand(count, device=device) < self.class_dropout
        conditions = labels.masked_fill(dropped, len(self.classes))
        turns = 2 * math.pi * torch.rand(count, device=device)
        turned = warp(images, turns, size=self.size, mirrored=mirrored)

        predicted = self.network(noisy, times, pose.size, conditions, appearances)
        errors = (predicted.float() - clean).square()
        flow = (errors.mean((1, 2, 3)) / (1 - times).clamp(min=0.1).square()).mean()
        classes = nn.functional.cross_entropy(self.classifier(turned), labels)
        self.log_losses(loss=flow, classifier=classes)
        return flow + classes

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        update_average(self.average, self.network, self.steps_done)

    def draw_latents(self, labels: Tensor, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        """A row of noise holds the starting image, and then the appearance."""
        start = torch.randn(len(labels), 3 * self.size**2, generator=noise)
        turn, pick = torch.rand(2, len(labels), generator=noise)
        slots = (pick * self.seen_counts.cpu()[labels].clamp(1, self.seen_sizes.shape[1])).long()
        appearances = varied(self.seen_appearances.cpu()[labels, slots], noise)
        controls = torch.stack([180 * turn, self.seen_sizes.cpu()[labels, slots]], dim=1)
        return torch.cat([start, appearances], dim=1), controls

    def decode(self, labels: Tensor, noise: Tensor, controls: Tensor) -> Tensor:
        rotations, sizes = controls.T
        start, appearances = noise.tensor_split([3 * self.size**2], dim=1)
        slots = torch.arange(self.seen_sizes.shape[1], device=self.device)
        seen = self.seen_sizes[slots < self.seen_counts[:, None].clamp(min=1)]
        predict = partial(self._predict, sizes.clamp(seen.min(), seen.max()), labels, appearances)
        clean = integrate(predict, start.view(-1, 3, self.size, self.size), self.sample_steps)
        plants = (clean / GAIN - OFFSET).clamp(-1, 1)
        plants = plants.masked_fill(~plant_pixels(plants)[:, None], -1)  # no haze around them
        # From the pose that it came out in, which makes the controls exact.
        pose = measure_pose(plants)
        return warp(plants, rotations.deg2rad() - pose.angle, sizes / pose.size, mode="bicubic")

    def _predict(
        self, sizes: Tensor, labels: Tensor, appearances: Tensor, x: Tensor, time: float
    ) -> Tensor:
        times = torch.full_like(sizes, time)
        of_class = self.average(x, times, sizes, labels, appearances).float()
        if self.guidance == 1 or time > GUIDED_UNTIL:
            return of_class
        any_class = torch.full_like(labels, len(self.classes))
        of_any = self.average(x, times, sizes, any_class, appearances).float()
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

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if "optimizer_states" in checkpoint:  # not when only the weights are saved
            checkpoint["appearances"] = self.appearances

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.appearances = checkpoint.get("appearances", self.appearances).to(self.device).clone()
