"""Data-parallel training with one all-reduce for each update."""

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from lightning.pytorch.overrides.distributed import _sync_module_states
from lightning.pytorch.strategies import DDPStrategy
from torch.optim import Optimizer


class AveragedGradients(DDPStrategy):
    """Averages the gradients of the optimiser that is about to step, and no others.

    torch's `DistributedDataParallel` reduces all of a module's networks at every backward, and
    makes the host wait while it looks for unused parameters. This strategy does without it.
    """

    def configure_ddp(self) -> None:
        assert self.lightning_module is not None
        _sync_module_states(self.lightning_module)
        # Lightning would broadcast before every step whether a SIGTERM came. The `RunCheckpoints`
        # callback handles signals instead.
        loop: Any = self.lightning_module.trainer.fit_loop.epoch_loop
        loop._broadcast_sigterm_tensor = lambda: None

    def optimizer_step(
        self, optimizer: Optimizer, closure: Callable[[], Any], model: Any = None, **options: Any
    ) -> Any:
        def averaging_closure() -> Any:
            loss = closure()
            average_gradients(optimizer)
            return loss

        return super().optimizer_step(optimizer, averaging_closure, model, **options)


@torch.no_grad()
def average_gradients(optimizer: Optimizer) -> None:
    """A parameter that a rank did not use counts as zero there. Frozen ones are left out."""
    groups = optimizer.param_groups
    trained = [each for group in groups for each in group["params"] if each.requires_grad]
    if not trained:
        return
    sizes = [each.numel() for each in trained]
    flat = trained[0].new_zeros(sum(sizes))
    places, gradients = [], []
    for parameter, part in zip(trained, flat.split(sizes), strict=True):
        place = part.as_strided(parameter.shape, parameter.stride())  # as fused optimisers need
        if parameter.grad is not None:
            places.append(place)
            gradients.append(parameter.grad)
        parameter.grad = place
    if places:
        torch._foreach_copy_(places, gradients)
    dist.all_reduce(flat)
    flat /= dist.get_world_size()
