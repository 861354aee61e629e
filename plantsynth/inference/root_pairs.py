"""Synthetic labelled root tiles: what `expand` writes, and what a training can draw afresh."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.randomness import derive_seed, numpy_rng, shuffled_stream
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT
from plantsynth.data.regions import Region
from plantsynth.data.tensors import to_pixels
from plantsynth.data.tiles import Tile, rooted_tiles, roots_on_black, soil_colour, turned
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.scanning import paint_tiles
from plantsynth.synthesis.compositing import Compositor
from plantsynth.synthesis.soils import is_bare, soil_tiles


class Sources(NamedTuple):
    number: int
    mask: Tile
    soil: Tile
    turn: int


class PairMaker:
    """Pair number i depends on the seed and on i alone.

    Without a generator, the roots are cut out of the images that the masks belong to.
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
        self.generator, self.compositor, self.seed = generator, compositor, seed
        self.masks, self.soils = rooted_tiles(masks, tile), soil_tiles(soils, tile)
        if not self.masks:
            raise UserError("the masks show no roots")
        self.home = generator.soil_colour if generator else soil_colour(self.masks)

    def sources(self, number: int) -> Sources:
        """The masks are used in turn, so that none repeats before all have been used."""
        rng = numpy_rng("sources", self.seed, number)
        mask = self.masks[shuffled_stream(len(self.masks), number, 1, "masks", self.seed)[0]]
        soil = self.soils[rng.integers(len(self.soils))]
        if is_bare(moved := soil.jittered(rng)):
            soil = moved
        return Sources(number, self.compositor.source(mask, rng), soil, int(rng.integers(8)))

    def roots(self, sources: Sequence[Sources]) -> list[tuple[Pixels, Pixels]]:
        """Roots on black, with their labels."""
        labels = np.stack([turned(s.mask.labels(), s.turn) for s in sources])
        labels = (labels == ROOT).view(np.uint8)
        if self.generator is None:
            images = (turned(source.mask.pixels(), source.turn) for source in sources)
            return list(zip(map(roots_on_black, images, labels), labels, strict=True))
        seeds = [derive_seed("texture", self.seed, source.number) for source in sources]
        return list(zip(to_pixels(paint_tiles(self.generator, labels, seeds)), labels, strict=True))

    def on_soil(self, source: Sources, roots: Pixels, labels: Pixels) -> tuple[Pixels, Pixels]:
        rng = numpy_rng("composite", self.seed, source.number)
        soil = turned(source.soil.pixels(), int(rng.integers(8)))
        return self.compositor(roots, labels, soil, self.home, rng)

    def pairs(self, numbers: Sequence[int]) -> list[tuple[Pixels, Pixels]]:
        sources = [self.sources(number) for number in numbers]
        painted = self.roots(sources) if sources else []
        return [self.on_soil(source, *each) for source, each in zip(sources, painted, strict=True)]
