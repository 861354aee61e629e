"""A segmenter's scores on real held-out images."""

from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import Trainer
from torch import Tensor

from plantsynth.common.errors import check_range
from plantsynth.common.ranks import batches
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL, UNKNOWN, mask_picture
from plantsynth.data.regions import Region
from plantsynth.data.tiles import rooted_tiles, spread
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import find_roots
from plantsynth.metrics.agreement import TOLERANCE, Lengths, centreline_scores, match_centrelines
from plantsynth.metrics.confusion import confusion_matrix, segmentation_scores
from plantsynth.metrics.pooled import PIXELS
from plantsynth.plots.charts import length_chart
from plantsynth.plots.grids import grid

from .base import Scorer, Scoring

LEAST_TOLERANCE = 1.5  # at the scale of the data, so that diagonal neighbours always match


class Tested(NamedTuple):
    matrix: Tensor
    lengths: Lengths | None = None  # in pixels of the image's file; a validation has none


class SegmentationScores(Scorer[SegmenterModel, list[Region]]):
    """A test covers every held-out pixel, segmented as `task=segment` would, and adds centrelines
    and length. A validation covers a fixed choice of tiles.

    Args:
        tolerance: How far apart two centrelines may lie and match, in pixels of the image's file.
    """

    def __init__(self, tolerance: float = TOLERANCE) -> None:
        super().__init__()
        check_range("callbacks.scores.tolerance", tolerance, 0)
        self.tolerance = tolerance

    def keep(self, output: Any, batch: Any, index: int, trainer: Trainer) -> Tested:
        if not trainer.testing:
            return Tested(confusion_matrix(batch["labels"], output, 2))
        data = trainer.datamodule  # type: ignore[attr-defined]
        truth = data.test[index].labels()
        matrices = [
            confusion_matrix(torch.tensor(truth[rows]), torch.tensor(output[rows]), 2)
            for rows in batches(len(truth), 512)
        ]
        known = truth != UNKNOWN if truth.max() == UNKNOWN else None
        tolerance = max(LEAST_TOLERANCE, data.scale * self.tolerance)
        lengths = match_centrelines(truth == ROOT, output == ROOT, known, tolerance)
        return Tested(torch.stack(matrices).sum(0), Lengths(*(x / data.scale for x in lengths)))

    def score(self, scoring: Scoring[SegmenterModel, list[Region]]) -> dict[str, float]:
        matrix = torch.stack([each.matrix for each in scoring.outputs]).sum(0)
        scores = segmentation_scores(matrix)
        if scoring.is_test:
            scores |= self._by_image(scoring)
        scoring.confusion(matrix, ["soil", "root"], f"Pixels of the {scoring.prefix} set")
        if shown := spread(rooted_tiles(scoring.held_out, 2 * scoring.model.tile), 6):
            found = [find_roots(scoring.model, tile.pixels(), scale=1) for tile in shown]
            rows = [
                [tile.pixels() for tile in shown],
                [mask_picture(tile.labels()) for tile in shown],
                [_errors(tile.labels(), each) for tile, each in zip(shown, found, strict=True)],
            ]
            names = ["image", "truth", "white: found\nblue: missed\norange: false"]
            scoring.figures.picture("predictions", grid(rows, names))
        return {f"{scoring.prefix}/{key}": value for key, value in scores.items()}

    def _by_image(self, scoring: Scoring[SegmenterModel, list[Region]]) -> dict[str, float]:
        """Writes each test image's counts, which a verdict needs, and scores their lengths."""
        items = scoring.data.test_items()[: len(scoring.outputs)]  # as limit_test_batches leaves
        lengths = [each.lengths for each in scoring.outputs]
        labelled = [
            region.traced_length / scoring.data.scale if region.traced_length else each.true_length
            for region, each in zip(scoring.held_out, lengths, strict=False)
        ]
        rows = [
            item
            | dict(zip(PIXELS, tested.matrix.flatten().tolist(), strict=True))
            | tested.lengths._asdict()
            | {"labelled_length": length}
            for item, tested, length in zip(items, scoring.outputs, labelled, strict=True)
        ]
        scoring.figures.table("test_images", rows)
        scores = centreline_scores(lengths, labelled)
        predicted = [each.predicted_length for each in lengths]
        chart = length_chart(
            labelled, predicted, scores["length_correlation"], scores["length_bias"]
        )
        scoring.figures.picture("lengths", chart)
        self.notes["centreline_tolerance"] = self.tolerance
        return scores


def _errors(truth: Pixels, predicted: Pixels) -> Pixels:
    picture = np.zeros((*truth.shape, 3), np.uint8)
    picture[(truth == ROOT) & (predicted == ROOT)] = 255, 255, 255
    picture[(truth == ROOT) & (predicted == SOIL)] = 60, 140, 255
    picture[(truth == SOIL) & (predicted == ROOT)] = 255, 140, 30
    return picture
