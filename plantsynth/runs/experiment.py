"""The data, model and callbacks that a config names, as train, inspect and evaluate use them."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from omegaconf import DictConfig, OmegaConf

from plantsynth.common import hardware
from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.common.randomness import derive_seed
from plantsynth.data.provenance import ImageSet
from plantsynth.networks.layers import count_parameters
from plantsynth.runs.checkpoints import (
    Checkpoint,
    build_model,
    instantiated,
    read_checkpoint,
    without_downloads,
)
from plantsynth.runs.composer import Composer, as_node
from plantsynth.runs.overrides import quote_paths

SHOWN_SCORES = (
    *("root_dice", "centreline_f1", "length_correlation", "length_bias"),
    *("kid", "kid_floor", "kid_flat", "macro_accuracy", "calibration_error"),
)


@dataclass
class Experiment:
    """The three things that a Trainer takes. Hydra's `_target_` says what class each is.

    Args:
        data: A `SplitDataModule` that is set up.
        model: A `TrainingModule`.
        callbacks: Those of the config's `callbacks` section.
    """

    data: Any
    model: Any
    callbacks: list[Callback]

    @classmethod
    def new(cls, node: DictConfig, download: bool, resumed: Checkpoint | None = None) -> Self:
        """With `download`, pretrained networks get their weights, unless `init` has them."""
        config: Any = OmegaConf.to_container(node, resolve=True)
        start = read_checkpoint(config["init"]) if config["init"] else None
        inherited = ImageSet(start.get("seen", []) if start else [])
        data = _set_up(config["data"], inherited)
        if resumed and (seen := ImageSet(resumed["seen"])).touches(data.held_out()):
            # Format 1 split some data less strictly. Its model is tested on what it never saw.
            data = _set_up(config["data"], inherited, trained_on=seen)
        torch.manual_seed(derive_seed("weights", config["seed"]))
        arguments = (
            config["model"] if download and not start else without_downloads(config["model"])
        )
        model = build_model(arguments | data.model_arguments())
        if start:
            _take_weights(model, start)
        experiment = cls(data, model, callbacks_of(config["callbacks"]))
        data.batch_size = experiment.model.images_per_step
        return experiment

    def prepare(self) -> None:
        """Lets the scoring callbacks refuse their inputs before anything is written."""
        for callback in self.callbacks:
            if hasattr(callback, "prepare_once"):
                callback.prepare_once(self.model, self.data)

    def description(self) -> dict[str, Any]:
        sizes = {name: count_parameters(net) for name, net in self.model.networks().items()}
        return {"role": self.model.role, "parameters": sizes, "data": self.data.summary()}

    def test(self, trainer: Trainer) -> dict[str, Any]:
        """Scores the model on the test part. Returns the content of results.json."""
        found = trainer.test(self.model, datamodule=self.data, verbose=False)
        scores = {name: value for name, value in (found[0] if found else {}).items() if "/" in name}
        for name, value in scores.items():
            if name.rpartition("/")[2] in SHOWN_SCORES:
                say(f"{name:<28} {value:.4f}")
        training = {"steps": self.model.step, "seconds": self.model.seconds}
        notes = {k: v for each in self.callbacks for k, v in getattr(each, "notes", {}).items()}
        notes["hardware"] = hardware.describe(trainer.strategy.root_device)
        return {"metrics": scores, **self.description(), "training": training, "notes": notes}


def load_experiment(*overrides: str) -> Experiment:
    """The `model`, `data` and `callbacks` of a command line, for a Trainer of your own."""
    job = Composer().job(quote_paths(overrides, multirun=False))
    return Experiment.new(as_node(job.config), download=True)


def callbacks_of(section: Mapping[str, Any]) -> list[Callback]:
    if stray := [name for name, node in section.items() if node and "_target_" not in node]:
        raise UserError(f"callbacks.{stray[0]} has no _target_")
    return [instantiated(node) for node in section.values() if node]


@contextmanager
def lightning_refusals() -> Iterator[None]:
    """What Lightning refuses in a config is the user's to put right."""
    try:
        yield
    except (MisconfigurationException, RuntimeError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        is_stock_callback = "lightning/pytorch/callbacks" in frames[-1].filename
        if isinstance(error, RuntimeError) and not is_stock_callback:
            raise
        raise UserError(f"Lightning refuses this: {' '.join(str(error).split())}") from error


def _set_up(config: dict[str, Any], inherited: ImageSet, trained_on: ImageSet | None = None) -> Any:
    data = instantiated(config)
    data.inherited, data.trained_on = inherited, trained_on
    data.prepare_data()
    data.setup("fit")
    return data


def _take_weights(model: Any, start: Checkpoint) -> None:
    theirs, ours = start["state_dict"], model.state_dict()
    shapes = [{name: tensor.shape for name, tensor in each.items()} for each in (theirs, ours)]
    if odd := sorted({name for name, _ in shapes[0].items() ^ shapes[1].items()}):
        raise UserError(
            f"init={start['path']} has other networks ({odd[0]} differs); "
            "give the experiment, preset and network keys that it was trained with"
        )
    model.load_state_dict(theirs)
