"""A segmenter's scores on real held-out images."""

from typing import Any

import numpy as np
import torch
from lightning import Trainer
from torch import Tensor

from plantsynth.common.ranks import batches
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL, mask_picture
from plantsynth.data.scans import Region
from plantsynth.data.tiles import rooted_tiles, spread
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import find_roots
from plantsynth.metrics.confusion import confusion_matrix, segmentation_scores
from plantsynth.plots.grids import grid

from .base import Scorer, Scoring


class SegmentationScores(Scorer[SegmenterModel, list[Region]]):
    """A test covers every held-out pixel, segmented as `task=segment` would. A validation covers
    a fixed choice of tiles."""

    def keep(self, output: Any, batch: Any, index: int, trainer: Trainer) -> Tensor:
        """The batch's confusion matrix."""
        if not trainer.testing:
            return confusion_matrix(batch["labels"], output, 2)
        truth = trainer.datamodule.test[index].labels()  # type: ignore[attr-defined]
        strips = [(truth[rows], output[rows]) for rows in batches(len(truth), 512)]
        return torch.stack([confusion_matrix(*map(torch.tensor, each), 2) for each in strips]).sum(
            0
        )

    def score(self, scoring: Scoring[SegmenterModel, list[Region]]) -> dict[str, float]:
        matrices, name = torch.stack(scoring.outputs), scoring.prefix
        matrix = matrices.sum(0)
        if scoring.is_test:
            columns = "true_soil", "false_root", "false_soil", "true_root"
            counts = (dict(zip(columns, m, strict=True)) for m in matrices.flatten(1).tolist())
            items = zip(scoring.data.test_items(), counts, strict=False)  # limit_test_batches
            scoring.figures.table("test_images", [item | count for item, count in items])
        scoring.confusion(matrix, ["soil", "root"], f"Pixels of the {name} set")
        if shown := spread(rooted_tiles(scoring.held_out, 2 * scoring.model.tile), 6):
            found = [find_roots(scoring.model, tile.pixels(), scale=1) for tile in shown]
            rows = [
                [tile.pixels() for tile in shown],
                [mask_picture(tile.labels()) for tile in shown],
                [_errors(tile.labels(), each) for tile, each in zip(shown, found, strict=True)],
            ]
            names = ["image", "truth", "white: found\nblue: missed\norange: false"]
            scoring.figures.picture("predictions", grid(rows, names))
        return {f"{name}/{key}": value for key, value in segmentation_scores(matrix).items()}


def _errors(truth: Pixels, predicted: Pixels) -> Pixels:
    picture = np.zeros((*truth.shape, 3), np.uint8)
    picture[(truth == ROOT) & (predicted == ROOT)] = 255, 255, 255
    picture[(truth == ROOT) & (predicted == SOIL)] = 60, 140, 255
    picture[(truth == SOIL) & (predicted == ROOT)] = 255, 140, 30
    return picture
