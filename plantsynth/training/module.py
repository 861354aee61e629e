"""The base of every LightningModule here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from lightning import LightningModule
from torch import Tensor, nn

from plantsynth.common.errors import check_count
from plantsynth.training.clock import Clock

Batch = dict[str, Tensor]
Losses = dict[str, Tensor]
Factory = Callable[..., nn.Module]


class Recipe(LightningModule, ABC):
    """A training procedure. `training_step` returns its losses, the main one as `loss`."""

    role: ClassVar[str]  # what the trained model is, in words for an error message
    training_only: ClassVar[tuple[str, ...]] = ()  # networks that a restored model does without

    def __init__(self, batch_size: int) -> None:
        super().__init__()
        check_count("model.batch_size", batch_size)
        self.automatic_optimization = False
        self.batch_size = batch_size
        self.clock = Clock()

    @abstractmethod
    def networks(self) -> dict[str, nn.Module]:
        """The networks whose sizes are reported."""

    @property
    def images_loaded(self) -> int:
        """How many images each step gets from the DataModule."""
        return self.batch_size

    @property
    def images_used(self) -> float:
        """How many images a step trains on, on average. This turns epochs into steps."""
        return self.images_loaded

    def rate_factor(self, progress: float) -> float:
        """The learning rate, relative to its first value, as `progress` goes from 0 to 1."""
        return 1.0

    @contextmanager
    def updating(self, index: int = 0) -> Iterator[None]:
        """One step of one optimiser, on the gradients that `manual_backward` leaves in the block.

        The other optimisers' parameters are frozen meanwhile, which DDP needs for a GAN.
        """
        optimizers = self.optimizers()
        optimizer: Any = optimizers[index] if isinstance(optimizers, list) else optimizers
        kind = self.device.type
        # Lightning casts a weight anew at each use. Within one update, once is enough.
        casting = torch.autocast(kind, torch.bfloat16, torch.is_autocast_enabled(kind), True)
        with self.toggled_optimizer(optimizer), casting:
            optimizer.zero_grad()
            yield
            torch.clear_autocast_cache()
            optimizer.step()
