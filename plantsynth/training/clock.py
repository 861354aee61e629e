"""How far a training has come. Lightning's `global_step` counts every optimiser, so is no use."""

import math
from dataclasses import dataclass


@dataclass
class Clock:
    step_limit: float = math.inf
    second_limit: float = math.inf
    rounds: int = 1
    step: int = 0
    seconds: float = 0.0  # spent on training, without scoring and saving
    round_ended: bool = False

    @property
    def progress(self) -> float:
        return min(1.0, max(self.step / self.step_limit, self.seconds / self.second_limit))

    @property
    def finished(self) -> bool:
        return self.progress == 1

    def tick(self, seconds: float) -> None:
        before = int(self.progress * self.rounds)
        self.step += 1
        self.seconds += seconds
        self.round_ended = int(self.progress * self.rounds) > before
