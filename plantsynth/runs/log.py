"""A run's numbers, pictures and tables: written to its folder, and mirrored to W&B."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lightning.pytorch.loggers import Logger

from plantsynth.common.files import Row, csv_text, read_csv, write_csv, write_text
from plantsynth.data.images import Pixels, write_image
from plantsynth.runs.folder import RunFolder
from plantsynth.training.clock import Clock

if TYPE_CHECKING:
    from plantsynth.runs.mirror import Mirror

COLUMNS = ("step", "name", "value")


class RunLog(Logger):
    """Everything goes on the clock's step axis, also what other callbacks pass to `self.log`."""

    def __init__(self, run: RunFolder, clock: Clock, mirror: "Mirror | None") -> None:
        super().__init__()
        self.run, self.clock, self.mirror = run, clock, mirror
        self.metrics_file = run.path / "metrics.csv"
        if run.writes:  # rows later than the checkpoint describe steps that will be done again
            rows = read_csv(self.metrics_file) if self.metrics_file.exists() else []
            kept = [
                (int(row["step"]), row["name"], float(row["value"]))
                for row in rows
                if int(row["step"]) <= clock.step and row["name"].startswith(("train/", "val/"))
            ]
            write_text(self.metrics_file, csv_text([COLUMNS, *kept]))

    def scalars(self, values: Mapping[str, float]) -> None:
        values = {name: float(value) for name, value in values.items() if math.isfinite(value)}
        if self.run.writes:
            with self.metrics_file.open("a", encoding="utf-8") as file:
                file.write(csv_text((self.clock.step, *item) for item in values.items()))
        if self.mirror and values:
            self.mirror.scalars(self.clock.step, values)

    def picture(self, name: str, pixels: Pixels) -> None:
        """`figures/NAME.png` is the latest; those from during training stay in `figures/steps`."""
        during = self.clock.step > 0 and self.clock.round_ended and not self.clock.finished
        if self.run.writes:
            write_image(self.run.figures / f"{name}.png", pixels)
            if during:
                write_image(self.run.figures / "steps" / f"{name}-{self.clock.step:07}.png", pixels)
        if self.mirror:
            self.mirror.picture(self.clock.step, name, self.run.figures / f"{name}.png")

    def table(self, name: str, rows: list[Row]) -> None:
        if self.run.writes:
            write_csv(self.run.figures / f"{name}.csv", rows)
        if self.mirror:
            self.mirror.table(self.clock.step, name, rows)

    @property
    def name(self) -> str:
        return self.run.path.name

    @property
    def version(self) -> str:
        return ""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.scalars(metrics)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """config.yaml has them already."""


@contextmanager
def open_log(run: RunFolder, clock: Clock) -> Iterator[RunLog]:
    if run.writes and run.config["logger"]["name"] == "wandb":
        from plantsynth.runs.mirror import mirrored  # wandb is slow to import

        with mirrored(run) as mirror:
            yield RunLog(run, clock, mirror)
    else:
        yield RunLog(run, clock, None)
