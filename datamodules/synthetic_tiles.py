"""Synthetic tiles for a segmenter, with nothing in them that comes from its test images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from plantsynth.common.errors import UserError
from plantsynth.common.files import file_digest
from plantsynth.common.progress import say
from plantsynth.common.randomness import numpy_rng, shuffled_stream
from plantsynth.data.images import Pixels, check_readable, check_scale, read_rgb
from plantsynth.data.masks import UNKNOWN
from plantsynth.data.origins import method_of, read_synthetic
from plantsynth.data.provenance import ImageSet
from plantsynth.data.root_folds import images_of, refuse_overlap
from plantsynth.data.scans import load_pictures, models_behind
from plantsynth.data.tiles import pad_to
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.root_pairs import PairMaker
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.synthesis.compositing import Compositor

from .root_folds import RootFolds


class SavedTiles:
    """A folder that `task=expand` wrote, without the tiles made from test or validation images.

    Args:
        folder: That folder.
        data: The real images, already split.
    """

    def __init__(self, folder: Path, data: RootFolds) -> None:
        self.folder, self.size, self.seed = folder, data.tile, data.seed
        made = read_synthetic(folder, "expand")
        refuse_overlap(made.seen, data.test, f"a model behind {folder}")
        test, val = images_of(data.test), images_of(data.val)
        usable = [
            each for each in zip(made.rows, made.spans, strict=True) if not test.touches(each[1])
        ]
        if not usable:
            raise UserError(f"every tile in {folder} has its mask or soil from the held-out images")
        usable = [each for each in usable if not val.touches(each[1], places=False)] or usable
        if len(usable) < len(made.rows):
            say(
                f"Left out {len(made.rows) - len(usable)} synthetic tiles made from held-out images"
            )
        self.rows, self.method = [row for row, _ in usable], made.method
        self.seen = made.seen | ImageSet(span for _, spans in usable for span in spans)

        check_readable([folder / row[key] for row in self.rows for key in ("image", "mask")])
        tiles = {file_digest(folder / row["image"]) for row in made.rows}
        if copied := [region.name for region in data.test if region.layer.digest in tiles]:
            raise UserError(f"{copied[0]} is a tile of {folder}; take those out of data.root")

    def pairs(self, numbers: Sequence[int]) -> list[tuple[Pixels, Pixels]]:
        return [self._pair(number) for number in numbers]

    def _pair(self, number: int) -> tuple[Pixels, Pixels]:
        row = self.rows[shuffled_stream(len(self.rows), number, 1, "synthetic", self.seed)[0]]
        size = self.size
        pixels = pad_to(read_rgb(self.folder / row["image"]), size, size)
        is_root = read_rgb(self.folder / row["mask"])[..., 0] > 127
        labels = pad_to(is_root.view(np.uint8), size, size, UNKNOWN)
        y, x = numpy_rng("crop", self.seed, number).integers(len(pixels) - size + 1, size=2)
        return pixels[y : y + size, x : x + size], labels[y : y + size, x : x + size]


class FreshTiles:
    """The training masks on other soils, composed anew for every batch.

    Args:
        data: The real images, already split.
        soils: Soil tiles, soil scans or a labelled folder.
        soil_scale: Applied to them; None takes the scale of `data`.
        checkpoint: A root generator. Without one, real roots are cut out.
        composite: Lays the roots on the soil.
    """

    def __init__(
        self,
        data: RootFolds,
        soils: str,
        soil_scale: float | None,
        checkpoint: str | None,
        composite: Compositor,
    ) -> None:
        check_scale("data.fresh.soil_scale", soil_scale)
        content, generator, models_saw = None, None, ImageSet()
        if checkpoint:
            content = read_checkpoint(checkpoint)
            models_saw = ImageSet(content["seen"])
            refuse_overlap(models_saw, data.test, f"the generator behind {checkpoint}")
            # On the CPU, where the loader's workers can run it.
            generator = restore_model(content, RootGeneratorModel, torch.device("cpu"))
        self.method = method_of(content, composite)
        colours, held_out = data.colours, data.held_out()
        found = load_pictures(Path(soils), soil_scale or data.scale, colours.root, colours.ignore)
        pieces = [piece for each in data.folds.place(found) for piece in each.cut_at(held_out)]
        usable = [piece for piece in pieces if not held_out.touches(piece.spans())]
        # A mask that train_share or labelled took away must not come back to find the soil.
        kept = images_of(data.train + data.val)
        withheld = images_of(
            r for r in data.parts.labelled if not kept.touches(r.spans(), places=False)
        )
        usable = [
            replace(piece, mask=None) if withheld.touches(piece.spans(), places=False) else piece
            for piece in usable
        ]
        refuse_overlap(behind := models_behind(usable), data.test, f"a model behind {soils}")
        self.seen = models_saw | behind | images_of(usable)
        self.pairs = PairMaker(generator, data.train, usable, composite, data.tile, data.seed).pairs
