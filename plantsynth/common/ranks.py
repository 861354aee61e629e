"""Work shared between the processes of a DDP job. With one process each is a plain call."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from plantsynth.common.progress import bar

LONGEST_SILENCE = 10  # seconds; SLURM kills a job 30 s after its SIGTERM


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def sharded[Item, Result](
    label: str, work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """`map`, with each item done once on some rank, and all the results, in order, on every rank.

    Unlike a distributed sampler it repeats nothing, so scores do not depend on the device count.
    """
    ranks = world_size()
    if ranks == 1:
        return [work(item) for item in bar(label, items)]
    shares: list[Any] = [None] * ranks
    mine = items[dist.get_rank() :: ranks]
    dist.all_gather_object(shares, [work(item) for item in bar(label, mine)])
    return [shares[index % ranks][index // ranks] for index in range(len(items))]


def batches(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def largest(values: Sequence[float], device: torch.device) -> list[float]:
    """Each value's maximum over the ranks, for decisions that they must all take alike."""
    if world_size() == 1:
        return list(values)
    tensor = torch.tensor(values, dtype=torch.float64, device=device)
    dist.all_reduce(tensor, dist.ReduceOp.MAX)
    return tensor.tolist()


class Consensus:
    """`largest` for values that change at every step, without making a GPU wait at every step.

    The ranks exchange them on the first step and on the logged ones. If steps are so slow that
    those lie over `LONGEST_SILENCE` apart, they also do so in between.

    Args:
        every: The steps between two that are logged.
        device: Of the exchanged tensor.
    """

    def __init__(self, every: int, device: torch.device) -> None:
        self.every, self.device = max(1, every), device
        self.since, self.steps, self.most_steps = time.monotonic(), 0, 1.0

    def largest(self, step: int, values: Sequence[float]) -> list[float] | None:
        """Call it after every step. It returns None where the ranks do not exchange."""
        self.steps += 1
        if world_size() > 1 and step % self.every and self.steps < self.most_steps:
            return None
        now = time.monotonic()
        *agreed, seconds = largest([*values, now - self.since], self.device)
        self.most_steps = self.steps * LONGEST_SILENCE / max(seconds, 1e-6)
        self.since, self.steps = now, 0
        return agreed


def averaged(values: Tensor) -> Tensor:
    total = values.clone()
    if world_size() > 1:
        dist.all_reduce(total)
    return total / world_size()


def share_buffers(module: nn.Module) -> None:
    """Batch-norm statistics drift apart between ranks; every rank takes the first one's."""
    if world_size() > 1:
        for buffer in module.buffers():
            dist.broadcast(buffer, src=0)
