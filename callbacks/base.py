"""The base of the callbacks that score a model and draw its figures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lightning import Callback, Trainer
from torch import Tensor

from plantsynth.inference.roles import Model
from plantsynth.plots.charts import confusion_chart
from plantsynth.runs.figures import Figures

DataModule = Any  # a `SplitDataModule`, which callbacks may not import


@dataclass(frozen=True)
class Scoring[Scored: Model, Part]:
    """What one validation or test works on.

    Args:
        model: In evaluation mode.
        data: The DataModule.
        held_out: Its validation part or its test part.
        prefix: That part's name in the scores: `val`, `test` or `synthetic_test`.
        figures: Where pictures and tables go.
        is_test: False in a validation, which may use fewer samples.
        outputs: What `validation_step` or `test_step` returned, as `keep` reduced it.
    """

    model: Scored
    data: DataModule
    held_out: Part
    prefix: str
    figures: Figures
    is_test: bool
    outputs: list[Any]

    def confusion(self, matrix: Tensor, names: Sequence[str], title: str) -> None:
        """Draws a confusion matrix, and tabulates its cells."""
        self.figures.picture("confusion", confusion_chart(matrix.numpy(), names, title))
        cells = [
            {"truth": truth, "predicted": predicted, "count": count}
            for truth, row in zip(names, matrix.tolist(), strict=True)
            for predicted, count in zip(names, row, strict=True)
        ]
        self.figures.table("confusion", list(cells))


class Scorer[Scored: Model, Part](Callback, ABC):
    """Logs scores at the end of each validation and test, on every rank alike.

    In a validation every score's name begins with `val/`.
    """

    def __init__(self) -> None:
        self.notes: dict[str, Any] = {}  # for results.json: how the test scores were measured
        self.outputs: list[Any] = []
        self.is_prepared = False

    def prepare(self, model: Scored, data: DataModule) -> None:
        """Loads and checks what `score` needs, so that a mistake shows before training."""

    def keep(self, output: Any, batch: Any, index: int, trainer: Trainer) -> Any:
        """What `score` needs of one batch and the model's output for it."""

    @abstractmethod
    def score(self, scoring: Scoring[Scored, Part]) -> dict[str, float]: ...

    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        self.prepare_once(module, trainer.datamodule)  # type: ignore[attr-defined]

    def prepare_once(self, model: Scored, data: DataModule) -> None:
        if not self.is_prepared:
            self.prepare(model, data)
            self.is_prepared = True

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        module: Any,
        output: Any,
        batch: Any,
        index: int,
        *_: Any,
    ) -> None:
        self.outputs.append(self.keep(output, batch, index, trainer))

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        outputs, self.outputs = self.outputs, []
        if trainer.sanity_checking:
            return
        data, is_test = trainer.datamodule, trainer.testing  # type: ignore[attr-defined]
        part, prefix = (data.test, data.test_name) if is_test else (data.val, "val")
        scores = self.score(Scoring(module, data, part, prefix, Figures(trainer), is_test, outputs))
        if not is_test:
            scores = {f"val/{name.removeprefix('val/')}": value for name, value in scores.items()}
        module.log_dict(scores, sync_dist=True)

    def on_test_batch_end(self, *arguments: Any) -> None:
        self.on_validation_batch_end(*arguments)

    def on_test_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self.on_validation_epoch_end(trainer, module)
