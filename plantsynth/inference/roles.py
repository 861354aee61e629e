"""What tasks and callbacks may ask of a trained model. Images run from −1 to 1."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from lightning import LightningModule
from torch import Tensor, nn

from plantsynth.inference.stitching import Corners


class Model(LightningModule, ABC):
    """Any model that a checkpoint can hold. `step` and `seconds` say how long it has trained."""

    role: ClassVar[str]  # what it is, in words for results.json and for error messages
    training_only: ClassVar[tuple[str, ...]] = ()  # networks that inference does without
    step = 0
    seconds = 0.0

    @abstractmethod
    def networks(self) -> dict[str, nn.Module]:
        """The networks whose sizes are reported."""


class RootModel(Model):
    """A model of root images. Its DataModule's `model_arguments` gives the arguments.

    Args:
        tile: the side of the tiles that it trains on.
        scale: the factor by which its images are resized before tiling.
        soil_colour: the mean RGB of its training soil.
    """

    def __init__(self, tile: int, scale: float, soil_colour: Sequence[float], **rest: Any) -> None:
        super().__init__(**rest)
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


class PlantModel(Model):
    """A model of seedlings. Its DataModule's `model_arguments` gives the arguments.

    Args:
        classes: the names of the classes, in the order of their labels.
        size: the side of its images.
        framing: how plants are placed in them, `fit` or `true_size`.
    """

    def __init__(self, classes: Sequence[str], size: int, framing: str, **rest: Any) -> None:
        super().__init__(**rest)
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
