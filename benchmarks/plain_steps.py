"""Training steps in eager fp32, on a batch that is already on the device."""

from collections.abc import Callable
from statistics import median

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, l1_loss, mse_loss, one_hot

from benchmarks.machine import DEVICE, flops_of, seconds_of
from benchmarks.plain_networks import plain, root_generator
from plantsynth.networks.critics import PatchCritic
from plantsynth.networks.unet import ImprovedUNet
from plantsynth.networks.wacgan import WacGANCritic, WacGANGenerator

CLASSES = 3


def cyclegan(repeats: int, generator: str) -> dict[str, float]:
    generators = torch.nn.ModuleList(root_generator(generator) for _ in range(2))
    critics = torch.nn.ModuleList(plain(PatchCritic()) for _ in range(2))
    (to_root, to_mask), (root_critic, mask_critic) = generators, critics
    for_generators, for_critics = _adam(generators), _adam(critics)
    root, mask = _images(1, 256), _images(1, 256)

    def squares(scores: Tensor, target: float) -> Tensor:
        return (scores - target).square().mean()

    def step() -> None:
        critics.requires_grad_(False)
        fake_root, fake_mask = to_root(mask), to_mask(root)
        loss = squares(root_critic(fake_root), 1) + squares(mask_critic(fake_mask), 1)
        loss += 10 * (l1_loss(to_mask(fake_root), mask) + l1_loss(to_root(fake_mask), root))
        loss += 5 * (l1_loss(to_root(root), root) + l1_loss(to_mask(mask), mask))
        _update(for_generators, loss)
        critics.requires_grad_(True)
        loss = squares(root_critic(root), 1) + squares(root_critic(fake_root.detach()), 0)
        loss += squares(mask_critic(mask), 1) + squares(mask_critic(fake_mask.detach()), 0)
        _update(for_critics, loss / 2)

    return _timed(step, repeats)


def wacgan(repeats: int) -> dict[str, float]:
    generator, critic = plain(WacGANGenerator(130 + CLASSES)), plain(WacGANCritic(CLASSES, 2))
    for_generator, for_critic = _adam(generator), _adam(critic)
    real, labels = _images(64, 128), torch.randint(CLASSES, (64,), device=DEVICE)

    def judged_fakes() -> tuple[Tensor, Tensor, Tensor]:
        noise = 2 * torch.rand(64, 130, device=DEVICE) - 1
        fake = generator(torch.cat([noise, one_hot(labels, CLASSES)], dim=1))
        source, logits, codes = critic(fake)
        heads = 7.5 * cross_entropy(logits, labels) + 15 * mse_loss(codes, noise[:, -2:])
        return fake, source.mean(), heads

    def step() -> None:
        generator.requires_grad_(False)
        critic.requires_grad_(True)
        for _ in range(5):
            fake, fake_source, heads = judged_fakes()
            source, logits, _ = critic(real)
            mixed = torch.lerp(real, fake, torch.rand_like(real).requires_grad_())
            (slope,) = torch.autograd.grad(critic(mixed).source.sum(), mixed, create_graph=True)
            penalty = 10 * (slope.norm(dim=2) - 1).square().mean()
            heads = heads + 7.5 * cross_entropy(logits, labels)
            _update(for_critic, fake_source - source.mean() + penalty + heads)
        generator.requires_grad_(True)
        critic.requires_grad_(False)
        _, fake_source, heads = judged_fakes()
        _update(for_generator, heads - fake_source)

    return _timed(step, repeats)


def unet(repeats: int) -> dict[str, float]:
    network = plain(ImprovedUNet())
    optimizer, images = _adam(network), _images(2, 256)
    labels = (images[:, 0] > 0.9).long()
    return _timed(lambda: _update(optimizer, cross_entropy(network(images), labels)), repeats)


def _images(count: int, size: int) -> Tensor:
    return 2 * torch.rand(count, 3, size, size, device=DEVICE) - 1


def _adam(network: torch.nn.Module) -> torch.optim.Adam:
    return torch.optim.Adam(network.parameters(), 1e-4)


def _update(optimizer: torch.optim.Adam, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def _timed(step: Callable[[], None], repeats: int) -> dict[str, float]:
    flops = flops_of(step)  # which also warms it up
    return {"flops": flops, "seconds": median(seconds_of(step) for _ in range(repeats))}
