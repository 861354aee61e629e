"""Whether a seedling generator copies its training images."""

import torch
from torch import Tensor

from plantsynth.common.ranks import batches, sharded
from plantsynth.data.plants import Plants
from plantsynth.data.tensors import to_pixels
from plantsynth.inference.roles import SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE
from plantsynth.metrics.diversity import nearest_neighbours
from plantsynth.plots.grids import grid

from .base import Scoring
from .samples import SampleScorer, scored_samples

SHOWN = 12


class Neighbours(SampleScorer):
    """`neighbour_ratio` is the samples' median distance to the nearest training image, at any
    turn, over that of unseen real images. Near 1 is right; near 0 is copying.

    Args:
        count: The most samples, and unseen real images, to look up.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self.most = count

    def score(self, scoring: Scoring[SeedlingGeneratorModel, Plants]) -> dict[str, float]:
        if not scoring.is_test:
            return {}
        model, data = scoring.model, scoring.data
        each = min(*data.test.counts(), max(1, self.most // len(model.classes)))
        unseen = data.test.balanced(each)
        training = torch.cat([data.train.images(rows) for rows in batches(len(data.train), 256)])
        training = training.to(model.device)

        def search(rows: slice) -> tuple[Tensor, ...]:
            samples, real = scored_samples(model, rows), unseen.images(rows).to(model.device)
            distances, indices = nearest_neighbours(torch.cat([samples, real]), training)
            return samples.cpu(), indices.chunk(2)[0], *distances.chunk(2)

        found = sharded("nearest neighbours", search, batches(len(unseen), BATCH_SIZE))
        samples, indices, of_samples, of_real = map(torch.cat, zip(*found, strict=True))

        rows, names = [], []
        for name, shown in (
            ("sample", slice(SHOWN)),
            ("closest sample", of_samples.argsort()[:SHOWN]),
        ):
            rows += [to_pixels(samples[shown]), to_pixels(training[indices[shown]])]
            names += [name, "its nearest\ntraining image"]
        scoring.figures.picture("neighbours", grid(rows, names))
        self.notes["neighbour_count"] = len(unseen)
        return {
            "test/neighbour_distance": of_samples.median().item(),
            "test/neighbour_distance_real": of_real.median().item(),
            "test/neighbour_ratio": (of_samples.median() / of_real.median()).item(),
        }
