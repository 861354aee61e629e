"""Synthetic labelled root tiles: what `expand` writes, and what a training can draw afresh."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.randomness import derive_seed, numpy_rng, shuffled_stream
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL
from plantsynth.data.regions import Region
from plantsynth.data.tensors import to_pixels
from plantsynth.data.tiles import Tile, rooted_tiles, roots_on_black, soil_colour, turned
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.scanning import paint_tiles
from plantsynth.synthesis.compositing import Compositor
from plantsynth.synthesis.root_drawing import RootDrawing
from plantsynth.synthesis.soils import is_bare, soil_tiles

Pair = tuple[Pixels, Pixels]  # an image and its labels


class Sources(NamedTuple):
    number: int
    mask: Tile | None  # none for drawn roots
    soil: Tile
    turn: int


class Pairs(ABC):
    """Pair number i depends on the seed and on i alone.

    Args:
        soils: Soil tiles, soil scans, unlabelled photos or labelled images.
        tile: The side of a pair.
        seed: Of every choice.
    """

    def __init__(self, soils: Sequence[Region], tile: int, seed: int) -> None:
        self.soils, self.tile, self.seed = soil_tiles(soils, tile), tile, seed

    @abstractmethod
    def sources(self, number: int) -> Sources: ...

    @abstractmethod
    def jobs(self, sources: Sequence[Sources]) -> list[Callable[[], Pair]]:
        """Runs any network on all the sources at once. What is left can run on threads."""

    def pairs(self, numbers: Sequence[int]) -> list[Pair]:
        sources = [self.sources(number) for number in numbers]
        return [job() for job in self.jobs(sources)] if sources else []

    def _soil(self, rng: np.random.Generator) -> Tile:
        soil = self.soils[rng.integers(len(self.soils))]
        return moved if is_bare(moved := soil.jittered(rng)) else soil


class DrawnPairs(Pairs):
    """Procedural roots, which need no masks.

    Args:
        drawing: Draws them.
        soils, tile, seed: As in `Pairs`.
    """

    def __init__(self, drawing: RootDrawing, soils: Sequence[Region], tile: int, seed: int) -> None:
        super().__init__(soils, tile, seed)
        self.drawing = drawing

    def sources(self, number: int) -> Sources:
        rng = numpy_rng("sources", self.seed, number)
        return Sources(number, None, self._soil(rng), int(rng.integers(8)))

    def jobs(self, sources: Sequence[Sources]) -> list[Callable[[], Pair]]:
        return [partial(self._drawn, source) for source in sources]

    def _drawn(self, source: Sources) -> Pair:
        soil = turned(source.soil.pixels(), source.turn)
        rng = numpy_rng("drawing", self.seed, source.number)
        return self.drawing(soil, np.full(soil.shape[:2], SOIL, np.uint8), rng)[:2]


class PairMaker(Pairs):
    """Roots in the shapes of real masks.

    Args:
        generator: Paints them. Without one, they are cut out of the masks' own images.
        masks: The shapes.
        compositor: Lays the roots on the soil.
        soils, tile, seed: As in `Pairs`.
    """

    def __init__(
        self,
        generator: RootGeneratorModel | None,
        masks: Sequence[Region],
        soils: Sequence[Region],
        compositor: Compositor,
        tile: int,
        seed: int,
    ) -> None:
        self.generator, self.compositor = generator, compositor
        self.masks = rooted_tiles(masks, tile)
        if not self.masks:
            raise UserError("the masks show no roots")
        super().__init__(soils, tile, seed)
        self.home = generator.soil_colour if generator else soil_colour(self.masks)

    def sources(self, number: int) -> Sources:
        """The masks are used in turn, so that none repeats before all have been used."""
        rng = numpy_rng("sources", self.seed, number)
        mask = self.masks[shuffled_stream(len(self.masks), number, 1, "masks", self.seed)[0]]
        soil = self._soil(rng)
        return Sources(number, self.compositor.source(mask, rng), soil, int(rng.integers(8)))

    def jobs(self, sources: Sequence[Sources]) -> list[Callable[[], Pair]]:
        painted = zip(sources, self._roots(sources), strict=True)
        return [partial(self._on_soil, source, *roots) for source, roots in painted]

    def _roots(self, sources: Sequence[Sources]) -> list[Pair]:
        """Roots on black, with their labels."""
        shapes = [(source.mask, source.turn) for source in sources if source.mask]
        labels = np.stack([turned(mask.labels(), turn) for mask, turn in shapes])
        labels = (labels == ROOT).view(np.uint8)
        if self.generator is None:
            images = (turned(mask.pixels(), turn) for mask, turn in shapes)
            return list(zip(map(roots_on_black, images, labels), labels, strict=True))
        seeds = [derive_seed("texture", self.seed, source.number) for source in sources]
        return list(zip(to_pixels(paint_tiles(self.generator, labels, seeds)), labels, strict=True))

    def _on_soil(self, source: Sources, roots: Pixels, labels: Pixels) -> Pair:
        rng = numpy_rng("composite", self.seed, source.number)
        soil = turned(source.soil.pixels(), int(rng.integers(8)))
        return self.compositor(roots, labels, soil, self.home, rng)
