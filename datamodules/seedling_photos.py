"""Photos for a classifier that works out each one's features once."""

import numpy as np
import torch

from plantsynth.common.randomness import shuffled_stream
from plantsynth.common.ranks import batches
from plantsynth.data.plant_augment import draw_chances
from plantsynth.data.plants import UNLABELLED, Plants
from plantsynth.data.provenance import ImageSet

from .base import Batch
from .loaders import LazyBatches
from .seedling_splits import SeedlingSplits


class SeedlingPhotos(SeedlingSplits):
    """A training batch holds no pictures, but row numbers: of `real`, and then of `synthetic`.

    Args:
        **keys: The arguments of `SeedlingSplits`.
    """

    def load(self, trained_on: ImageSet | None = None) -> None:
        self.read()
        self.divide(trained_on)
        if trained_on is None:
            found = (plants for plants, _ in self.unlabelled_photos())
            self.pool = [plants.relabelled(np.full(len(plants), UNLABELLED)) for plants in found]

    @property
    def real(self) -> list[Plants]:
        return [self.train, *self.pool]

    def batch(self, start: int, count: int) -> Batch:
        def drawn(size: int, stream: str) -> torch.Tensor:
            return torch.tensor(shuffled_stream(size, start, count, stream, self.seed))

        rows = drawn(self.epoch_size(), "real")
        if self.synthetic:
            made = self.epoch_size() + drawn(len(self.synthetic), "synthetic")
            rows = made.where(draw_chances(count, self.seed, start) < self.synthetic_share, rows)
        return {"rows": rows}

    def epoch_size(self) -> int:
        return sum(map(len, self.real))

    def val_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.val)

    def test_batches(self) -> LazyBatches[slice]:
        return _in_batches(self.test)


def _in_batches(plants: Plants) -> LazyBatches[slice]:
    def stored(rows: slice) -> Batch:
        pixels = plants.pixels[plants.chosen[rows]]
        return {"pixels": torch.from_numpy(pixels), "label": torch.tensor(plants.labels[rows])}

    return LazyBatches(stored, batches(len(plants), 64))
