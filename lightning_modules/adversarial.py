"""The base of the GANs, and the pieces that they share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from .base import TrainingModule

GENERATOR, CRITIC = 0, 1  # the order of the optimisers


class AdversarialModule(TrainingModule):
    """A procedure with two optimisers, which Lightning leaves to `training_step`.

    Args:
        batch_size: The images of one update, on all devices together.
    """

    def __init__(self, batch_size: int) -> None:
        super().__init__(batch_size)
        self.automatic_optimization = False

    @contextmanager
    def updating(self, side: int) -> Iterator[None]:
        """One update of `GENERATOR` or `CRITIC`, from the block's `manual_backward`.

        The other side's parameters are frozen meanwhile, so they get no gradients.
        """
        optimizers: Any = self.optimizers()
        optimizer, kind = optimizers[side], self.device.type
        # Lightning casts a weight anew at each use. Within one update, once is enough.
        casting = torch.autocast(kind, torch.bfloat16, torch.is_autocast_enabled(kind), True)
        with self.toggled_optimizer(optimizer), casting:
            optimizer.zero_grad()
            yield
            torch.clear_autocast_cache()
            if side == GENERATOR:
                optimizer.step()
            else:  # past Lightning's counter, so that `max_steps` counts generator updates
                self.trainer.strategy.optimizer_step(optimizer.optimizer, lambda: None)

    def end_step(self, loss: Tensor, **others: Tensor) -> Tensor:
        """Logs the losses. Returns the generator's."""
        self.log_losses(loss=loss, **others)
        return loss.detach()

    def on_train_batch_end(self, *arguments: Any) -> None:
        for config in self.trainer.lr_scheduler_configs:
            self.lr_scheduler_step(config.scheduler, None)
        super().on_train_batch_end(*arguments)


def least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores.float() - target).square().mean()
