"""The base of every DataModule here."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import cv2
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from plantsynth.data.provenance import ImageSet
from plantsynth.training.module import Recipe

Batch = dict[str, Tensor]
Part = TypeVar("Part")


class SplitDataModule(LightningDataModule, ABC, Generic[Part]):
    """Real data in a training and a test part, and an endless, addressable stream of batches."""

    train: Part
    test: Part
    test_name = "test"  # the prefix of the scores measured on `test`

    def __init__(self, root: str, seed: int, workers: int | None) -> None:
        super().__init__()
        self.root, self.seed, self.workers = Path(root), seed, workers

    @abstractmethod
    def load(self, trained_on: ImageSet | None = None) -> None:
        """Reads and splits. For a trained model, the test part is what it has never seen."""

    @abstractmethod
    def batch(self, start: int, count: int) -> Batch:
        """Samples `start` to `start + count` of the training stream; the same on every call."""

    @abstractmethod
    def epoch_size(self) -> int:
        """The number of real training samples."""

    @abstractmethod
    def model_arguments(self) -> dict[str, Any]:
        """What the model is told of the data, as arguments to its constructor."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The `data` section of results.json."""

    @abstractmethod
    def splits(self) -> dict[str, Any]:
        """The content of splits.json."""

    @abstractmethod
    def test_items(self) -> list[dict[str, str]]:
        """The `image` and `group` of each item of `test`, in its order."""

    @abstractmethod
    def seen(self) -> ImageSet:
        """All that training draws on, be it through synthetic images."""

    @abstractmethod
    def held_out(self) -> ImageSet: ...

    @property
    def progress(self) -> float:
        """The share of the training's budget that is spent, from 0 to 1."""
        assert self.trainer is not None
        return cast(Recipe, self.trainer.lightning_module).clock.progress

    def previews(self) -> dict[str, Any]:
        """Pictures of the data as the model will get it, by name."""
        return {}

    def train_dataloader(self) -> DataLoader[Batch]:
        trainer = self.trainer
        assert trainer is not None
        module = cast(Recipe, trainer.lightning_module)
        size, ranks = module.images_loaded, trainer.world_size
        on_gpu = module.device.type == "cuda"
        workers = self.workers
        if workers is None:  # on a CPU, workers would only take cores from the network
            workers = min(6, (os.cpu_count() or 1) // trainer.num_devices - 1) if on_gpu else 0
        return DataLoader(
            _Stream(self.batch, size),
            batch_size=None,
            sampler=_Starts((module.clock.step * ranks + trainer.global_rank) * size, ranks * size),
            num_workers=max(0, workers),
            pin_memory=on_gpu,
            worker_init_fn=_start_worker,
        )


class _Stream(Dataset[Batch]):
    def __init__(self, batch: Callable[[int, int], Batch], size: int) -> None:
        self.batch, self.size = batch, size

    def __getitem__(self, start: int) -> Batch:
        return self.batch(start, self.size)


class _Starts:
    def __init__(self, first: int, stride: int) -> None:
        self.first, self.stride = first, stride

    def __iter__(self) -> Iterator[int]:
        return count(self.first, self.stride)


def _start_worker(index: int) -> None:
    os.setpgrp()  # out of Ctrl-C's reach, so that the trainer can finish its step and save
    cv2.setNumThreads(0)
