"""The data, model and callbacks that a config names, as train, inspect and evaluate use them."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from hydra.utils import instantiate
from lightning import Callback
from omegaconf import DictConfig, OmegaConf

from plantsynth.common import hardware
from plantsynth.common.progress import say
from plantsynth.common.randomness import derive_seed
from plantsynth.datamodules.base import SplitDataModule
from plantsynth.networks.layers import count_parameters
from plantsynth.runs.checkpoints import build_model, without_downloads
from plantsynth.runs.log import RunLog
from plantsynth.training.evaluation import Evaluation, Scene, evaluate_all
from plantsynth.training.module import Recipe

SHOWN_SCORES = ("root_dice", "miou", "kid", "kid_floor", "kid_flat", "macro_accuracy")


@dataclass
class Experiment:
    data: SplitDataModule[Any]
    model: Recipe
    callbacks: list[Callback]

    @classmethod
    def new(cls, config: DictConfig, download: bool) -> Self:
        data = instantiate(config.data, _convert_="all")
        data.load()
        torch.manual_seed(derive_seed("weights", config.seed))
        model_config: Any = OmegaConf.to_container(config.model, resolve=True)
        if not download:
            model_config = without_downloads(model_config)
        return cls(data, build_model(model_config, data.model_arguments()), callbacks_of(config))

    @property
    def evaluations(self) -> list[Evaluation[Any, Any]]:
        return [callback for callback in self.callbacks if isinstance(callback, Evaluation)]

    def prepare(self) -> None:
        for evaluation in self.evaluations:
            evaluation.prepare(self.model, self.data)

    def description(self) -> dict[str, Any]:
        sizes = {name: count_parameters(net) for name, net in self.model.networks().items()}
        return {"role": self.model.role, "parameters": sizes, "data": self.data.summary()}

    def score(self, log: RunLog, device: torch.device) -> dict[str, Any]:
        """The content of results.json."""
        scene = Scene(self.model.to(device), self.data, log, final=True)
        scores = evaluate_all(self.evaluations, scene)
        log.scalars(scores)
        for name, value in scores.items():
            if name.rpartition("/")[2] in SHOWN_SCORES:
                say(f"{name:<28} {value:.4f}")
        clock = self.model.clock
        training = {"steps": clock.step, "seconds": clock.seconds}
        notes = scene.notes | {"hardware": hardware.describe(device)}
        return {"metrics": scores, **self.description(), "training": training, "notes": notes}


def callbacks_of(config: DictConfig) -> list[Callback]:
    return [instantiate(node, _convert_="all") for node in config.callbacks.values() if node]
