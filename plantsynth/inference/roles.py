"""What tasks and callbacks may ask of a trained model. Images run from −1 to 1."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from lightning import LightningModule
from torch import Tensor, nn

from plantsynth.common.hardware import inference
from plantsynth.data.images import Pixels
from plantsynth.data.poses import warp
from plantsynth.data.tensors import to_signed
from plantsynth.inference.stitching import Corners


class Model(LightningModule, ABC):
    """Any model that a checkpoint can hold. `step` and `seconds` say how long it has trained."""

    role: ClassVar[str]  # what it is, in words for results.json and for error messages
    training_only: ClassVar[tuple[str, ...]] = ()  # networks that inference does without
    unstored: ClassVar[tuple[str, ...]] = ()  # arguments for networks that no checkpoint holds
    step = 0
    seconds = 0.0

    @abstractmethod
    def networks(self) -> dict[str, nn.Module]:
        """The networks whose sizes are reported."""


class RootModel(Model):
    """A model of root images. Its DataModule's `model_arguments` gives the arguments.

    Args:
        tile: The side of the tiles that it trains on.
        scale: The factor by which its images are resized before tiling.
        soil_colour: The mean RGB of its training soil.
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
        classes: The names of the classes, in the order of their labels.
        size: The side of its images.
        framing: How plants are placed in them, `fit`, `true_size` or `random_size`.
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
    margin: ClassVar[float] = 1.5  # the side of the squares that it is given, relative to `size`

    @property
    def is_calibrated(self) -> bool:
        """Whether the softmax of its logits is a probability."""
        return False

    @abstractmethod
    def classify(self, images: Tensor) -> Tensor:
        """Logits, for images of any size."""

    def recognise(self, squares: Pixels, remember: bool = False) -> Tensor:
        """Logits on the CPU, for photos in the frame of its training.

        `remember` says that the same photos will come again, so that caching is worth its space.
        """
        with inference(self.device):
            images = warp(
                to_signed(squares, self.device), torch.zeros(len(squares)), size=self.size
            )
            return self.classify(images).float().cpu()
