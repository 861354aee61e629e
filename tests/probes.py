"""Callbacks that tests add to a run by override."""

import multiprocessing
import os
import signal
from pathlib import Path

import torch
from lightning import Callback
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Stop(Callback):
    """Interrupts the job once, during the step after `step`, if the file `trigger` exists.

    Its loader workers get the signal too, as they do from SLURM.
    """

    def __init__(self, step, trigger):
        self.step, self.trigger = step, Path(trigger)

    def on_train_batch_start(self, trainer, module, *_):
        if trainer.global_step == self.step and self.trigger.exists():
            self.trigger.unlink(missing_ok=True)
            workers = [each.pid for each in multiprocessing.active_children() if each.daemon]
            for pid in (*workers, os.getpid()):
                os.kill(pid, signal.SIGTERM)


class Poison(Callback):
    def __init__(self, step):
        self.step = step

    def on_train_batch_start(self, trainer, module, *_):
        if trainer.global_step == self.step:
            next(module.parameters()).data.fill_(torch.nan)


class Collectives(TorchDispatchMode):
    """Lists each exchange between the ranks, with the bytes that this rank puts in."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "c10d":
            size = sum(each.nbytes for each in tree_leaves(args) if isinstance(each, torch.Tensor))
            self.calls.append((operator.name(), size))
        return operator(*args, **kwargs or {})


class Witness(Callback):
    """Saves each rank's first batch, first random numbers and last weights.

    It also saves the collectives from the start of the third step to the start of the fourth.
    """

    def __init__(self, folder):
        self.folder, self.seen, self.collectives = Path(folder), {}, Collectives()

    def on_train_batch_start(self, trainer, module, batch, *_):
        if trainer.global_step == 2:
            self.collectives.__enter__()
        if trainer.global_step == 3:
            self.collectives.__exit__(None, None, None)
            self.seen["collectives"] = self.collectives.calls
            self.seen["trained_bytes"] = [
                sum(p.nbytes for p in each.param_groups[0]["params"] if p.requires_grad)
                for each in trainer.optimizers
            ]
        self.seen.setdefault("batch", next(iter(batch.values())))
        self.seen.setdefault("noise", torch.rand(4))

    def on_train_end(self, trainer, module):
        self.folder.mkdir(exist_ok=True)
        record = self.seen | {
            "weights": module.state_dict(),
            "images_per_step": module.images_per_step,
            "critic_steps": getattr(module, "critic_steps", 1),
        }
        torch.save(record, self.folder / f"rank{trainer.global_rank}.pt")
