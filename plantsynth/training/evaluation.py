"""The base of the callbacks that score a model and draw its figures."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from lightning import Callback, LightningModule, Trainer

from plantsynth.datamodules.base import SplitDataModule
from plantsynth.runs.log import RunLog
from plantsynth.training.module import Recipe

Model = TypeVar("Model", bound=Recipe)
Part = TypeVar("Part")


@dataclass
class Scene(Generic[Model, Part]):
    """What one round of scoring works on. The rounds before the `final` one may be cheaper."""

    model: Model
    data: SplitDataModule[Part]
    log: RunLog
    final: bool
    notes: dict[str, Any] = field(default_factory=dict)  # how the scores were measured
    shared: dict[Any, Any] = field(default_factory=dict)  # work that several callbacks need


class Evaluation(Callback, ABC, Generic[Model, Part]):
    """Runs on every rank, at the end of each round of training and on the finished model."""

    def prepare(self, model: Model, data: SplitDataModule[Part]) -> None:
        """Loads and checks what `evaluate` needs, so that a mistake shows before training."""

    @abstractmethod
    def evaluate(self, scene: Scene[Model, Part]) -> dict[str, float]: ...

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        model, log = cast(Model, module), cast(RunLog, trainer.logger)
        if model.clock.round_ended and not model.clock.finished:
            data = trainer.datamodule  # type: ignore[attr-defined]
            scores = evaluate_all([self], Scene(model, data, log, final=False))
            log.scalars({f"val/{name.removeprefix('test/')}": v for name, v in scores.items()})


def evaluate_all(
    evaluations: Iterable[Evaluation[Any, Any]], scene: Scene[Any, Any]
) -> dict[str, float]:
    was_training = scene.model.training
    scene.model.eval()
    scores = {name: v for each in evaluations for name, v in each.evaluate(scene).items()}
    scene.model.train(was_training)
    return scores
