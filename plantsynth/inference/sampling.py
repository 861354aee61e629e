"""Drawing plants from a seedling generator."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from plantsynth.common.errors import UserError, check_range
from plantsynth.common.hardware import inference
from plantsynth.common.randomness import torch_rng
from plantsynth.data.images import Pixels, brightest
from plantsynth.data.poses import PLANT_LEVEL
from plantsynth.data.tensors import to_pixels
from plantsynth.inference.roles import SeedlingGeneratorModel

BATCH_SIZE = 64


class Samples(NamedTuple):
    images: Tensor
    labels: Tensor
    controls: Tensor


def sample(
    model: SeedlingGeneratorModel,
    labels: Tensor,
    *key: object,
    fixed: Mapping[str, float] | None = None,
) -> Samples:
    """One plant for each label. The controls that are not `fixed` are drawn at random."""
    noise, controls = model.draw_latents(labels, torch_rng("sample", *key))
    for column, value in control_columns(model, fixed or {}).items():
        controls[:, column] = value
    return Samples(decode(model, labels, noise, controls), labels, controls)


def class_batch(
    model: SeedlingGeneratorModel, label: int, number: int, seed: int, fixed: Mapping[str, float]
) -> Samples:
    """Batch `number` of one class's endless supply."""
    return sample(model, torch.full((BATCH_SIZE,), label), seed, label, number, fixed=fixed)


def class_plants(
    model: SeedlingGeneratorModel, label: int, count: int, seed: int, fixed: Mapping[str, float]
) -> Pixels:
    """The first `count` of that supply."""
    numbers = range(math.ceil(count / BATCH_SIZE))
    drawn = (class_batch(model, label, number, seed, fixed) for number in numbers)
    return np.concatenate([to_pixels(batch.images) for batch in drawn])[:count]


def typical_plants(model: SeedlingGeneratorModel) -> Pixels:
    """A few of every class; the same on every call."""
    labels = torch.arange(max(BATCH_SIZE, len(model.classes))) % len(model.classes)
    parts = enumerate(labels.split(BATCH_SIZE))
    return np.concatenate(
        [to_pixels(sample(model, each, "typical", n).images) for n, each in parts]
    )


def decode(
    model: SeedlingGeneratorModel, labels: Tensor, noise: Tensor, controls: Tensor
) -> Tensor:
    device = model.device
    with inference(device):
        return model.decode(labels.to(device), noise.to(device), controls.to(device)).float()


def confidence(model: SeedlingGeneratorModel, images: Tensor, labels: Tensor) -> Tensor:
    with inference(model.device):
        return model.confidence(images.to(model.device), labels.to(model.device)).float().cpu()


def control_columns(model: SeedlingGeneratorModel, fixed: Mapping[str, float]) -> dict[int, float]:
    names = [control.name for control in model.controls]
    for name, value in fixed.items():
        if name not in names:
            raise UserError(f"this generator has no control {name}; it has: {', '.join(names)}")
        control = model.controls[names.index(name)]
        check_range(f"controls.{name}", value, control.low, control.high)
    return {names.index(name): value for name, value in fixed.items()}


def class_probability(logits: Tensor, labels: Tensor) -> Tensor:
    return logits.float().softmax(1)[torch.arange(len(labels)), labels]


def on_background(plants: Pixels, background: str) -> Pixels:
    """From plants on black; `transparent` adds an alpha channel."""
    if background == "black":
        return plants
    is_plant = brightest(plants)[..., None] > PLANT_LEVEL
    if background == "white":
        return np.where(is_plant, plants, np.uint8(255))
    return np.concatenate([plants, is_plant * np.uint8(255)], axis=-1)
