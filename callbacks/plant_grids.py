"""What a seedling generator draws, and what its controls do."""

import torch
from torch import Tensor

from plantsynth.common.randomness import torch_rng
from plantsynth.common.ranks import batches, sharded
from plantsynth.data.plants import Plants
from plantsynth.data.poses import measure_pose
from plantsynth.data.tensors import to_pixels
from plantsynth.inference.roles import SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE, decode, sample
from plantsynth.metrics.correlation import axial_correlation, correlation
from plantsynth.plots.grids import grid

from .base import Scorer, Scoring
from .samples import scored_labels

MOST_CLASSES_SHOWN = 40


class SpeciesGrid(Scorer[SeedlingGeneratorModel, Plants]):
    """A row for each species, with the same noise down each column and at every round.

    Args:
        columns: The samples of each species.
    """

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.columns = columns

    def score(self, scoring: Scoring[SeedlingGeneratorModel, Plants]) -> dict[str, float]:
        names = scoring.model.classes[:MOST_CLASSES_SHOWN]
        rows = [
            to_pixels(sample(scoring.model, torch.full((self.columns,), label), "grid").images)
            for label in range(len(names))
        ]
        scoring.figures.picture("samples", grid(rows, names))
        return {}


class Traversal(Scorer[SeedlingGeneratorModel, Plants]):
    """One plant over a grid of the first two controls, and what each control goes with.

    Args:
        steps: The grid's side.
        count: The samples behind the correlations of each control with size and orientation.
    """

    def __init__(self, steps: int, count: int) -> None:
        super().__init__()
        self.steps, self.count = steps, count

    def score(self, scoring: Scoring[SeedlingGeneratorModel, Plants]) -> dict[str, float]:
        model = scoring.model
        if not model.controls:
            return {}
        self._draw(scoring)
        if not scoring.is_test:
            return {}

        def measure(rows: slice) -> tuple[Tensor, ...]:
            labels = scored_labels(model, rows)
            noise, controls = model.draw_latents(labels, torch_rng("controls", rows.start))
            spread = torch.rand(controls.shape, generator=torch_rng("spread", rows.start))
            low, high = torch.tensor([control[1:] for control in model.controls]).T
            controls = low + spread * (high - low)
            pose = measure_pose(decode(model, labels, noise, controls).cpu())
            return controls, pose.cover.sqrt(), pose.angle

        measured = sharded("measuring poses", measure, batches(self.count, BATCH_SIZE))
        controls, sizes, angles = map(torch.cat, zip(*measured, strict=True))
        scores = {}
        for control, values in zip(model.controls, controls.T, strict=True):
            scores[f"controls/{control.name}/size"] = correlation(values, sizes)
            scores[f"controls/{control.name}/orientation"] = axial_correlation(values, angles)
        return scores

    def _draw(self, scoring: Scoring[SeedlingGeneratorModel, Plants]) -> None:
        model = scoring.model
        across, *others = model.controls
        labels = torch.full((self.steps,), len(model.classes) - 1)
        noise, controls = model.draw_latents(labels[:1], torch_rng("traversal"))
        noise, controls = noise.repeat_interleave(self.steps, 0), controls.repeat(self.steps, 1)
        controls[:, 0] = torch.linspace(across.low, across.high, self.steps)
        heading = f"{across.name}: {across.low:g} to {across.high:g}"
        rows, names = [], []
        for value in torch.linspace(*others[0][1:], self.steps).tolist() if others else [0]:
            if others:
                controls[:, 1] = value
            rows.append(to_pixels(decode(model, labels, noise, controls)))
            names.append(f"{others[0].name} = {value:z.2f}\n{heading}" if others else heading)
        scoring.figures.picture("traversal", grid(rows, names))
