"""Held-out masks, what the generator makes of them, and the real roots."""

import numpy as np
import torch

from plantsynth.imaging.grids import grid
from plantsynth.imaging.masks import ROOT, mask_picture
from plantsynth.imaging.scans import Region
from plantsynth.imaging.tensors import to_pixels
from plantsynth.imaging.tiles import rooted_tiles, roots_on_black, spread
from plantsynth.progress import say
from plantsynth.scanning import paint_tiles
from plantsynth.training.data import SplitData
from plantsynth.training.evaluation import Evaluation, Scene
from plantsynth.training.roles import RootPainter


class RootSamples(Evaluation[RootPainter, list[Region]]):
    """Also scores `mask_agreement`, the correlation of the output's brightness with the mask.

    CycleGAN can swap root and background and keep a good cycle loss; this then turns negative.
    """

    def __init__(self, count: int) -> None:
        self.count = count

    def prepare(self, model: RootPainter, data: SplitData[list[Region]]) -> None:
        self.tiles = spread(rooted_tiles(data.test, model.tile), self.count)

    def evaluate(self, scene: Scene[RootPainter, list[Region]]) -> dict[str, float]:
        if not self.tiles:
            return {}
        labels = np.stack([tile.labels() for tile in self.tiles])
        painted = paint_tiles(scene.model, labels, range(len(labels))).cpu()
        real = [roots_on_black(tile.pixels(), tile.labels()) for tile in self.tiles]
        rows = [mask_picture(labels), to_pixels(painted), np.stack(real)]
        scene.log.picture("samples", grid(rows, ["mask", "generated", "real"]))

        pair = [painted.mean(1).flatten(), torch.from_numpy(labels == ROOT).flatten().float()]
        agreement = torch.corrcoef(torch.stack(pair))[0, 1].item()
        if agreement < 0 and scene.model.clock.step > 200:
            say("The generator draws roots darker than their background; try another seed")
        return {f"{scene.data.test_name}/mask_agreement": agreement}
