"""A callback that times a training from within, once it has warmed up."""

import json
from pathlib import Path
from statistics import median
from typing import Any

from lightning import Callback

from benchmarks.machine import now


class Stopwatch(Callback):
    """As the last callback, it sees a step end after the others have logged and scored."""

    def __init__(self, file: str) -> None:
        self.file = Path(file)
        self.begins: list[float] = []
        self.updates: list[float] = []
        self.ends: list[float] = []

    def on_train_batch_start(self, *_: Any) -> None:
        self.begins.append(now())

    def on_before_optimizer_step(self, *_: Any) -> None:
        self.updated = now()

    def on_train_batch_end(self, *_: Any) -> None:
        self.updates.append(self.updated)
        self.ends.append(now())

    def on_train_end(self, *_: Any) -> None:
        steps = range(1, len(self.ends) - 1)  # the first warms up, and the last saves
        times = {
            "step": median(self.ends[i] - self.ends[i - 1] for i in steps),
            "waiting": median(self.begins[i] - self.ends[i - 1] for i in steps),
            "after_update": median(self.ends[i] - self.updates[i] for i in steps),
        }
        self.file.write_text(json.dumps(times))
