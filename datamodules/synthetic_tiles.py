"""Synthetic tiles for a segmenter, with nothing in them that comes from its test images."""

from collections.abc import Sequence
from pathlib import Path

import torch

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.common.randomness import numpy_rng, shuffled_stream
from plantsynth.data.images import Pixels, check_readable, read_rgb
from plantsynth.data.masks import UNKNOWN, read_marks
from plantsynth.data.provenance import ImageSet, Span
from plantsynth.data.scans import Region, load_pictures
from plantsynth.data.synthetic import read_synthetic, recipe_of
from plantsynth.data.tiles import pad_to
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.root_pairs import PairMaker
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.synthesis.compositing import Compositor

from .root_folds import RootFolds


class SavedTiles:
    """A folder that `task=expand` wrote."""

    def __init__(self, folder: Path, test: Sequence[Region], size: int, seed: int) -> None:
        self.folder, self.size, self.seed = folder, size, seed
        rows, generator_saw, self.recipe = read_synthetic(folder, "expand")
        _refuse_overlap(generator_saw, test, folder)
        held_out = ImageSet(span for region in test for span in region.spans())
        self.rows = [r for r in rows if not held_out.touches(map(Span.parse, r["spans"].split()))]
        if not self.rows:
            raise UserError(f"every tile in {folder} has its mask or soil from the held-out images")
        if len(self.rows) < len(rows):
            say(f"Left out {len(rows) - len(self.rows)} synthetic tiles made from held-out images")
        check_readable([folder / row[key] for row in self.rows for key in ("image", "mask")])
        spans = [Span.parse(span) for row in self.rows for span in row["spans"].split()]
        self.seen = generator_saw.strings() + ImageSet(spans).strings()

    def pairs(self, numbers: Sequence[int]) -> list[tuple[Pixels, Pixels]]:
        return [self._pair(number) for number in numbers]

    def _pair(self, number: int) -> tuple[Pixels, Pixels]:
        row = self.rows[shuffled_stream(len(self.rows), number, 1, "synthetic", self.seed)[0]]
        size = self.size
        pixels = pad_to(read_rgb(self.folder / row["image"]), size, size)
        labels = pad_to(read_marks(self.folder / row["mask"]).labels, size, size, UNKNOWN)
        y, x = numpy_rng("crop", self.seed, number).integers(len(pixels) - size + 1, size=2)
        return pixels[y : y + size, x : x + size], labels[y : y + size, x : x + size]


class FreshTiles:
    """The training masks on other soils, composed anew for every batch."""

    def __init__(
        self,
        data: RootFolds,
        soils: str,
        soil_scale: float | None,
        checkpoint: str | None,
        composite: Compositor,
    ) -> None:
        content, generator, self.seen = None, None, []
        if checkpoint:
            content = read_checkpoint(checkpoint)
            _refuse_overlap(ImageSet(content["seen"]), data.test, Path(checkpoint))
            # On the CPU, where the loader's workers can run it.
            generator = restore_model(content, RootGeneratorModel, torch.device("cpu"))
            self.seen = list(content["seen"])
        self.recipe = recipe_of(content, composite)
        held_out = data.held_out()
        pictures = load_pictures(Path(soils), soil_scale or data.scale, data.root_colour)
        pieces = [piece for picture in pictures for piece in picture.cut_at(held_out)]
        usable = [piece for piece in pieces if not held_out.touches(piece.spans())]
        self.seen += [str(span) for piece in usable for span in piece.spans()]
        self.pairs = PairMaker(generator, data.train, usable, composite, data.tile, data.seed).pairs


def _refuse_overlap(generator_saw: ImageSet, test: Sequence[Region], source: Path) -> None:
    for region in test:
        if generator_saw.touches(region.spans()):
            raise UserError(
                f"the generator behind {source} trained on {region.layer.path.name}, which is "
                "held out here; train both with the same fold"
            )
