"""FID, KID and diversity against held-out real images, beside what real images themselves score."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from plantsynth.datamodules.base import SplitDataModule
from torch import Tensor

from plantsynth.common.errors import check_count
from plantsynth.common.progress import say
from plantsynth.common.ranks import batches, sharded
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT
from plantsynth.data.plants import Plants
from plantsynth.data.scans import Region
from plantsynth.data.tensors import to_pixels, to_signed
from plantsynth.data.tiles import Tile, rooted_tiles, roots_on_black, spread
from plantsynth.inference.roles import RootGeneratorModel, SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE
from plantsynth.inference.scanning import paint_tiles
from plantsynth.metrics.distances import fid, kid
from plantsynth.metrics.diversity import density_and_coverage
from plantsynth.networks.extractor import shared_extractor
from plantsynth.training.evaluation import Evaluation, Model, Part, Scene

from .samples import scored_samples

FEWEST_IMAGES = 4
Images = Callable[[slice], Tensor]


class FidKid(Evaluation[Model, Part]):
    """Every set has the same count, since FID's bias depends on it. Real features are kept."""

    def __init__(self, extractor: dict[str, Any], count: int) -> None:
        check_count("callbacks.fid_kid.count", count, FEWEST_IMAGES)
        self.extractor_options, self.most = extractor, count
        self.features: dict[str, Tensor] = {}
        self.reference_scores: dict[str, float] = {}

    def prepare(self, model: Model, data: SplitDataModule[Part]) -> None:
        self.extractor = shared_extractor(**self.extractor_options)
        self.count, self.real, self.references = self.choose(model, data)
        if self.count < FEWEST_IMAGES:
            say(f"No FID or KID: they need {FEWEST_IMAGES} held-out images, not {self.count}")

    @abstractmethod
    def choose(
        self, model: Model, data: SplitDataModule[Part]
    ) -> tuple[int, Images, dict[str, Images]]:
        """How many images to compare, the held-out ones, and other sets to score against them."""

    @abstractmethod
    def fakes(self, scene: Scene[Model, Part]) -> dict[str, Images]:
        """The generated sets, by the suffix of their scores."""

    def evaluate(self, scene: Scene[Model, Part]) -> dict[str, float]:
        if self.count < FEWEST_IMAGES:
            return {}
        model = scene.model
        if not self.features:
            for name, images in {"real": self.real, **self.references}.items():
                self.features[name] = self._extract(images, model.device)
            for name in self.references:
                self.reference_scores |= self._distances(name, f"_{name}")
        scores = dict(self.reference_scores)
        for suffix, images in self.fakes(scene).items():
            self.features["fake"] = self._extract(images, model.device)
            scores |= self._distances("fake", suffix)
        scene.notes |= {"extractor": str(self.extractor), "fid_kid_count": self.count}
        return {f"{scene.data.test_name}/{name}": value for name, value in scores.items()}

    def _distances(self, name: str, suffix: str) -> dict[str, float]:
        scores = {}
        for metric in (kid, fid):
            key = metric.__name__ + suffix
            scores[key], scores[f"{key}_margin"] = metric(
                self.features["real"], self.features[name]
            )
        density, coverage = density_and_coverage(self.features["real"], self.features[name])
        return scores | {f"density{suffix}": density, f"coverage{suffix}": coverage}

    def _extract(self, images: Images, device: torch.device) -> Tensor:
        extractor = self.extractor.to(device)

        @torch.no_grad()
        def features(rows: slice) -> Tensor:
            return extractor(images(rows).to(device)).cpu()

        return torch.cat(sharded("features", features, batches(self.count, BATCH_SIZE)))


class RootFidKid(FidKid[RootGeneratorModel, list[Region]]):
    """`floor` is real training roots; `flat` is the held-out masks in the mean root colour."""

    def choose(
        self, model: RootGeneratorModel, data: SplitDataModule[list[Region]]
    ) -> tuple[int, Images, dict[str, Images]]:
        held_out, others = (rooted_tiles(part, model.tile) for part in (data.test, data.train))
        if not others:  # all of the data is new to the model: one half is the other's floor
            held_out, others = held_out[::2], held_out[1::2]
        count = min(self.most, len(held_out), len(others))
        self.tiles, others = spread(held_out, count), spread(others, count)

        def flat(rows: slice) -> Tensor:
            roots = [tile.pixels()[tile.labels() == ROOT] for tile in spread(others, 32)]
            colour = np.concatenate(roots).mean(0).astype(np.uint8)
            return to_signed(roots_on_black(colour, _labels(self.tiles[rows])))

        return count, _cut_outs(self.tiles), {"floor": _cut_outs(others), "flat": flat}

    def fakes(self, scene: Scene[RootGeneratorModel, list[Region]]) -> dict[str, Images]:
        """Cut out at the mask, as a dataset gets them; and `raw`, with the generated background."""

        @cache
        def painted(start: int, stop: int) -> Pixels:
            labels = _labels(self.tiles[start:stop])
            return to_pixels(paint_tiles(scene.model, labels, range(start, stop)))

        def raw(rows: slice) -> Tensor:
            return to_signed(painted(rows.start, rows.stop))

        def cut_out(rows: slice) -> Tensor:
            labels = _labels(self.tiles[rows])
            return to_signed(roots_on_black(painted(rows.start, rows.stop), labels))

        return {"": cut_out, "_raw": raw} if scene.final else {"": cut_out}


class PlantFidKid(FidKid[SeedlingGeneratorModel, Plants]):
    """All three sets have the same number of each class; `floor` is the real training images."""

    def choose(
        self, model: SeedlingGeneratorModel, data: SplitDataModule[Plants]
    ) -> tuple[int, Images, dict[str, Images]]:
        rarest = min(*data.train.counts(), *data.test.counts())
        each = min(rarest, max(1, self.most // len(model.classes)))
        held_out, others = data.test.balanced(each), data.train.balanced(each)
        return len(held_out), held_out.images, {"floor": others.images}

    def fakes(self, scene: Scene[SeedlingGeneratorModel, Plants]) -> dict[str, Images]:
        return {"": partial(scored_samples, scene)}


def _labels(tiles: Sequence[Tile]) -> Pixels:
    return np.stack([tile.labels() for tile in tiles])


def _cut_outs(tiles: Sequence[Tile]) -> Images:
    return lambda rows: to_signed(
        np.stack([roots_on_black(tile.pixels(), tile.labels()) for tile in tiles[rows]])
    )
