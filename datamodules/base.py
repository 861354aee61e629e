"""The base of every DataModule here."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from lightning import LightningDataModule

from plantsynth.common.cores import usable_cores
from plantsynth.common.errors import UserError, check_count
from plantsynth.data.provenance import ImageSet
from plantsynth.runs.schedule import training_progress

from .loaders import Batch as Batch
from .loaders import EpochLoader

MOST_WORKERS = 6


class SplitDataModule[Part](LightningDataModule, ABC):
    """Real data in training, validation and test parts, and an endless stream of batches.

    Args:
        seed: Of the order of the samples, and of their augmentation.
        workers: The loader's processes. None takes none on a CPU, and up to six for each GPU.
        batch_size: The images of one step, on all devices together. A task sets it to the
            model's `images_per_step`.
    """

    train: Part
    val: Part
    test: Part
    test_name = "test"  # the prefix of the scores measured on `test`

    def __init__(self, seed: int, workers: int | None, batch_size: int | None = None) -> None:
        super().__init__()
        check_count("data.workers", workers or 0, 0)
        self.seed, self.workers, self.batch_size = seed, workers, batch_size
        self.trained_on: ImageSet | None = None  # what the model saw, when it is only evaluated
        self.inherited = ImageSet()  # what the model that is fine-tuned has seen
        self.is_loaded = False
        self.loader: EpochLoader | None = None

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

    @abstractmethod
    def val_batches(self) -> Iterable[Any]:
        """The validation part, unaugmented. Every rank gets all of it."""

    @abstractmethod
    def test_batches(self) -> Iterable[Any]:
        """The test part, in its order. Every rank gets all of it."""

    def on_device(self, batch: Batch) -> Batch:
        """Finishes a training batch on the training device."""
        return batch

    def previews(self) -> dict[str, Any]:
        """Pictures of the data as the model will get it, by name."""
        return {}

    @property
    def progress(self) -> float:
        """The share of the training's budget that is spent. Loader workers cannot know it."""
        assert self.trainer is not None
        return training_progress(self.trainer)

    def prepare_data(self) -> None:
        """Decodes the images into the cache. Each is decoded by one rank, and mapped by all."""
        self.setup("fit")

    def setup(self, stage: str) -> None:
        if not self.is_loaded:
            self.load(self.trained_on)
            self.is_loaded = True

    def train_dataloader(self) -> EpochLoader:
        trainer, workers = self.trainer, self.workers
        assert trainer is not None
        if self.batch_size is None:
            raise UserError("set the DataModule's batch_size to the model's images_per_step")
        if workers is None:  # on a CPU, workers would only take cores from the network
            spare = max(0, usable_cores() // trainer.num_devices - 1)
            workers = 0 if trainer.strategy.root_device.type == "cpu" else min(MOST_WORKERS, spare)
        self.loader = EpochLoader(self.batch, self.batch_size, self.epoch_size(), workers, trainer)
        return self.loader

    def val_dataloader(self) -> Iterable[Any]:
        return self.val_batches()

    def test_dataloader(self) -> Iterable[Any]:
        return self.test_batches()

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        return self.on_device(batch) if self.trainer and self.trainer.training else batch

    def teardown(self, stage: str) -> None:
        if self.loader is not None:
            self.loader.close()

    def on_exception(self, exception: BaseException) -> None:
        self.teardown("fit")

    def __getstate__(self) -> dict[str, Any]:
        """A loader worker that is spawned gets the data, and nothing of the training."""
        return self.__dict__ | {"trainer": None, "loader": None}
