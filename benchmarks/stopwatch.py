"""A callback that times a training from within, once it has warmed up."""

import json
from pathlib import Path
from statistics import median
from typing import Any

from lightning import Callback

from benchmarks.machine import now


class Stopwatch(Callback):
    """Writes the median seconds of a step, of its wait for data, and of a validation.

    Args:
        file: the JSON file to write.
    """

    def __init__(self, file: str) -> None:
        self.file = Path(file)
        self.begins: list[float] = []
        self.ends: list[float] = []
        self.validations: list[float] = []

    def on_train_batch_start(self, *_: Any) -> None:
        self.begins.append(now())

    def on_train_batch_end(self, *_: Any) -> None:
        self.ends.append(now())

    def on_validation_start(self, *_: Any) -> None:
        self.validations.append(now())

    def on_validation_end(self, *_: Any) -> None:
        self.validations[-1] = now() - self.validations[-1]

    def on_train_end(self, *_: Any) -> None:
        steps = range(1, len(self.ends))  # the first of each warms up
        times = {
            "step": median(self.ends[i] - self.ends[i - 1] for i in steps),
            "waiting": median(self.begins[i] - self.ends[i - 1] for i in steps),
            "validation": median(self.validations[1:] or [0]),
        }
        self.file.write_text(json.dumps(times))
