"""A callback that times a training from within, once it has warmed up."""

import json
from pathlib import Path
from statistics import median
from typing import Any

from lightning import Callback

from benchmarks.machine import now


class Stopwatch(Callback):
    """Finds the median seconds of a step, of its wait for data, and of a validation.

    Args:
        warm_up: The steps that are left out, one or more.
        file: A JSON file to write them to.
    """

    def __init__(self, warm_up: int, file: str | None = None) -> None:
        self.warm_up, self.file = warm_up, file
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
        if self.file:
            Path(self.file).write_text(json.dumps(self.times()))

    def times(self) -> dict[str, float]:
        steps = range(self.warm_up, len(self.ends))
        return {
            "step": median(self.ends[i] - self.ends[i - 1] for i in steps),
            "waiting": median(self.begins[i] - self.ends[i - 1] for i in steps),
            "validation": median(self.validations[1:] or [0]),
        }
