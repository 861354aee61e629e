"""The pictures that the root paper's subjective score asks about, on one unlabelled sheet."""

from dataclasses import replace

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.randomness import numpy_rng
from plantsynth.data.masks import ROOT
from plantsynth.data.regions import Region
from plantsynth.data.tensors import to_pixels
from plantsynth.data.tiles import rooted_tiles, spread, survey
from plantsynth.inference.backgrounds import soil_strips
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.scanning import paint_scan, paint_tiles
from plantsynth.synthesis.compositing import Paste

from .base import Scorer, Scoring

TILES_ACROSS = 3
PASTE = Paste("spatial", 127, 0.75)  # the paper rates the cut at a threshold of 127


class RatingSheet(Scorer[RootGeneratorModel, list[Region]]):
    """Above, single tiles. Below, joined tiles: as generated, cut by threshold, and on soil."""

    def score(self, scoring: Scoring[RootGeneratorModel, list[Region]]) -> dict[str, float]:
        model, regions = scoring.model, scoring.held_out
        tiles = (
            spread(rooted_tiles(regions, model.tile), 3 * TILES_ACROSS) if scoring.is_test else []
        )
        if not tiles:
            return {}
        singles = np.stack(
            [tiles[index % len(tiles)].labels() for index in range(3 * TILES_ACROSS)]
        )
        top = np.hstack(list(to_pixels(paint_tiles(model, singles, range(len(singles))))))
        top[:, model.tile :: model.tile] = 255

        area, _ = max(survey(regions, TILES_ACROSS * model.tile), key=lambda counted: counted[1])
        labels, rng = (area.labels() == ROOT).view(np.uint8), numpy_rng("rating sheet")
        joined = np.vstack([strip for _, strip in paint_scan(model, labels, seed=0)])
        is_kept = replace(PASTE, separation="threshold").separate(joined, labels)
        cut = np.where(is_kept[..., None], joined, np.uint8(255))
        try:
            soil = np.vstack([strip for _, strip in soil_strips(regions, labels.shape, rng)])
        except UserError:  # the images are root all over
            soil = np.broadcast_to(np.array(model.soil_colour, np.uint8), joined.shape)
        on_soil, _ = PASTE(joined, labels, soil, model.soil_colour, rng)
        gap = np.full((4, *top.shape[1:]), 255, np.uint8)
        scoring.figures.picture("rating", np.vstack([top, gap, np.hstack([joined, cut, on_soil])]))
        return {}
