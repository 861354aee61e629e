"""Confusion matrices on real held-out images, and the scores that follow from them."""

from collections.abc import Sequence

import numpy as np
import torch
from plantsynth.datamodules.base import SplitDataModule
from torch import Tensor

from plantsynth.common.ranks import batches, sharded
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL, mask_picture
from plantsynth.data.scans import Region
from plantsynth.data.tiles import Tile, rooted_tiles, spread, survey
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import find_roots
from plantsynth.metrics.confusion import confusion_matrix, segmentation_scores
from plantsynth.plots.charts import confusion_chart
from plantsynth.plots.grids import grid
from plantsynth.runs.log import RunLog
from plantsynth.training.evaluation import Evaluation, Scene


def log_confusion(log: RunLog, name: str, matrix: Tensor, names: Sequence[str], title: str) -> None:
    log.picture(name, confusion_chart(matrix.numpy(), names, title))
    cells = [
        {"truth": truth, "predicted": predicted, "count": count}
        for truth, row in zip(names, matrix.tolist(), strict=True)
        for predicted, count in zip(names, row, strict=True)
    ]
    log.table(name, list(cells))


class SegmentationScores(Evaluation[SegmenterModel, list[Region]]):
    """The final scores cover every held-out pixel, segmented as `task=segment` would."""

    def __init__(self, tiles_during_training: int) -> None:
        self.count = tiles_during_training

    def prepare(self, model: SegmenterModel, data: SplitDataModule[list[Region]]) -> None:
        self.watched = spread([tile for tile, _ in survey(data.test, model.tile)], self.count)
        self.shown = spread(rooted_tiles(data.test, 2 * model.tile), 6)

    def evaluate(self, scene: Scene[SegmenterModel, list[Region]]) -> dict[str, float]:
        def predict(part: Region | Tile) -> Pixels:
            return find_roots(scene.model, part.pixels(), scale=1)  # the data is scaled already

        def count(part: Region | Tile) -> Tensor:
            truth, predicted = part.labels(), predict(part)
            return sum(
                confusion_matrix(torch.tensor(truth[rows]), torch.tensor(predicted[rows]), 2)
                for rows in batches(len(truth), 512)
            )  # type: ignore[return-value]

        parts: Sequence[Region | Tile] = scene.data.test if scene.final else self.watched
        matrices = torch.stack(sharded("scoring", count, parts))
        matrix = matrices.sum(0)
        if scene.final:
            columns = "true_soil", "false_root", "false_soil", "true_root"
            counts = (dict(zip(columns, m, strict=True)) for m in matrices.flatten(1).tolist())
            items = zip(scene.data.test_items(), counts, strict=True)
            scene.log.table("test_images", [item | count for item, count in items])
        name = scene.data.test_name
        log_confusion(scene.log, "confusion", matrix, ["soil", "root"], f"Pixels of the {name} set")
        if self.shown:
            rows = [
                [tile.pixels() for tile in self.shown],
                [mask_picture(tile.labels()) for tile in self.shown],
                [_errors(tile.labels(), predict(tile)) for tile in self.shown],
            ]
            names = ["image", "truth", "white: found\nblue: missed\norange: false"]
            scene.log.picture("predictions", grid(rows, names))
        return {f"{name}/{key}": value for key, value in segmentation_scores(matrix).items()}


def _errors(truth: Pixels, predicted: Pixels) -> Pixels:
    picture = np.zeros((*truth.shape, 3), np.uint8)
    picture[(truth == ROOT) & (predicted == ROOT)] = 255, 255, 255
    picture[(truth == ROOT) & (predicted == SOIL)] = 60, 140, 255
    picture[(truth == SOIL) & (predicted == ROOT)] = 255, 140, 30
    return picture
