"""Held-out masks, what the generator makes of them, and the real roots."""

import numpy as np
import torch
from plantsynth.datamodules.base import SplitDataModule

from plantsynth.common.progress import say
from plantsynth.data.masks import ROOT, mask_picture
from plantsynth.data.scans import Region
from plantsynth.data.tensors import to_pixels
from plantsynth.data.tiles import rooted_tiles, roots_on_black, spread
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.scanning import paint_tiles
from plantsynth.plots.grids import grid
from plantsynth.training.evaluation import Evaluation, Scene


class RootSamples(Evaluation[RootGeneratorModel, list[Region]]):
    """Also scores `mask_agreement`, the correlation of the output's brightness with the mask.

    CycleGAN can swap root and background and keep a good cycle loss; this then turns negative.
    """

    def __init__(self, count: int) -> None:
        self.count = count

    def prepare(self, model: RootGeneratorModel, data: SplitDataModule[list[Region]]) -> None:
        self.tiles = spread(rooted_tiles(data.test, model.tile), self.count)

    def evaluate(self, scene: Scene[RootGeneratorModel, list[Region]]) -> dict[str, float]:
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
