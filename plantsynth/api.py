"""plantsynth in notebooks and in other people's training loops. Images are H×W×C bytes.

>>> from plantsynth.api import RootSegmenter
>>> mask = RootSegmenter("runs/unet").segment(image)
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from hydra.utils import instantiate
from PIL import Image, ImageOps
from torch import Tensor
from torch.utils.data import Dataset

from plantsynth.common.errors import UserError, check_choice, check_count
from plantsynth.common.hardware import pick_device
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.depth import Levels, levels_of
from plantsynth.data.images import Mask, Pixels, check_scale, read_extent, read_rgb
from plantsynth.data.masks import ROOT
from plantsynth.data.plant_frames import working_copy
from plantsynth.data.provenance import ImageSet
from plantsynth.data.scans import load_masks, load_pictures
from plantsynth.inference.classifying import Classifier, Prediction
from plantsynth.inference.measuring import is_verified
from plantsynth.inference.rendering import lay_on_soil, transparent_roots
from plantsynth.inference.roles import (
    ClassifierModel,
    RootGeneratorModel,
    SeedlingGeneratorModel,
    SegmenterModel,
)
from plantsynth.inference.sampling import class_plants
from plantsynth.inference.scanning import find_roots
from plantsynth.metrics.centrelines import find_centrelines
from plantsynth.metrics.traits import TraitMeter
from plantsynth.plots.overlays import overlay
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.composer import Composer, as_node
from plantsynth.runs.experiment import load_experiment
from plantsynth.synthesis.scenes import Scene
from plantsynth.tasks.expand import pair_maker
from plantsynth.tasks.generate import open_backdrop
from plantsynth.tasks.scenes import scene_maker

__all__ = [
    "RootGenerator",
    "RootSegmenter",
    "SeedlingClassifier",
    "SeedlingGenerator",
    "SyntheticRoots",
    "UserError",
    "draw_scenes",
    "load_experiment",
    "measure_roots",
    "overlay_roots",
]

Location = str | PathLike[str]
Picture = Location | Image.Image


class SeedlingClassifier:
    """Names the class of a photo.

    Args:
        run: The run folder or checkpoint of a `seedling_classifier` or a `judge`.
        accelerator: `auto`, `cpu` or `gpu`.
    """

    def __init__(self, run: Location, accelerator: str = "auto") -> None:
        checkpoint = read_checkpoint(Path(run))
        self.model = restore_model(checkpoint, ClassifierModel, pick_device(accelerator))
        self._classifier = Classifier(self.model, checkpoint)
        self.classes, self.is_calibrated = self.model.classes, self._classifier.is_calibrated

    def classify(self, image: Pixels | Picture) -> Prediction:
        """Its `name`, `confidence` and `probabilities`, as `task=classify` finds them."""
        square = self._classifier.frame.of(working_copy(_as_pixels(image)))
        return self._classifier.predict([square])[0]


class SeedlingGenerator:
    """Draws plants.

    Args:
        run: The run folder or checkpoint of a seedling generator.
        accelerator: `auto`, `cpu` or `gpu`.
    """

    def __init__(self, run: Location, accelerator: str = "auto") -> None:
        checkpoint = read_checkpoint(Path(run))
        self.model = restore_model(checkpoint, SeedlingGeneratorModel, pick_device(accelerator))
        self.classes, self._held_out = self.model.classes, ImageSet(checkpoint.get("held_out", ()))

    def sample(
        self,
        name: str,
        count: int,
        seed: int = 0,
        background: Location = "black",
        **controls: float,
    ) -> Pixels:
        """The plants of one class that `task=generate` writes with the same seed."""
        check_choice("name", name, self.classes)
        check_count("count", count)
        label = self.classes.index(name)
        with open_backdrop(self.model, str(background), self._held_out, seed) as (backdrop, _):
            plants = class_plants(self.model, label, count, seed, controls)
            return np.stack([backdrop(plant, label, n)[0] for n, plant in enumerate(plants)])


def draw_scenes(
    soils: Location,
    checkpoint: Location | None = None,
    photos: Location | None = None,
    count: int = 500,
    overrides: Sequence[str] = (),
) -> Iterator[tuple[Scene, list[str]]]:
    """The scenes that `task=scenes` would write, each with the class names of its plants.

    The plants are a generator's, or are cut out of labelled `photos`. `overrides` are that task's,
    such as `size=640`.
    """
    config = Composer().resolve(["task=scenes", *overrides])
    config |= {"soils": str(soils), "checkpoint": checkpoint and str(checkpoint), "count": count}
    config["data"]["root"] = photos and str(photos)
    with scene_maker(as_node(config)) as (maker, classes, _):
        for number in range(count):
            scene = maker.scene(number)[1]
            yield scene, [classes[label] for label in scene.labels]


class RootGenerator:
    """Paints roots onto masks.

    Args:
        run: The run folder or checkpoint of a `cyclegan` or a `root_paired`.
        accelerator: `auto`, `cpu` or `gpu`.
    """

    def __init__(self, run: Location, accelerator: str = "auto") -> None:
        device = pick_device(accelerator)
        self.model = restore_model(read_checkpoint(Path(run)), RootGeneratorModel, device)
        self.paste = instantiate(Composer().resolve(["task=render"])["composite"])

    def render(self, mask: Mask | Picture, soils: Location | None = None, seed: int = 0) -> Pixels:
        """Roots where `mask` is true: RGBA on a clear background, or RGB on `soils`."""
        picture = transparent_roots(self.model, _as_mask(mask).astype(np.uint8), self.paste, seed)
        if soils is None:
            return picture
        lay_on_soil(picture, load_pictures(Path(soils)), self.paste, numpy_rng(seed))
        return picture[..., :3]


class RootSegmenter:
    """Finds the roots in images of any size.

    Args:
        run: The run folder or checkpoint of a `root_segmenter` or a `unet`.
        accelerator: `auto`, `cpu` or `gpu`.
    """

    def __init__(self, run: Location, accelerator: str = "auto") -> None:
        device = pick_device(accelerator)
        checkpoint = read_checkpoint(Path(run))
        self.model = restore_model(checkpoint, SegmenterModel, device)
        self._levels = checkpoint.get("data", {}).get("levels")
        self.is_verified = is_verified(checkpoint)  # scored against real labels in its training

    def segment(self, image: Pixels | Picture, scale: float | None = None) -> Mask:
        """True where there is root. A file or a PIL image is read as `task=segment` reads it."""
        check_scale("scale", scale)
        return find_roots(self.model, _as_pixels(image, self._levels), scale).view(bool)


def measure_roots(
    mask: Mask | Picture,
    dpi: float | None = None,
    diameter_ranges: Sequence[float] | None = None,
) -> dict[str, float]:
    """The mask's row of traits.csv: in mm with `dpi`, and else in pixels."""
    return TraitMeter(dpi, diameter_ranges).measure(_as_mask(mask))


