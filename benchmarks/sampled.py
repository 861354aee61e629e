"""Lets a slow baseline do a sample of its work, and says what the rest would have added."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from benchmarks.machine import now


class Sampled:
    def __init__(self) -> None:
        self.correction = 0.0  # seconds to add to the time that the process took

    @contextmanager
    def standing_for(self, times: float) -> Iterator[None]:
        began = now()
        yield
        self.correction += (times - 1) * (now() - began)

    def uncounted(self) -> AbstractContextManager[None]:
        return self.standing_for(0)

    def each[Item](self, work: Callable[[Item], object], items: Sequence[Item], most: int) -> None:
        chosen = items[:: max(1, len(items) // most)]
        with self.standing_for(len(items) / len(chosen)):
            for item in chosen:
                work(item)
