"""Callbacks that tests add to a run by override."""

import multiprocessing
import os
import signal
from pathlib import Path

import torch
from lightning import Callback


class Stop(Callback):
    """Interrupts the job once, during the step after `step`, if the file `trigger` exists.

    Its loader workers get the signal too, as they do from SLURM.
    """

    def __init__(self, step, trigger):
        self.step, self.trigger = step, Path(trigger)

    def on_train_batch_start(self, trainer, module, *_):
        if trainer.global_step == self.step and self.trigger.exists():
            self.trigger.unlink()
            workers = [each.pid for each in multiprocessing.active_children() if each.daemon]
            for pid in (*workers, os.getpid()):
                os.kill(pid, signal.SIGTERM)


class Poison(Callback):
    def __init__(self, step):
        self.step = step

    def on_train_batch_start(self, trainer, module, *_):
        if trainer.global_step == self.step:
            next(module.parameters()).data.fill_(torch.nan)


class Witness(Callback):
    """Saves each rank's first batch, first random numbers and last weights."""

    def __init__(self, folder):
        self.folder, self.seen = Path(folder), {}

    def on_train_batch_start(self, trainer, module, batch, *_):
        self.seen.setdefault("batch", next(iter(batch.values())))
        self.seen.setdefault("noise", torch.rand(4))

    def on_train_end(self, trainer, module):
        self.folder.mkdir(exist_ok=True)
        record = self.seen | {
            "weights": module.state_dict(),
            "images_per_step": module.images_per_step,
        }
        torch.save(record, self.folder / f"rank{trainer.global_rank}.pt")
