"""A GAN from each mask to its own root. Colour is an input, so samples vary as the roots do."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, l1_loss, max_pool2d

from plantsynth.common.randomness import derive_seed
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.stitching import Corners

from .adversarial import CRITIC, GENERATOR, AdversarialModule
from .averaging import update_average
from .base import Batch, Factory
from .optimizers import make_optimizer
from .schedules import constant_then_linear

PALETTE_SIZE = 1024
CONTRAST = 4.0  # brings a root's faint texture up to the size that the critic's weights expect
FAR = 2**16


class RootPaired(RootGeneratorModel, AdversarialModule):
    """A generator conditioned on the mask and the root's mean colour, and a critic of texture.

    Args:
        generator, discriminator: Factories, called with no arguments.
        optimizer: `adam` or `muon`.
        learning_rate, betas: Of both optimisers.
        shading_weight: Of the L1 loss on the broad shading, beside the adversarial one.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    palette: Tensor  # the mean colours of the latest real roots
    colours_seen: Tensor

    def __init__(
        self,
        generator: Factory,
        discriminator: Factory,
        optimizer: str,
        learning_rate: float,
        betas: tuple[float, float],
        shading_weight: float,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.generator, self.critic = generator(), discriminator()
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        self.reach = getattr(self.generator, "reach", None)
        self.register_buffer("palette", torch.zeros(PALETTE_SIZE, 3))
        self.register_buffer("colours_seen", torch.zeros((), dtype=torch.long))
        self.optimizer = optimizer
        self.learning_rate, self.betas, self.shading_weight = learning_rate, betas, shading_weight

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        root, mask = batch["root"], batch["mask"]
        is_root = (mask[:, :1] > 0).float()
        colours = (root * is_root).sum((2, 3)) / is_root.sum((2, 3)).clamp(min=1)
        self._remember(colours)
        blocks = max_pool2d(is_root, 8)  # the black background needs no judging

        def texture(image: Tensor) -> Tensor:
            return CONTRAST * (image - colours[..., None, None]) * is_root

        def least_squares(scores: Tensor, target: float) -> Tensor:
            return ((scores - target).square() * blocks).sum() / blocks.sum().clamp(min=1)

        with self.updating(GENERATOR):
            corners = torch.randint(FAR, (len(mask), 2), device=self.device)
            real, fake = texture(root), texture(self.generator(mask, colours, corners))
            adversarial = least_squares(self.critic(fake), 1)
            # Only the broad shading can be told from the mask; the grain is left to the critic.
            shading = l1_loss(avg_pool2d(fake, 16), avg_pool2d(real, 16))
            loss = adversarial + self.shading_weight * shading
            self.manual_backward(loss)

        with self.updating(CRITIC):
            real_scores, fake_scores = self.critic(torch.cat([real, fake.detach()])).chunk(2)
            critic = (least_squares(real_scores, 1) + least_squares(fake_scores, 0)) / 2
            self.manual_backward(critic)

        update_average(self.average, self.generator, self.steps_done)
        return self.end_step(loss, shading=shading, critic=critic)

    def _remember(self, colours: Tensor) -> None:
        slots = self.colours_seen + torch.arange(len(colours), device=self.device)
        self.palette[slots % PALETTE_SIZE] = colours
        self.colours_seen += len(colours)

    def paint(self, masks: Tensor, seeds: Sequence[int], corners: Corners) -> Tensor:
        parts = [[derive_seed(part, seed) % FAR for part in ("colour", "y", "x")] for seed in seeds]
        draws = torch.tensor(parts, device=self.device)
        colours = self.palette[draws[:, 0] % self.colours_seen.clamp(1, PALETTE_SIZE)]
        places = draws[:, 1:] + torch.tensor(corners, device=self.device)
        return self.average(masks, colours, places).clamp(-1, 1)

    def configure_optimizers(self) -> list[OptimizerConfig]:
        sides = self.generator.parameters(), self.critic.parameters()
        settings = self.learning_rate, self.betas
        return [self.scheduled(make_optimizer(self.optimizer, each, *settings)) for each in sides]

    def rate_factor(self, progress: float) -> float:
        return constant_then_linear(progress)

    def networks(self) -> dict[str, nn.Module]:
        return {"generator": self.generator, "discriminator": self.critic}
