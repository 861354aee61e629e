"""Tiles from images with all, some or none of their masks, and roots drawn to match."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch

from plantsynth.common.errors import UserError, check_choice, check_range
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.augment import tinted
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, UNKNOWN
from plantsynth.data.tensors import to_signed
from plantsynth.data.tiles import Tile, spread, turned
from plantsynth.plots.grids import grid
from plantsynth.synthesis.fields import shrunk
from plantsynth.synthesis.looks import measure_looks, usual_looks
from plantsynth.synthesis.patches import boldness
from plantsynth.synthesis.root_drawing import RootDrawing
from plantsynth.synthesis.unlabelled import Guess, UnlabelledTiles

from .base import Batch
from .root_tiles import CHANGED_SHARE, RootTiles

# Labelled tiles take half of each batch when the masks show this length of root, in pixels as the
# network sees them. A few labelled roots, shown more often, would only be learnt by heart.
HALF_LENGTH, LABELLED_SHARES = 10_000, (0.15, 0.95)
LEAST_CHANGED = 0.15
# Of the labelled tiles that need not hold a root, this share is chosen by boldness. Clips and the
# edges of paper look like roots, and cover too little of an image to be met by chance.
BOLD_SHARE, MOST_SURVEYED = 0.5, 12_000

# Drawing a tile costs as much as training on it. So each is shown REPEATS times, REPEAT_GAP samples
# apart, in another turn and tint. The gap brings it back to the same rank and loader worker.
REPEATS, REPEAT_GAP = 3, 768


class Sample(NamedTuple):
    """One tile of a batch, which has these fields."""

    image: Pixels
    labels: Pixels
    plain: Pixels
    is_open: Pixels

    @classmethod
    def undrawn(cls, guess: Guess) -> Self:
        return cls(guess.pixels, guess.labels, guess.pixels, guess.is_open)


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
        self.recent: dict[int, tuple[int, Sample]] = {}  # drawn tiles, with their numbers

    def load_synthetic(self) -> None:
        """Measures the roots, which decides the scale of all else."""
        self._check_labels()
        looks, side = measure_looks(self.rooted, [] if self.real_only else self.pool), self.tile
        self.looks, self.shrink, self.tile = looks, looks.shrink, side * looks.shrink
        if self.shrink > 1:
            del self.rooted  # they were tiles of the old size
        super().load_synthetic()
        area = sum(np.count_nonzero(region.labels() == ROOT) for region in self.train)
        length = area / float(looks.widths.mean()) / self.shrink
        sufficiency = float(np.clip(length / (length + HALF_LENGTH), *LABELLED_SHARES))
        # Many labels show the soil's own variety, and made-up colours then only waste steps.
        self.changed_share = float(np.clip(1 - sufficiency, LEAST_CHANGED, CHANGED_SHARE))
        self.surveyed = spread(self.tiles, MOST_SURVEYED)
        self.bold_odds = np.cumsum(
            [boldness(shrunk(tile.pixels(), self.shrink)).sum() for tile in self.surveyed],
            dtype=float,
        )
        if self.real_only:
            return

        if self.drawn["share"]:
            drawn = looks.shrunk(self.shrink) if self.drawn["fit"] else usual_looks()
            self.drawing = RootDrawing(drawn, self.drawn["distractors"], zoom=1)
        if self.pool or self.drawing:
            self.labelled_share = sufficiency if self.tiles else 0.0
        if self.pool:
            self.unlabelled = UnlabelledTiles(
                self.pool, self.shrink, looks, side, self.pool_megapixels, sufficiency < 0.5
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

    def any_tile(self, number: int, rng: np.random.Generator) -> Tile:
        if rng.random() >= BOLD_SHARE:
            return super().any_tile(number, rng)
        return self.surveyed[self.bold_odds.searchsorted(rng.random() * self.bold_odds[-1])]

    def batch(self, start: int, count: int) -> Batch:
        rngs = {n: numpy_rng("mixture", self.seed, n) for n in range(start, start + count)}
        labelled = [number for number, rng in rngs.items() if rng.random() < self.labelled_share]
        known = dict(zip(labelled, self.samples(labelled), strict=True))
        samples = [
            Sample.undrawn(Guess.known(*known[n])) if n in known else self._made(n, rng)
            for n, rng in rngs.items()
        ]
        fields = zip(Sample._fields, zip(*samples, strict=True), strict=True)
        return {name: torch.from_numpy(np.stack(tiles)) for name, tiles in fields}

    def _made(self, number: int, rng: np.random.Generator) -> Sample:
        place = number % REPEAT_GAP
        first = number - number % (REPEATS * REPEAT_GAP) + place
        if place not in self.recent or self.recent[place][0] != first:
            self.recent[place] = first, self._drawn(first)
        turn = int(rng.integers(8))
        sample = Sample._make(turned(field, turn) for field in self.recent[place][1])
        if self.unlabelled and rng.random() < CHANGED_SHARE:
            return sample._replace(image=tinted(sample.image, rng))
        return sample

    def _drawn(self, number: int) -> Sample:
        rng = numpy_rng("drawn", self.seed, number)
        guess = (
            self.unlabelled.pick(rng)
            if self.unlabelled
            else Guess.known(*self.samples([number])[0])
        )
        is_frame = self.unlabelled is not None and guess.is_open.mean() < 0.5  # where no root grows
        if not self.drawing or is_frame or rng.random() >= self.drawn["share"]:
            return Sample.undrawn(guess)
        image, labels, is_changed = self.drawing(guess.pixels, guess.labels, rng)
        return Sample(image, labels, guess.pixels, guess.is_open & ~is_changed)

    def on_device(self, batch: Batch) -> Batch:
        return super().on_device(batch) | {"plain": to_signed(batch["plain"])}

    def model_arguments(self) -> dict[str, Any]:
        return super().model_arguments() | {
            "shrink": self.shrink,
            "least_length": self.looks.least_length,
            "has_pool": self.unlabelled is not None,
        }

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
