"""Held-out masks, what the generator makes of them, and the real roots."""

import numpy as np
import torch

from plantsynth.common.progress import say
from plantsynth.data.masks import ROOT, mask_picture
from plantsynth.data.regions import Region
from plantsynth.data.tensors import to_pixels
from plantsynth.data.tiles import rooted_tiles, roots_on_black, spread
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.scanning import paint_tiles
from plantsynth.plots.grids import grid

from .base import Scorer, Scoring


class RootSamples(Scorer[RootGeneratorModel, list[Region]]):
    """Also scores `mask_agreement`, the correlation of the output's brightness with the mask.

    CycleGAN can swap root and background and keep a good cycle loss; this then turns negative.

    Args:
        count: How many tiles are shown.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count

    def score(self, scoring: Scoring[RootGeneratorModel, list[Region]]) -> dict[str, float]:
        tiles = spread(rooted_tiles(scoring.held_out, scoring.model.tile), self.count)
        if not tiles:
            return {}
        labels = np.stack([tile.labels() for tile in tiles])
        painted = paint_tiles(scoring.model, labels, range(len(labels))).cpu()
        real = [roots_on_black(tile.pixels(), tile.labels()) for tile in tiles]
        rows = [mask_picture(labels), to_pixels(painted), np.stack(real)]
        scoring.figures.picture("samples", grid(rows, ["mask", "generated", "real"]))

        pair = [painted.mean(1).flatten(), torch.from_numpy(labels == ROOT).flatten().float()]
        agreement = torch.corrcoef(torch.stack(pair))[0, 1].item()
        if agreement < 0 and scoring.model.step > 200:
            say("The generator draws roots darker than their background; try another seed")
        return {f"{scoring.prefix}/mask_agreement": agreement}
