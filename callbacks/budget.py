"""What Lightning's limits lack: minutes that leave out scoring, and validation in rounds."""

import sys
import time
from typing import Any

from lightning import Callback, LightningModule, Trainer

from plantsynth.common.errors import check_count, check_range
from plantsynth.common.ranks import Consensus
from plantsynth.runs.schedule import training_progress


class Budget(Callback):
    """Counts the model's training time, ends the training, and has it validated after each round.

    A Trainer with a `val_check_interval` or `check_val_every_n_epoch` keeps to those.

    Args:
        minutes: The limit on training time, if there is one.
        rounds: Into how many equal parts the training is divided.
    """

    def __init__(self, minutes: float | None, rounds: int) -> None:
        if minutes is not None:
            check_range("budget.minutes", minutes, 1e-6)
        check_count("budget.rounds", rounds)
        self.minutes, self.rounds = minutes, rounds
        self.time_share = 0.0  # read by `training_progress`

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.sets_validation = trainer.val_check_interval == sys.maxsize
        self.time_share = module.seconds / (60 * self.minutes) if self.minutes else 0.0
        self.round = int(training_progress(trainer) * self.rounds)
        trainer.should_stop |= self.time_share >= 1
        self.ranks = Consensus(trainer.log_every_n_steps, module.device)  # type: ignore[attr-defined]
        self.step_began: float | None = None

    def on_train_batch_start(self, *_: Any) -> None:
        self.step_began = self.step_began or time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        assert self.step_began is not None
        now = time.perf_counter()
        module.seconds += now - self.step_began
        self.step_began = now
        if self.minutes and (agreed := self.ranks.largest(trainer.global_step, [module.seconds])):
            (module.seconds,) = agreed
            self.time_share = module.seconds / (60 * self.minutes)
        progress = training_progress(trainer)
        earlier, self.round = self.round, int(progress * self.rounds)
        round_ended = self.round > earlier
        if round_ended:  # saving is not training time
            self.step_began = None
        if self.sets_validation:
            trainer.val_check_batch = 1 if round_ended else sys.maxsize
        trainer.should_stop |= progress == 1

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.step_began = None
