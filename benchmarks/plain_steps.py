"""Training steps as baselines, on a batch that is already on the device.

Each takes its networks and its batch from the words of a command, so the sizes are the same.
"""

from collections.abc import Callable, Iterator
from itertools import repeat
from statistics import median
from typing import Any

import torch
from lightning import LightningDataModule, Trainer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, l1_loss, mse_loss, one_hot

from benchmarks.machine import DEVICE, flops_of, seconds_of
from benchmarks.plain_networks import baseline
from benchmarks.stopwatch import Stopwatch
from plantsynth.api import load_experiment

Batch = dict[str, Tensor]
Step = Callable[[], None]


def step(words: list[str], warm_up: int, repeats: int, tuned: bool) -> dict[str, float]:
    experiment = load_experiment(*words)
    model, data = experiment.model, experiment.data
    for network in model.children():
        baseline(network, tuned)
    batch = {name: each.to(DEVICE) for name, each in data.batch(0, data.batch_size).items()}
    batch = {name: each.contiguous() for name, each in data.on_device(batch).items()}
    if (of_paper := PAPERS.get(type(model).__name__)) is None:
        return _own_step(model, ReadyBatches(data.train, batch), warm_up, repeats)
    update = of_paper(model, batch, tuned)
    flops = flops_of(update, tuned)
    for _ in range(warm_up - 1):
        update()
    return {"flops": flops, "seconds": median(seconds_of(update) for _ in range(repeats))}


def cyclegan(model: Any, batch: Batch, tuned: bool) -> Step:
    to_root, to_mask = generators = nn.ModuleList([model.to_root, model.to_mask])
    root_critic, mask_critic = critics = nn.ModuleList([model.root_critic, model.mask_critic])
    for_generators, for_critics = _adam(generators, tuned), _adam(critics, tuned)
    root, mask = batch["root"], batch["other_mask"]

    def squares(scores: Tensor, target: float) -> Tensor:
        return (scores - target).square().mean()

    def update() -> None:
        critics.requires_grad_(False)
        fake_root, fake_mask = to_root(mask), to_mask(root)
        loss = squares(root_critic(fake_root), 1) + squares(mask_critic(fake_mask), 1)
        loss += 10 * (l1_loss(to_mask(fake_root), mask) + l1_loss(to_root(fake_mask), root))
        loss += 5 * (l1_loss(to_root(root), root) + l1_loss(to_mask(mask), mask))
        _descend(for_generators, loss)
        critics.requires_grad_(True)
        loss = squares(root_critic(root), 1) + squares(root_critic(fake_root.detach()), 0)
        loss += squares(mask_critic(mask), 1) + squares(mask_critic(fake_mask.detach()), 0)
        _descend(for_critics, loss / 2)

    return update


def wacgan(model: Any, batch: Batch, tuned: bool) -> Step:
    generator, critic, count = model.generator, model.critic, model.batch_size
    for_generator, for_critic = _adam(generator, tuned), _adam(critic, tuned)
    real, labels = batch["image"][:count], batch["label"][:count]

    def judged_fakes() -> tuple[Tensor, Tensor, Tensor]:
        noise = 2 * torch.rand(count, model.noise_size + 2, device=DEVICE) - 1
        fake = generator(torch.cat([noise, one_hot(labels, len(model.classes))], dim=1))
        source, logits, codes = critic(fake)
        heads = 7.5 * cross_entropy(logits, labels) + 15 * mse_loss(codes, noise[:, -2:])
        return fake, source.mean(), heads

    def update() -> None:
        generator.requires_grad_(False)
        critic.requires_grad_(True)
        for _ in range(model.critic_steps):
            fake, fake_source, heads = judged_fakes()
            source, logits, _ = critic(real)
            mixed = torch.lerp(real, fake, torch.rand_like(real).requires_grad_())
            with torch.compiler.set_stance("force_eager"):  # compiled code has no double backward
                scores = critic(mixed).source
            (slope,) = torch.autograd.grad(scores.sum(), mixed, create_graph=True)
            penalty = 10 * (slope.norm(dim=2) - 1).square().mean()
            heads = heads + 7.5 * cross_entropy(logits, labels)
            _descend(for_critic, fake_source - source.mean() + penalty + heads)
        generator.requires_grad_(True)
        critic.requires_grad_(False)
        _, fake_source, heads = judged_fakes()
        _descend(for_generator, heads - fake_source)

    return update


def unet(model: Any, batch: Batch, tuned: bool) -> Step:
    network, optimizer = model.network, _adam(model.network, tuned)
    images, labels = batch["image"], (batch["labels"] == 1).long()
    return lambda: _descend(optimizer, cross_entropy(network(images), labels))


PAPERS = {"CycleGAN": cyclegan, "WacGANInfo": wacgan, "UNetSegmenter": unet}


class ReadyBatches(LightningDataModule):
    """One batch again and again. The flow also reads the training part, once."""

    def __init__(self, train: object, batch: Batch) -> None:
        super().__init__()
        self.train, self.batch = train, batch

    def train_dataloader(self) -> Iterator[Batch]:
        return repeat(self.batch)


def _own_step(model: Any, data: ReadyBatches, warm_up: int, repeats: int) -> dict[str, float]:
    """A procedure of no paper has only its own code, which here runs under a stock Trainer."""
    stopwatch, steps = Stopwatch(warm_up), warm_up + repeats
    trainer = Trainer(
        accelerator=DEVICE.type,
        devices=1,
        limit_val_batches=0,
        max_steps=steps,
        callbacks=[stopwatch],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(model, datamodule=data)
    return {"flops": 0, "seconds": stopwatch.times()["step"]}


def _adam(network: nn.Module, tuned: bool) -> torch.optim.Adam:
    return torch.optim.Adam(network.parameters(), 1e-4, fused=tuned or None)


def _descend(optimizer: torch.optim.Adam, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
