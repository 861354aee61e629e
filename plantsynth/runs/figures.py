"""A run's pictures and tables: written to its folder, and sent to the loggers that take them."""

from pathlib import Path

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger, WandbLogger

from plantsynth.common.files import Row, write_csv
from plantsynth.data.images import Pixels, write_image


class Figures:
    """`figures/NAME.png` is the latest picture. Those from during training stay in `steps/`.

    Args:
        trainer: Gives the folder, the loggers and the step. Only its first rank writes.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.folder = trainer, Path(trainer.default_root_dir, "figures")
        self.step: int = getattr(trainer.lightning_module, "step", 0)

    def picture(self, name: str, pixels: Pixels) -> None:
        if not self.trainer.is_global_zero:
            return
        write_image(self.folder / f"{name}.png", pixels)
        if self.trainer.validating:
            write_image(self.folder / "steps" / f"{name}-{self.step:07}.png", pixels)
        for logger in self.trainer.loggers:
            if isinstance(logger, WandbLogger):
                logger.log_image(f"figures/{name}", [str(self.folder / f"{name}.png")], self.step)
            elif isinstance(logger, TensorBoardLogger):
                logger.experiment.add_image(f"figures/{name}", pixels, self.step, dataformats="HWC")

    def table(self, name: str, rows: list[Row]) -> None:
        """W&B gets the tables when the job has ended; see `plantsynth.runs.loggers`."""
        if self.trainer.is_global_zero:
            write_csv(self.folder / f"{name}.csv", rows)
