"""What tasks and callbacks may ask of a trained model. Images run from −1 to 1."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from plantsynth.inference.stitching import Corners
from plantsynth.training.module import Recipe


class RootModel(Recipe):
    """`tile`, `scale` and `soil_colour` describe the data that it was trained on."""

    def __init__(
        self, batch_size: int, tile: int, scale: float, soil_colour: Sequence[float]
    ) -> None:
        super().__init__(batch_size)
        self.tile, self.scale, self.soil_colour = tile, scale, tuple(soil_colour)


class RootGeneratorModel(RootModel):
    role = "root generator"
    # How far a pixel's colour can depend on the mask. None if all of the tile takes part.
    reach: int | None = None

    @abstractmethod
    def paint(self, masks: Tensor, seeds: Sequence[int], corners: Corners) -> Tensor:
        """From white roots on black to textured roots on black.

        Tiles with one seed are windows, at their `corners`, on one and the same picture.
        """


class SegmenterModel(RootModel):
    role = "root segmenter"

    @abstractmethod
    def root_probability(self, images: Tensor) -> Tensor:
        """N×1×H×W."""


class PlantModel(Recipe):
    """`classes`, `size` and `framing` describe the data that it was trained on."""

    def __init__(self, batch_size: int, classes: Sequence[str], size: int, framing: str) -> None:
        super().__init__(batch_size)
        self.classes, self.size, self.framing = list(classes), size, framing


class Control(NamedTuple):
    """An input of a seedling generator that users may set, and the range to show it over."""

    name: str
    low: float
    high: float


class SeedlingGeneratorModel(PlantModel):
    role = "seedling generator"
    controls: Sequence[Control] = ()

    @abstractmethod
    def draw_latents(self, labels: Tensor, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        """Random noise, and random values of the controls (N × controls), on the CPU."""

    @abstractmethod
    def decode(self, labels: Tensor, noise: Tensor, controls: Tensor) -> Tensor:
        """Plants on black."""

    @abstractmethod
    def confidence(self, images: Tensor, labels: Tensor) -> Tensor:
        """The model's own belief, from 0 to 1, that each image shows its intended class."""


class ClassifierModel(PlantModel):
    role = "seedling judge"

    @abstractmethod
    def classify(self, images: Tensor) -> Tensor:
        """Logits, for images of any size."""
