"""Logs the losses and keeps the checkpoints, so that nothing bad is saved and nothing good lost."""

import math
import signal
import time
from types import FrameType
from typing import Any, cast

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from plantsynth.common.errors import Interrupted, UserError
from plantsynth.common.ranks import averaged, largest, share_buffers
from plantsynth.runs.checkpoints import write_checkpoint
from plantsynth.runs.folder import RunFolder
from plantsynth.runs.log import RunLog
from plantsynth.training.module import Recipe

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Keeper(Callback):
    """`last.ckpt` is the latest state. `best.ckpt` ends the round with the lowest training loss.

    Held-out scores never choose a checkpoint: they are what the run reports.
    """

    def __init__(
        self,
        run: RunFolder,
        log: RunLog,
        header: dict[str, Any],
        resumed: dict[str, Any] | None,
        log_every: int,
        save_minutes: float,
    ) -> None:
        self.run, self.run_log, self.header, self.resumed = run, log, header, resumed
        self.log_every, self.save_seconds = log_every, 60 * save_minutes
        self.pending: list[Tensor] = []
        self.names: list[str] = []
        self.tally = resumed["tally"] if resumed else {"sum": 0.0, "steps": 0, "best": math.inf}
        self.signal_number = 0
        self.handlers: dict[signal.Signals, Any] = {}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self.resumed:
            states = self.resumed["optimizers"]
            for optimizer, state in zip(trainer.optimizers, states, strict=True):
                optimizer.load_state_dict(state)
            module.on_load_checkpoint(self.resumed)
            self.resumed = None
        self.saved_at = time.monotonic()
        self.handlers = {number: signal.signal(number, self._note) for number in STOP_SIGNALS}

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        recipe = cast(Recipe, module)
        self.names = list(outputs)
        self.pending.append(torch.stack([loss.detach().float() for loss in outputs.values()]))
        waited = time.monotonic() - self.saved_at
        signal_number, waited = largest([self.signal_number, waited], module.device)
        must_save = recipe.clock.round_ended or signal_number or waited > self.save_seconds
        if must_save or recipe.clock.step % self.log_every == 0:
            self._log_losses(trainer, recipe)
        if must_save:
            self._save(trainer, recipe)
        if signal_number:
            raise Interrupted(int(signal_number))

    def on_train_end(self, *_: Any) -> None:
        self._restore_handlers()
        if self.signal_number and self.run.alone:
            raise Interrupted(self.signal_number)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.signal_number = number

    def _restore_handlers(self) -> None:
        for number, handler in self.handlers.items():
            signal.signal(number, handler)

    def _log_losses(self, trainer: Trainer, module: Recipe) -> None:
        means = averaged(torch.stack(self.pending).mean(0)).tolist()
        losses = dict(zip(self.names, means, strict=True))
        if not all(map(math.isfinite, means)):
            raise self._diverged(module, "a loss is")
        self.tally["sum"] += losses["loss"] * len(self.pending)
        self.tally["steps"] += len(self.pending)
        self.pending.clear()
        losses["learning_rate"] = trainer.optimizers[0].param_groups[0]["lr"]
        self.run_log.scalars({f"train/{name}": value for name, value in losses.items()})

    def _save(self, trainer: Trainer, module: Recipe) -> None:
        share_buffers(module)
        weights, clock = module.state_dict(), module.clock
        if not torch.stack([tensor.isfinite().all() for tensor in weights.values()]).all():
            raise self._diverged(module, "a weight is")
        model = self.header | {"state_dict": weights, "step": clock.step, "seconds": clock.seconds}
        if clock.round_ended:
            loss, best = self.tally["sum"] / self.tally["steps"], self.tally["best"]
            self.tally = {"sum": 0.0, "steps": 0, "best": min(loss, best)}
            if loss < best and trainer.is_global_zero:
                write_checkpoint(self.run.best_checkpoint, model)
        if trainer.is_global_zero:
            optimizers = [optimizer.state_dict() for optimizer in trainer.optimizers]
            state = model | {"optimizers": optimizers, "tally": self.tally}
            module.on_save_checkpoint(state)
            write_checkpoint(self.run.last_checkpoint, state)
        self.saved_at = time.monotonic()

    def _diverged(self, module: Recipe, subject: str) -> UserError:
        return UserError(
            f"{subject} not finite by step {module.clock.step}; earlier checkpoints are untouched. "
            "Try a lower model.learning_rate"
        )
