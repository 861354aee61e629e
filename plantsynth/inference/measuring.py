"""The table of traits and the overlays that `task=measure` and `task=segment` write."""

import math
from pathlib import Path
from typing import Any

from plantsynth.common.files import Row, write_csv, write_text
from plantsynth.common.progress import say
from plantsynth.data.images import Mask, Pixels, write_image
from plantsynth.metrics.centrelines import find_centrelines
from plantsynth.metrics.traits import TraitMeter
from plantsynth.plots.overlays import overlay

TRAITS, OVERLAYS, UNVERIFIED = "traits.csv", "overlays", "UNVERIFIED.txt"
CAPTION = "Unverified: not scored on real labels"
WARNING = (
    "These masks and traits are unverified: their model was never scored against real labels. "
    "Look at overlays/, and label a few crops from task=suggest to get a score."
)


def is_verified(checkpoint: dict[str, Any]) -> bool:
    """Whether the training held out any real labels to score the model on."""
    return any(checkpoint.get("data", {}).get(f"{part}_regions") for part in ("val", "test"))


class TraitTable:
    """Measures one mask after another.

    Args:
        folder: Where the table and the overlays go.
        meter: Gives the unit.
        verified: False for the masks of a model that was never scored, which are marked so.
    """

    def __init__(self, folder: Path, meter: TraitMeter, verified: bool) -> None:
        self.folder, self.meter, self.verified = folder, meter, verified
        self.rows: list[Row] = []

    def add(
        self, name: str, stem: Path, mask: Mask, image: Pixels | None, traced: float | None = None
    ) -> None:
        """A tracing has no width, so its row has the `traced` length alone."""
        centrelines = find_centrelines(mask)
        picture = overlay(image, mask, centrelines.points, "" if self.verified else CAPTION)
        write_image(self.folder / OVERLAYS / f"{stem}.jpg", picture)
        traits = self.meter.measure(mask, centrelines)
        if traced is not None:
            traits = dict.fromkeys(traits, math.nan) | self.meter.length(traced)
        cells = {column: "" if math.isnan(x) else round(x, 6) for column, x in traits.items()}
        self.rows.append({"File.Name": name} | cells)

    def write(self) -> dict[str, Any]:
        """Writes the table, and returns what results.json says of it."""
        write_csv(self.folder / TRAITS, self.rows)
        unit = "mm" if self.meter.unit == "mm" else "pixels (dpi= gives mm)"
        say(f"Traits in {unit}: {self.folder / TRAITS}\nTo check by eye: {self.folder / OVERLAYS}")
        if not self.verified:
            write_text(self.folder / UNVERIFIED, f"{WARNING}\n")
            say(WARNING)
        notes = {"unit": self.meter.unit, "diameter_ranges": self.meter.limits}
        return {
            "data": {"images": len(self.rows)},
            "notes": notes | {"unverified": not self.verified},
        }
