"""CycleGAN between masks and roots on black."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from plantsynth.common.errors import UserError
from plantsynth.common.randomness import torch_rng
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.stitching import Corners

from .adversarial import CRITIC, GENERATOR, AdversarialModule, least_squares
from .base import Batch, Factory
from .image_pool import ImagePool
from .optimizers import make_optimizer
from .schedules import constant_then_linear


class CycleGAN(RootGeneratorModel, AdversarialModule):
    """Two generators that undo each other, and a critic for each domain.

    Args:
        generator, discriminator: Factories, each called twice with no arguments.
        optimizer: `adam` or `muon`.
        learning_rate, betas: Of both optimisers.
        cycle_weight, identity_weight: Of the two L1 losses, beside the adversarial one.
        pool_size: How many past fakes each critic is also shown.
        mask_noise: The strength of grain inside the mask, which a small generator can shape.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    training_only = ("to_mask", "mask_critic")

    def __init__(
        self,
        generator: Factory,
        discriminator: Factory,
        optimizer: str,
        learning_rate: float,
        betas: tuple[float, float],
        cycle_weight: float,
        identity_weight: float,
        pool_size: int,
        mask_noise: float,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.to_root, self.to_mask = generator(), generator()
        self.root_critic, self.mask_critic = discriminator(), discriminator()
        self.past_roots, self.past_masks = ImagePool(pool_size), ImagePool(pool_size)
        self.optimizer = optimizer
        self.learning_rate, self.betas = learning_rate, betas
        self.cycle_weight, self.identity_weight = cycle_weight, identity_weight
        self.mask_noise = mask_noise

        stride = getattr(self.to_root, "stride", 1)
        smallest = max(32, getattr(self.to_root, "smallest_input", 0))
        if self.tile % stride or self.tile < smallest:
            raise UserError(
                f"data.tile={self.tile} must be a multiple of {stride}, "
                f"and {smallest} or more, for this generator"
            )

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        root, mask = batch["root"], batch["other_mask"]

        with self.updating(GENERATOR):
            # Six translations in three passes, since each pass has to read all the weights.
            grainy = self._grainy(mask)
            fake_root, same_root = self.to_root(torch.cat([grainy, root])).chunk(2)
            masks = self.to_mask(torch.cat([root, mask, fake_root]))
            fake_mask, same_mask, mask_again = masks.chunk(3)
            adversarial = least_squares(self.root_critic(fake_root), 1)
            adversarial += least_squares(self.mask_critic(fake_mask), 1)
            cycle = l1_loss(mask_again, mask) + l1_loss(self.to_root(fake_mask), root)
            identity = l1_loss(same_root, root) + l1_loss(same_mask, mask)
            loss = adversarial + self.cycle_weight * cycle + self.identity_weight * identity
            self.manual_backward(loss)

        with self.updating(CRITIC):
            critic = _critic_loss(self.root_critic, root, self.past_roots.swap(fake_root))
            critic += _critic_loss(self.mask_critic, mask, self.past_masks.swap(fake_mask))
            self.manual_backward(critic)

        return self.end_step(
            loss, adversarial=adversarial, cycle=cycle, identity=identity, critic=critic
        )

    def paint(self, masks: Tensor, seeds: Sequence[int], corners: Corners) -> Tensor:
        keys = zip(seeds, corners, strict=True)
        return self.to_root(self._grainy(masks, [torch_rng("grain", *key) for key in keys]))

    def _grainy(self, masks: Tensor, sources: Sequence[torch.Generator] = ()) -> Tensor:
        """A plain white mask gives a small generator nothing to make texture from."""
        if not self.mask_noise:
            return masks
        shape = 2, *masks.shape[2:]
        if sources:  # one for each mask, on the CPU, so that every device paints the same
            noise = torch.stack([torch.randn(shape, generator=each) for each in sources])
        else:
            noise = torch.randn(len(masks), *shape, device=masks.device)
        fine, coarse = noise.to(masks.device).chunk(2, dim=1)
        grain = (fine + 3 * nn.functional.avg_pool2d(coarse, 3, 1, 1)) / 2**0.5
        return masks + self.mask_noise * grain * (masks > 0)

    def configure_optimizers(self) -> list[OptimizerConfig]:
        pairs = (self.to_root, self.to_mask), (self.root_critic, self.mask_critic)
        sides = [chain(one.parameters(), other.parameters()) for one, other in pairs]
        settings = self.learning_rate, self.betas
        return [self.scheduled(make_optimizer(self.optimizer, each, *settings)) for each in sides]

    def rate_factor(self, progress: float) -> float:
        return constant_then_linear(progress)

    def networks(self) -> dict[str, nn.Module]:
        return {"generator": self.to_root, "discriminator": self.root_critic}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if "optimizer_states" in checkpoint:  # not when only the weights are saved
            checkpoint["pools"] = [self.past_roots.images(), self.past_masks.images()]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.past_roots, self.past_masks = (
            ImagePool(self.past_roots.size, [image.clone() for image in pool])
            for pool in checkpoint.get("pools", ([], []))
        )


def _critic_loss(critic: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    real_scores, fake_scores = critic(torch.cat([real, fake])).chunk(2)
    return (least_squares(real_scores, 1) + least_squares(fake_scores, 0)) / 2
