"""FID, KID and diversity against held-out real images, beside what real images themselves score."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from plantsynth.common.errors import check_count
from plantsynth.common.progress import say
from plantsynth.common.ranks import batches, sharded
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT
from plantsynth.data.plants import Plants
from plantsynth.data.regions import Region
from plantsynth.data.tensors import to_pixels, to_signed
from plantsynth.data.tiles import Tile, rooted_tiles, roots_on_black, spread
from plantsynth.inference.roles import Model, RootGeneratorModel, SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE
from plantsynth.inference.scanning import paint_tiles
from plantsynth.metrics.distances import fid, kid
from plantsynth.metrics.diversity import density_and_coverage
from plantsynth.networks.extractor import shared_extractor

from .base import DataModule, Scorer, Scoring
from .samples import SampleScorer, scored_samples

FEWEST_IMAGES = 4
Images = Callable[[slice], Tensor]


class RealSets(NamedTuple):
    """The real images that a generator is compared with."""

    size: int  # of every set, since FID's bias depends on it
    held_out: Images
    references: dict[str, Images]  # scored against `held_out` as the samples are


class FidKid[Scored: Model, Part](Scorer[Scored, Part]):
    """The real images' features are worked out once for the validations, and once for the test.

    Args:
        extractor: The `name` and `size` of the network whose features are compared.
        count: The most images in each set.
    """

    def __init__(self, extractor: dict[str, Any], count: int) -> None:
        super().__init__()
        check_count("callbacks.fid_kid.count", count, FEWEST_IMAGES)
        self.extractor_options, self.most = extractor, count
        self.known: dict[str, tuple[Tensor, dict[str, float]]] = {}  # features, reference scores

    def prepare(self, model: Scored, data: DataModule) -> None:
        self.extractor = shared_extractor(**self.extractor_options)

    @abstractmethod
    def real_sets(self, scoring: Scoring[Scored, Part]) -> RealSets: ...

    @abstractmethod
    def fakes(self, scoring: Scoring[Scored, Part]) -> dict[str, Images]:
        """The generated sets, by the suffix of their scores."""

    def score(self, scoring: Scoring[Scored, Part]) -> dict[str, float]:
        count, held_out, references = self.real_sets(scoring)
        if count < FEWEST_IMAGES:
            if scoring.is_test:
                say(f"No FID or KID: they need {FEWEST_IMAGES} held-out images, not {count}")
            return {}
        extract = partial(self._extract, count=count, device=scoring.model.device)
        if scoring.prefix not in self.known:
            real = extract(held_out)
            scores: dict[str, float] = {}
            for name, images in references.items():
                scores |= _distances(real, extract(images), f"_{name}")
            self.known[scoring.prefix] = real, scores
        real, scores = self.known[scoring.prefix]
        for suffix, images in self.fakes(scoring).items():
            scores = scores | _distances(real, extract(images), suffix)
        if scoring.is_test:
            self.notes |= {"extractor": str(self.extractor), "fid_kid_count": count}
        return {f"{scoring.prefix}/{name}": value for name, value in scores.items()}

    def _extract(self, images: Images, count: int, device: torch.device) -> Tensor:
        extractor = self.extractor.to(device)

        @torch.no_grad()
        def features(rows: slice) -> Tensor:
            return extractor(images(rows).to(device)).cpu()

        return torch.cat(sharded("features", features, batches(count, BATCH_SIZE)))


class RootFidKid(FidKid[RootGeneratorModel, list[Region]]):
    """`floor` is real training roots; `flat` is the held-out masks in the mean root colour."""

    def real_sets(self, scoring: Scoring[RootGeneratorModel, list[Region]]) -> RealSets:
        parts = scoring.held_out, scoring.data.train
        held_out, others = (rooted_tiles(part, scoring.model.tile) for part in parts)
        if not others:  # all of the data is new to the model: one half is the other's floor
            held_out, others = held_out[::2], held_out[1::2]
        count = min(self.most, len(held_out), len(others))
        self.tiles, others = spread(held_out, count), spread(others, count)

        def flat(rows: slice) -> Tensor:
            roots = [tile.pixels()[tile.labels() == ROOT] for tile in spread(others, 32)]
            colour = np.concatenate(roots).mean(0).astype(np.uint8)
            return to_signed(roots_on_black(colour, _labels(self.tiles[rows])))

        return RealSets(count, _cut_outs(self.tiles), {"floor": _cut_outs(others), "flat": flat})

    def fakes(self, scoring: Scoring[RootGeneratorModel, list[Region]]) -> dict[str, Images]:
        """Cut out at the mask, as a dataset gets them; and `raw`, with the generated background."""

        @cache
        def painted(start: int, stop: int) -> Pixels:
            labels = _labels(self.tiles[start:stop])
            return to_pixels(paint_tiles(scoring.model, labels, range(start, stop)))

        def raw(rows: slice) -> Tensor:
            return to_signed(painted(rows.start, rows.stop))

        def cut_out(rows: slice) -> Tensor:
            labels = _labels(self.tiles[rows])
            return to_signed(roots_on_black(painted(rows.start, rows.stop), labels))

        return {"": cut_out, "_raw": raw} if scoring.is_test else {"": cut_out}


class PlantFidKid(FidKid[SeedlingGeneratorModel, Plants], SampleScorer):
    """All three sets have the same number of each class; `floor` is the real training images."""

    def real_sets(self, scoring: Scoring[SeedlingGeneratorModel, Plants]) -> RealSets:
        rarest = min(*scoring.data.train.counts(), *scoring.held_out.counts())
        each = min(rarest, max(1, self.most // len(scoring.model.classes)))
        held_out, others = scoring.held_out.balanced(each), scoring.data.train.balanced(each)
        return RealSets(len(held_out), held_out.images, {"floor": others.images})

    def fakes(self, scoring: Scoring[SeedlingGeneratorModel, Plants]) -> dict[str, Images]:
        return {"": partial(scored_samples, scoring.model)}


def _distances(real: Tensor, other: Tensor, suffix: str) -> dict[str, float]:
    scores = {}
    for metric in (kid, fid):
        key = metric.__name__ + suffix
        scores[key], scores[f"{key}_margin"] = metric(real, other)
    density, coverage = density_and_coverage(real, other)
    return scores | {f"density{suffix}": density, f"coverage{suffix}": coverage}


def _labels(tiles: Sequence[Tile]) -> Pixels:
    return np.stack([tile.labels() for tile in tiles])


def _cut_outs(tiles: Sequence[Tile]) -> Images:
    return lambda rows: to_signed(
        np.stack([roots_on_black(tile.pixels(), tile.labels()) for tile in tiles[rows]])
    )
