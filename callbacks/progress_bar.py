"""One progress bar for the whole budget. An epoch of a few images may be a single step."""

from datetime import timedelta
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar

from plantsynth.common.progress import bar, say
from plantsynth.runs.schedule import training_progress

ESTIMATE_AFTER_SECONDS = 10
LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"


class BudgetProgressBar(ProgressBar):
    """Shows the share of the budget that is spent, and once prints an estimate of the time left."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.began = module.seconds, training_progress(trainer)
        self.has_estimated = False
        self.bar = bar("training", total=1.0, initial=self.began[1], bar_format=LAYOUT)

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        progress = training_progress(trainer)
        self.bar.set_postfix({"step": trainer.global_step}, refresh=False)
        self.bar.update(progress - self.bar.n)
        seconds, gained = module.seconds - self.began[0], progress - self.began[1]
        if seconds > ESTIMATE_AFTER_SECONDS and gained and not self.has_estimated and progress < 1:
            self.has_estimated = True
            left = timedelta(seconds=round(seconds / gained * (1 - progress)))
            say(f"Estimated training time left: {left}")

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.disable()

    def on_exception(self, *_: Any) -> None:
        self.disable()

    def disable(self) -> None:
        if hasattr(self, "bar"):
            self.bar.close()

    def enable(self) -> None:
        """Each training opens a bar of its own."""