def overlay_roots(image: Pixels | Picture, mask: Mask | Picture) -> Pixels:
    """The image with the mask and its centrelines drawn over it, as in overlays/."""
    pixels, roots = _as_pixels(image), _as_mask(mask)
    if pixels.shape[:2] != roots.shape:
        raise UserError(f"the image's shape is {pixels.shape[:2]}, but the mask's is {roots.shape}")
    return overlay(pixels, roots, find_centrelines(roots).points)


class SyntheticRoots(Dataset[tuple[Tensor, Tensor]]):
    """The pairs that `task=expand` would write, made when asked for, on the CPU.

    Each is a 3×H×W image from 0 to 1 and an H×W mask of 0 and 1. `overrides` are that task's, such
    as `composite=paste`. Set `epoch` before each pass for pairs that have not been seen before.
    With `masks=None` the roots are drawn.
    """

    def __init__(
        self,
        masks: Location | None,
        soils: Location,
        checkpoint: Location | None = None,
        count: int = 10_000,
        overrides: Sequence[str] = (),
    ) -> None:
        config = Composer().resolve(["task=expand", *overrides])
        paths = {"masks": masks, "soils": soils, "checkpoint": checkpoint}
        config |= {key: str(path) for key, path in paths.items() if path}
        self.maker, _ = pair_maker(as_node(config), torch.device("cpu"))
        self.count, self.epoch = count, 0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        number = self.epoch * self.count + range(self.count)[index]
        ((image, labels),) = self.maker.pairs([number])
        return torch.tensor(image).permute(2, 0, 1) / 255, torch.tensor(labels).long()


def _as_mask(mask: Mask | Picture) -> Mask:
    if isinstance(mask, str | PathLike | Image.Image):
        with _as_file(mask) as file:
            mask = load_masks(file)[0].labels() == ROOT
    if not isinstance(mask, np.ndarray) or mask.ndim != 2 or mask.dtype != bool:
        raise UserError("mask must be a file, a PIL image, or an H×W array of booleans")
    return mask


def _as_pixels(image: Pixels | Picture, trained_levels: Levels | None = None) -> Pixels:
    if isinstance(image, str | PathLike | Image.Image):
        with _as_file(image) as file:
            image = read_rgb(file, levels=levels_of([read_extent(file)], trained_levels))
    if not isinstance(image, np.ndarray) or image.shape[2:] != (3,) or image.dtype != np.uint8:
        raise UserError("image must be a file, a PIL image, or an H×W×3 array of RGB bytes")
    return image


@contextmanager
def _as_file(picture: Picture) -> Iterator[Path]:
    """A PIL image goes through a file, so that it is read by the same rules."""
    if not isinstance(picture, Image.Image):
        if not Path(picture).is_file():
            raise UserError(f"{picture} is not a file")
        yield Path(picture)
        return
    with TemporaryDirectory() as folder:
        is_png = picture.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
        file = Path(folder, "image.png" if is_png else "image.tif")
        (ImageOps.exif_transpose(picture) or picture).save(file, compress_level=0)
        yield file
