"""Overlays for a segmenter that has no labels to be scored on."""

from typing import Any

from lightning import Callback, Trainer

from plantsynth.common.progress import say
from plantsynth.data.tiles import spread
from plantsynth.inference.measuring import CAPTION
from plantsynth.inference.scanning import find_roots
from plantsynth.metrics.centrelines import find_centrelines
from plantsynth.plots.overlays import overlay
from plantsynth.runs.figures import Figures
from plantsynth.synthesis.patches import pixels_within, windows

COUNT, SIDE = 4, 2560  # a larger image is shown in part


class Overlays(Callback):
    """If the model is unverified, says so, and draws the roots that it finds in a few images."""

    def __init__(self) -> None:
        self.notes: dict[str, Any] = {}

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        data = trainer.datamodule  # type: ignore[attr-defined]
        is_unverified = not data.test and not data.val
        self.notes["unverified"] = is_unverified
        if not trainer.is_global_zero or not is_unverified:
            return
        figures, was_training = Figures(trainer), module.training
        module.eval()
        for number, tile in enumerate(
            spread(windows(data.pool or data.train, SIDE, 100), COUNT), 1
        ):
            pixels = pixels_within(tile)
            roots = find_roots(module, pixels, scale=1).view(bool)
            caption = f"{tile.region.name}\n{CAPTION}"
            picture = overlay(pixels, roots, find_centrelines(roots).points, caption)
            figures.picture(f"overlay_{number}", picture)
        module.train(was_training)
        say(
            "This model is unverified: there were no labels to score it on. Look at "
            f"{figures.folder / 'overlay_1.png'} and the others. To get a score, label the "
            f"crops from: plantsynth task=suggest checkpoint={trainer.default_root_dir} "
            f"images={data.folders.roots[0]}"
        )
