"""Tiles from images with all, some or none of their masks, and roots drawn to match."""

from typing import Any

import numpy as np
import torch

from plantsynth.common.errors import UserError, check_choice, check_range
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.augment import tinted
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, UNKNOWN
from plantsynth.data.tensors import to_signed
from plantsynth.data.tiles import turned
from plantsynth.plots.grids import grid
from plantsynth.synthesis.looks import measure_looks, usual_looks
from plantsynth.synthesis.root_drawing import RootDrawing
from plantsynth.synthesis.unlabelled import Guess, UnlabelledTiles

from .base import Batch
from .root_tiles import CHANGED_SHARE, RootTiles

# Labelled tiles take half of each batch when the masks show this length of root, in pixels as the
# network sees them. A few labelled roots, shown more often, would only be learnt by heart.
HALF_LENGTH, LABELLED_SHARES = 10_000, (0.15, 0.85)

Sample = tuple[Pixels, Pixels, Pixels, Pixels]
FIELDS = "image", "labels", "plain", "is_open"


class RootMixture(RootTiles):
    """Labelled tiles as they are, and other tiles with roots drawn onto them.

    The others come from the unlabelled images, if there are any. Besides `image` and `labels`, a
    batch has `plain`, each tile before it was drawn on, and `is_open`, the pixels whose labels are
    only a guess that the model may replace.

    Args:
        real_only: Trains on the labelled tiles alone, as the control of a comparison.
        drawn: `share`, of the other tiles, that get roots; `distractors`, the share of those that
            get something else too; and `fit`, whether the roots look like the data's own.
        pool_megapixels: How much of the unlabelled images is used, as the network sees them.
        **tiles: The arguments of `RootTiles`. `tile` is the side that the network sees.
    """

    needs_labels, trains_on_pool = False, True

    def __init__(
        self, real_only: bool, drawn: dict[str, Any], pool_megapixels: float, **tiles: Any
    ) -> None:
        super().__init__(**tiles)
        for key, value in (("real_only", real_only), ("drawn.fit", drawn["fit"])):
            check_choice(f"data.{key}", value, (True, False))
        for key in ("share", "distractors"):
            check_range(f"data.drawn.{key}", drawn[key], 0, 1)
        check_range("data.pool_megapixels", pool_megapixels, 0.1)
        if real_only and (self.folder or self.fresh):
            raise UserError("data.real_only=true takes no data.synthetic or data.fresh.soils")
        self.real_only, self.drawn, self.pool_megapixels = real_only, drawn, pool_megapixels
        self.trains_on_pool = not real_only
        self.labelled_share = 1.0
        self.drawing: RootDrawing | None = None
        self.unlabelled: UnlabelledTiles | None = None
        self.looks = usual_looks()

    def load_synthetic(self) -> None:
        """Measures the roots, which decides the scale of all else."""
        self._check_labels()
        looks, side = measure_looks(self.rooted, [] if self.real_only else self.pool), self.tile
        self.looks, self.shrink, self.tile = looks, looks.shrink, side * looks.shrink
        if self.shrink > 1:
            del self.rooted  # they were tiles of the old size
        super().load_synthetic()
        if self.real_only:
            return

        if self.drawn["share"]:
            drawn = looks.shrunk(self.shrink) if self.drawn["fit"] else usual_looks()
            self.drawing = RootDrawing(drawn, self.drawn["distractors"], zoom=1)
        if not self.rooted:
            self.labelled_share = LABELLED_SHARES[0] if self.tiles else 0.0
        elif self.pool or self.drawing:
            area = sum(np.count_nonzero(region.labels() == ROOT) for region in self.train)
            length = area / float(looks.widths.mean()) / self.shrink
            self.labelled_share = float(np.clip(length / (length + HALF_LENGTH), *LABELLED_SHARES))
        if self.pool:
            has_few_labels = self.labelled_share < 0.5
            self.unlabelled = UnlabelledTiles(
                self.pool, self.shrink, looks, side, self.pool_megapixels, has_few_labels
            )

    def _check_labels(self) -> None:
        if self.rooted:
            return
        where = f"the training side of {self.dataset.where} has no mask that shows a root"
        if self.real_only or not self.drawn["share"]:
            key = "data.real_only=true" if self.real_only else "data.drawn.share=0"
            raise UserError(f"{where}, so {key} leaves nothing to learn from")
        if self.folder or self.fresh:
            raise UserError(f"{where}; data.synthetic and data.fresh need one to be mixed with")
        if not self.pool and not self.train:
            raise UserError(f"no image of {self.dataset.where} is left to train on; add fold=all")

    def epoch_size(self) -> int:
        return len(self.tiles) + (len(self.unlabelled) if self.unlabelled else 0)

    def batch(self, start: int, count: int) -> Batch:
        rngs = {n: numpy_rng("mixture", self.seed, n) for n in range(start, start + count)}
        is_real = {number: rng.random() < self.labelled_share for number, rng in rngs.items()}
        labelled = [number for number in rngs if is_real[number] or not self.unlabelled]
        known = dict(zip(labelled, self.samples(labelled), strict=True))
        samples = []
        for number, rng in rngs.items():
            if number in known:
                pixels, labels = known[number]
                guess = Guess(pixels, labels, np.zeros_like(labels))
            else:
                guess = self._unlabelled(rng)
            samples.append(self._finished(guess, is_real[number], rng))
        columns = zip(FIELDS, zip(*samples, strict=True), strict=True)
        return {name: torch.from_numpy(np.stack(column)) for name, column in columns}

    def _unlabelled(self, rng: np.random.Generator) -> Guess:
        assert self.unlabelled is not None
        turn = int(rng.integers(8))
        return Guess._make(turned(each, turn) for each in self.unlabelled.pick(rng))

    def _finished(self, guess: Guess, is_real: bool, rng: np.random.Generator) -> Sample:
        image, labels, is_open = guess
        is_frame = self.unlabelled is not None and is_open.mean() < 0.5  # where no root grows
        if self.drawing and not is_real and not is_frame and rng.random() < self.drawn["share"]:
            image, labels, is_changed = self.drawing(image, labels, rng)
            is_open = is_open & ~is_changed
        if self.unlabelled and not is_real and rng.random() < CHANGED_SHARE:
            image = tinted(image, rng)
        return image, labels, guess.pixels, is_open

    def on_device(self, batch: Batch) -> Batch:
        return super().on_device(batch) | {"plain": to_signed(batch["plain"])}

    def model_arguments(self) -> dict[str, Any]:
        fitted = {"shrink": self.shrink, "least_length": self.looks.least_length}
        return super().model_arguments() | fitted

    def summary(self) -> dict[str, Any]:
        summary = super().summary()
        if self.trained_on is not None:
            return summary
        sources = {"drawn roots": self.drawing, "unlabelled images": self.unlabelled}
        used = [name for name, source in sources.items() if source]
        method = ", ".join(filter(None, [*used, summary["synthetic"]])) or None
        share = 1 - self.labelled_share * (1 - self.synthetic_share)
        return summary | {
            "synthetic": method,
            "synthetic_share": share,
            "root_width": float(np.median(self.looks.widths)) / self.scale,
            "root_tone": self.looks.tones[0],
            "fragmented": self.looks.is_fragmented,
            "shrink": self.shrink,
        }

    def previews(self) -> dict[str, Any]:
        batch = self.batch(0, 12)
        shades = np.zeros(UNKNOWN + 1, np.uint8)
        shades[[ROOT, UNKNOWN]] = 255, 100
        rows = [batch["image"].numpy(), shades[batch["labels"].numpy()]]
        return super().previews() | {"batch": grid(rows, ["image", "white: root\ngrey: unknown"])}
