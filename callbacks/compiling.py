"""Compiled networks for the training steps. This is one half of `trainer.fast_steps`."""

from collections.abc import Callable
from itertools import product
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import nn

from plantsynth.common.errors import check_choice
from plantsynth.common.progress import say

METHODS = "forward", "slope"


class CompiledNetworks(Callback):
    """Swaps in each network's compiled `forward` for the length of a step.

    State-dict keys thus stay as they are, and validation, whose shapes vary, compiles nothing.
    The whole budget decides whether to compile, so a resumed run decides as it did before.

    Args:
        enabled: False does nothing.
        minutes: The budget in minutes, if there is one.
        least_steps, least_minutes: A shorter budget would not repay the compiling.
        backend: Of `torch.compile`.
    """

    def __init__(
        self,
        enabled: bool,
        minutes: float | None = None,
        least_steps: int = 20_000,
        least_minutes: float = 10,
        backend: str = "inductor",
    ) -> None:
        check_choice("trainer.fast_steps", enabled, (True, False))
        self.enabled, self.minutes, self.backend = enabled, minutes, backend
        self.least_steps, self.least_minutes = least_steps, least_minutes
        self.compiled: dict[tuple[nn.Module, str], Callable[..., Any]] = {}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        if not self.enabled:
            return
        has_few_steps = 0 <= trainer.estimated_stepping_batches < self.least_steps
        if has_few_steps or (self.minutes and self.minutes < self.least_minutes):
            say("The networks are not compiled, since the training is too short to repay it")
        elif fault := self._compiler_fault(module.device):
            say(f"The networks are not compiled, since torch.compile fails here ({fault})")
        else:
            self.compiled = {
                (network, name): self._compile(getattr(network, name))
                for network, name in product(module.children(), METHODS)
                if hasattr(network, name)
            }

    def on_train_batch_start(self, *_: Any) -> None:
        for (network, name), method in self.compiled.items():
            setattr(network, name, method)

    def on_train_batch_end(self, *_: Any) -> None:
        for network, name in self.compiled:
            vars(network).pop(name, None)

    def on_exception(self, *_: Any) -> None:
        self.on_train_batch_end()

    def _compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(function, dynamic=False, backend=self.backend)

    def _compiler_fault(self, device: torch.device) -> str | None:
        """A machine may lack a C++ compiler or Triton, which shows only on the first call."""
        try:
            self._compile(lambda x: x.sin() + 1)(torch.ones(64, device=device))
        except RuntimeError as error:
            return str(error).strip().splitlines()[0]
        return None
