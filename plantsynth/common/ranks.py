"""Work shared between the processes of a DDP job. With one process each is a plain call."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn

from plantsynth.common.progress import bar

Item = TypeVar("Item")
Result = TypeVar("Result")


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def sharded(label: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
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
