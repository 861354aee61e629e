"""The two checkpoints of a run folder, and saving when a signal comes."""

import math
import signal
import time
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ModelCheckpoint
from torch import Tensor

from plantsynth.common.errors import Interrupted, UserError, check_range
from plantsynth.common.ranks import Consensus, averaged, largest
from plantsynth.runs.job import STOP_SIGNALS
from plantsynth.runs.schedule import training_progress


class RunCheckpoints(Checkpoint):
    """Writes `last.ckpt`, the latest state, and `best.ckpt`, the weights after the round with the
    lowest training loss. It stops a training whose loss or weights are not finite, unsaved.

    Args:
        rounds: Into how many parts the training is divided. Each ends with a save.
        save_minutes: The longest time between two saves.
    """

    # What a logger that uploads checkpoints asks of their callback.
    save_top_k, current_score, last_model_path = 1, None, ""

    def __init__(self, rounds: int, save_minutes: float) -> None:
        check_range("trainer.save_minutes", save_minutes, 0)
        self.rounds, self.save_seconds = rounds, 60 * save_minutes
        self.loss_sum: Tensor | float = 0.0  # of this round
        self.batches, self.best_loss, self.has_ended = 0, math.inf, False
        self.signal_number = 0

    def state_dict(self) -> dict[str, Any]:
        tally = {"sum": float(self.loss_sum), "steps": self.batches, "best": self.best_loss}
        return tally | {"ended": self.has_ended}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.loss_sum, self.batches = state_dict["sum"], state_dict["steps"]
        self.best_loss, self.has_ended = state_dict["best"], state_dict["ended"]

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        """A `ModelCheckpoint` shares the folder. It may take over `best.ckpt`, but not the last."""
        self.folder = Path(trainer.default_root_dir, "checkpoints").resolve()
        self.writes_best = True
        for other in trainer.checkpoint_callbacks:
            if isinstance(other, ModelCheckpoint):
                other.dirpath = other.dirpath or str(self.folder)
                if Path(other.dirpath).resolve() == self.folder:
                    other.CHECKPOINT_NAME_LAST = "last-monitored"
                    self.writes_best &= other.filename != "best"

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop |= self.has_ended  # it stopped early, and only its scoring is left
        self.round = int(training_progress(trainer) * self.rounds)
        self.step, self.saved_at = trainer.global_step, time.monotonic()
        self.ranks = Consensus(trainer.log_every_n_steps, module.device)  # type: ignore[attr-defined]
        # Lightning's own handlers would exit without saving. It restores the earlier ones.
        for number in STOP_SIGNALS:
            signal.signal(number, self._note_signal)

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        self.loss_sum = outputs["loss"].float() + self.loss_sum
        self.batches += 1
        if trainer.global_step == self.step:  # gradients are accumulating, and cannot be saved
            return
        self.step = trainer.global_step
        waited = time.monotonic() - self.saved_at
        agreed = self.ranks.largest(self.step, [self.signal_number, waited])
        signal_number, waited = agreed or (0, 0)
        if self.step % self.ranks.every == 0:
            self._mean_loss(trainer)
        if (current := int(training_progress(trainer) * self.rounds)) > self.round:
            self.round = current
            self._end_round(trainer)
        elif signal_number or waited > self.save_seconds:
            self._save_last(trainer)
        if signal_number:
            raise Interrupted(int(signal_number))

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        """Callbacks such as `EarlyStopping` have just changed their state."""
        is_monitored = any(getattr(each, "monitor", None) for each in trainer.callbacks)  # type: ignore[attr-defined]
        if is_monitored and trainer.state.fn == "fit" and not trainer.sanity_checking:
            self.has_ended = trainer.should_stop
            self._save_last(trainer)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.batches:  # something stopped it within a round
            self.has_ended = True
            self._end_round(trainer)
        (signal_number,) = largest([self.signal_number], module.device)
        if signal_number:
            raise Interrupted(int(signal_number))

    def _note_signal(self, number: int, frame: FrameType | None) -> None:
        self.signal_number = number

    def _end_round(self, trainer: Trainer) -> None:
        loss = self._mean_loss(trainer)
        self.loss_sum, self.batches = 0.0, 0
        if loss < self.best_loss and self.writes_best:
            self.best_loss = loss
            self._save(trainer, "best.ckpt", weights_only=True)
        self._save_last(trainer)

    def _save_last(self, trainer: Trainer) -> None:
        self.last_model_path = self._save(trainer, "last.ckpt", weights_only=False)
        self.saved_at = time.monotonic()
        for logger in trainer.loggers if trainer.is_global_zero else ():
            logger.after_save_checkpoint(self)  # type: ignore[arg-type]

    def _save(self, trainer: Trainer, name: str, weights_only: bool) -> str:
        weights = trainer.lightning_module.state_dict().values()
        if not torch.stack([tensor.isfinite().all() for tensor in weights]).all():
            raise _diverged(trainer, "a weight")
        path = str(self.folder / name)
        trainer.save_checkpoint(path, weights_only=weights_only)
        return path

    def _mean_loss(self, trainer: Trainer) -> float:
        total = torch.as_tensor(self.loss_sum, device=trainer.strategy.root_device)
        loss = averaged(total).item() / self.batches
        if not math.isfinite(loss):
            raise _diverged(trainer, "the loss")
        return loss


def _diverged(trainer: Trainer, subject: str) -> UserError:
    return UserError(
        f"{subject} is not finite by step {trainer.global_step}; earlier checkpoints are "
        "untouched. Try a lower model.learning_rate"
    )
