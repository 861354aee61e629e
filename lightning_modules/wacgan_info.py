"""WacGAN-info: a Wasserstein GAN with a class head and an info head. With no codes, WacGAN."""

import copy
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from plantsynth.common.errors import check_choice, check_count
from plantsynth.inference.roles import Control, SeedlingGeneratorModel
from plantsynth.inference.sampling import class_probability
from plantsynth.networks.wacgan import CriticHeads

from .adversarial import CRITIC, GENERATOR, AdversarialModule
from .averaging import update_average
from .base import Batch, Factory
from .optimizers import make_optimizer
from .schedules import constant_then_linear


class WacGANInfo(SeedlingGeneratorModel, AdversarialModule):
    """Several updates of the critic, each on a new batch, and then one of the generator.

    Args:
        generator: A factory, given `inputs` and `size`.
        discriminator: A factory, given `classes`, `codes` and `size`.
        noise_size, info_codes: How many values of each a latent has.
        critic_steps: The critic's updates for each of the generator's.
        learning_rate, critic_learning_rate, betas: Of the two optimisers.
        decay: Lets both rates fall to zero over the second half of training.
        penalty_weight, class_weight, info_weight: λ, w_C and w_I of the paper.
        penalty_norm: `image` or `column`; see `gradient_penalty`.
        fake_class_weight: Of the samples in the critic's class loss, beside the real images.
        optimizer: `adam` or `muon`.
        averaged: Draws samples with a running average of the generator's weights.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    def __init__(
        self,
        generator: Factory,
        discriminator: Factory,
        noise_size: int,
        info_codes: int,
        critic_steps: int,
        learning_rate: float,
        critic_learning_rate: float,
        betas: tuple[float, float],
        decay: bool,
        penalty_weight: float,
        penalty_norm: str,
        class_weight: float,
        info_weight: float,
        fake_class_weight: float,
        optimizer: str = "adam",
        averaged: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        check_count("model.info_codes", info_codes, 0)
        check_count("model.critic_steps", critic_steps)
        check_choice("model.penalty_norm", penalty_norm, ("image", "column"))
        classes = len(self.classes)
        self.generator = generator(inputs=noise_size + info_codes + classes, size=self.size)
        self.average = copy.deepcopy(self.generator).requires_grad_(False) if averaged else None
        self.critic = discriminator(classes=classes, codes=info_codes, size=self.size)
        self.controls = [Control(f"u{number + 1}", -1, 1) for number in range(info_codes)]
        self.noise_size, self.critic_steps = noise_size, critic_steps
        self.rates, self.betas, self.decay = (learning_rate, critic_learning_rate), betas, decay
        self.penalty_weight, self.penalty_norm = penalty_weight, penalty_norm
        self.class_weight, self.info_weight = class_weight, info_weight
        self.fake_class_weight, self.optimizer = fake_class_weight, optimizer

    @property
    def images_per_step(self) -> int:
        return self.batch_size * self.critic_steps

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        real_batches = (batch[name].chunk(self.critic_steps) for name in ("image", "label"))
        for real, real_labels in zip(*real_batches, strict=True):
            with self.updating(CRITIC):
                with torch.no_grad():
                    fake, labels, codes = self._fakes(len(real))
                both = self.critic(torch.cat([real, fake]))
                on_real, on_fake = (
                    CriticHeads(*half) for half in zip(*(h.chunk(2) for h in both), strict=True)
                )
                distance = on_real.source.mean() - on_fake.source.mean()
                penalty = gradient_penalty(self.critic, real, fake, self.penalty_norm)
                real_class = cross_entropy(on_real.class_logits, real_labels)
                fake_class, info = _class_and_info_losses(on_fake, labels, codes)
                # Equations 1 to 3. The penalty is minimised, though Equation 1 has it maximised.
                critic = self.penalty_weight * penalty - distance + self.info_weight * info
                critic += self.class_weight * (real_class + self.fake_class_weight * fake_class)
                self.manual_backward(critic)

        with self.updating(GENERATOR):
            fake, labels, codes = self._fakes(len(real))
            on_fake = self.critic(fake)
            fake_class, info = _class_and_info_losses(on_fake, labels, codes)
            loss = self.class_weight * fake_class + self.info_weight * info - on_fake.source.mean()
            self.manual_backward(loss)
        if self.average:
            update_average(self.average, self.generator, self.steps_done)

        return self.end_step(
            loss,
            critic=critic,
            wasserstein=distance,
            penalty=penalty,
            real_class=real_class,
            fake_class=fake_class,
            info=info,
        )

    def _fakes(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        labels = torch.randint(len(self.classes), (count,), device=self.device)
        noise, codes = self.draw_latents(labels, None)
        return self.generator(self._latents(labels, noise, codes)), labels, codes

    def draw_latents(self, labels: Tensor, noise: torch.Generator | None) -> tuple[Tensor, Tensor]:
        """With no generator they are drawn on the model's device, for training."""
        shape = len(labels), self.noise_size + len(self.controls)
        uniform = torch.rand(shape, generator=noise, device=noise.device if noise else self.device)
        return (2 * uniform[:, : self.noise_size] - 1), (2 * uniform[:, self.noise_size :] - 1)

    def decode(self, labels: Tensor, noise: Tensor, controls: Tensor) -> Tensor:
        return (self.average or self.generator)(self._latents(labels, noise, controls))

    def _latents(self, labels: Tensor, noise: Tensor, codes: Tensor) -> Tensor:
        one_hot = labels[:, None] == torch.arange(len(self.classes), device=labels.device)
        return torch.cat([noise, codes, one_hot], 1)

    def confidence(self, images: Tensor, labels: Tensor) -> Tensor:
        return class_probability(self.critic(images).class_logits, labels)

    def configure_optimizers(self) -> list[OptimizerConfig]:
        pairs = zip((self.generator, self.critic), self.rates, strict=True)
        return [
            self.scheduled(make_optimizer(self.optimizer, network.parameters(), rate, self.betas))
            for network, rate in pairs
        ]

    def rate_factor(self, progress: float) -> float:
        return constant_then_linear(progress) if self.decay else 1.0

    def networks(self) -> dict[str, nn.Module]:
        return {"generator": self.generator, "discriminator": self.critic}


def gradient_penalty(critic: Any, real: Tensor, fake: Tensor, norm: str = "image") -> Tensor:
    """E[(‖∇D(x̂)‖ − 1)²], with x̂ between a real image and a fake one.

    `image` is the paper's formula. `column` is its authors' code, which mixes each pixel by itself
    and takes one norm for each column and channel; the gradient can then be √(3·width) as steep.
    """
    share = torch.rand_like(real) if norm == "column" else torch.rand_like(real[:, :1, :1, :1])
    mixed = torch.lerp(real, fake.to(real.dtype), share)
    gradient = critic.slope(mixed) if hasattr(critic, "slope") else _slope(critic, mixed)
    squares = gradient.float().square().sum(2 if norm == "column" else (1, 2, 3))
    return ((squares + 1e-12).sqrt() - 1).square().mean()


def _slope(critic: nn.Module, images: Tensor) -> Tensor:
    """For any critic, by autograd."""
    with torch.compiler.set_stance("force_eager"):  # compiled code has no double backward
        scores = critic(images.requires_grad_()).source
    return torch.autograd.grad(scores.sum(), images, create_graph=True)[0]


def _class_and_info_losses(
    heads: CriticHeads, labels: Tensor, codes: Tensor
) -> tuple[Tensor, Tensor]:
    info = (heads.codes - codes).square().sum(1).mean()
    return cross_entropy(heads.class_logits, labels), info
