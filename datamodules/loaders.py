"""Loaders whose batches depend on their number alone.

They are no `DataLoader`s, so Lightning adds no distributed sampler, which would repeat samples.
"""

import math
import signal
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import count
from typing import Any

import cv2
from lightning import Trainer
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from plantsynth.runs.job import STOP_SIGNALS

Batch = dict[str, Tensor]
# Forked workers share the mapped images, where the others would each be sent a copy.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


class EpochLoader:
    """One endless stream of samples, cut into epochs. Its workers run on from one to the next.

    Args:
        samples: Makes a batch from its first sample's number and a count.
        batch_size: The samples of one step, which the ranks share between them.
        epoch_size: The samples of one epoch.
        workers: How many processes make batches.
        trainer: Says which rank this is, and how many batches are done already.
    """

    def __init__(
        self,
        samples: Callable[[int, int], Batch],
        batch_size: int,
        epoch_size: int,
        workers: int,
        trainer: Trainer,
    ) -> None:
        self.samples, self.batch_size, self.epoch_size = samples, batch_size, epoch_size
        self.workers, self.trainer = workers, trainer
        self.repeats = bool(trainer.overfit_batches)  # type: ignore[attr-defined]
        self.stream: Generator[Batch] | None = None

    def __len__(self) -> int:
        return max(1, math.ceil(self.epoch_size / self.batch_size))

    def __iter__(self) -> Iterator[Batch]:
        if self.stream is None or self.repeats:
            self.stream = self._stream()
        for _ in count():  # Lightning ends the epoch, also one that it resumed halfway
            yield next(self.stream)

    def close(self) -> None:
        """Ends the workers."""
        if self.stream is not None:
            self.stream.close()
        self.stream = None

    def _stream(self) -> Generator[Batch]:
        trainer = self.trainer
        done = 0 if self.repeats else trainer.fit_loop.total_batch_idx + 1
        share = self.batch_size // trainer.world_size
        yield from DataLoader(
            _Batches(self.samples, share),
            batch_size=None,
            sampler=count(done * self.batch_size + trainer.global_rank * share, self.batch_size),
            num_workers=self.workers,
            pin_memory=trainer.strategy.root_device.type == "cuda",
            worker_init_fn=_start_worker,
            multiprocessing_context=START_METHOD if self.workers else None,
        )


class LazyBatches[Item]:
    """A batch for each item, made when it is asked for.

    Args:
        make: Makes the batch of an item.
        items: Such as regions, or slices of a part.
    """

    def __init__(self, make: Callable[[Item], Any], items: Sequence[Item]) -> None:
        self.make, self.items = make, items

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Any]:
        return map(self.make, self.items)


class _Batches(Dataset[Batch]):
    def __init__(self, samples: Callable[[int, int], Batch], size: int) -> None:
        self.samples, self.size = samples, size

    def __getitem__(self, start: int) -> Batch:
        return self.samples(start, self.size)


def _start_worker(index: int) -> None:
    # Ctrl-C and SLURM signal every process of a job. The trainer needs its workers to end its
    # step and save; then it ends them. They also end by themselves if it dies.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    cv2.setNumThreads(0)
