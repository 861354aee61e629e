"""The one stream of samples that all of a seedling generator's scores are measured on."""

import torch
from torch import Tensor

from plantsynth.data.plants import Plants
from plantsynth.data.tensors import to_bytes, to_signed
from plantsynth.inference.roles import SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE, sample
from plantsynth.training.evaluation import Scene

KEPT_SAMPLES = 4096  # later ones are only streamed past the judge


def scored_labels(model: SeedlingGeneratorModel, rows: slice) -> Tensor:
    return torch.arange(rows.start, rows.stop) % len(model.classes)


def scored_samples(scene: Scene[SeedlingGeneratorModel, Plants], rows: slice) -> Tensor:
    """One batch, or the start of one, rounded to bytes as a saved image would be."""
    key = "samples", rows.start
    pixels = scene.shared.get(key)
    if pixels is None:
        labels = scored_labels(scene.model, slice(rows.start, rows.start + BATCH_SIZE))
        pixels = to_bytes(sample(scene.model, labels, "scored", rows.start).images)
        if rows.start < KEPT_SAMPLES:
            scene.shared[key] = pixels
    return to_signed(pixels[: rows.stop - rows.start])
