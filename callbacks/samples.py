"""The one stream of samples that all of a seedling generator's scores are measured on."""

from abc import ABC
from functools import cache
from typing import Any

import torch
from torch import Tensor

from plantsynth.data.plants import Plants
from plantsynth.data.tensors import to_bytes, to_signed
from plantsynth.inference.roles import SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE, sample

from .base import Scorer

KEPT_SAMPLES = 4096  # later ones are only streamed past the judge


def scored_labels(model: SeedlingGeneratorModel, rows: slice) -> Tensor:
    return torch.arange(rows.start, rows.stop) % len(model.classes)


class SampleScorer(Scorer[SeedlingGeneratorModel, Plants], ABC):
    """Scorers of this kind share their samples, for as long as a validation or test lasts."""

    def on_validation_start(self, *_: Any) -> None:
        _kept_batch.cache_clear()

    def on_test_start(self, *_: Any) -> None:
        _kept_batch.cache_clear()

    def teardown(self, *_: Any, **__: Any) -> None:
        _kept_batch.cache_clear()


def scored_samples(model: SeedlingGeneratorModel, rows: slice) -> Tensor:
    """One batch, or the start of one, rounded to bytes as a saved image would be."""
    draw = _kept_batch if rows.start < KEPT_SAMPLES else _batch
    return to_signed(draw(model, rows.start)[: rows.stop - rows.start])


def _batch(model: SeedlingGeneratorModel, start: int) -> Tensor:
    labels = scored_labels(model, slice(start, start + BATCH_SIZE))
    return to_bytes(sample(model, labels, "scored", start).images)


_kept_batch = cache(_batch)
