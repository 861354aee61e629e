"""`task=evaluate`: score a checkpoint, on images that it has not trained on."""

import copy
from typing import Any

from hydra.utils import instantiate
from lightning import Callback
from omegaconf import DictConfig

from plantsynth.common.errors import UserError
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import say
from plantsynth.data.provenance import ImageSet
from plantsynth.datamodules.base import SplitDataModule
from plantsynth.runs.checkpoints import check_targets, is_trusted, read_checkpoint, restore_model
from plantsynth.runs.composer import as_node
from plantsynth.runs.folder import RunFolder
from plantsynth.runs.inputs import flatten
from plantsynth.runs.log import open_log
from plantsynth.tasks.experiment import Experiment, callbacks_of
from plantsynth.training.module import Recipe

SECTIONS = ("data", "callbacks", "model")
SHARED_KEYS = ("split", "judge", "extractor")  # experiments refer to these from within
TRAINING_ONLY = ("synthetic", "fresh")


def evaluate(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    device = pick_device(config.trainer.accelerator)
    checkpoint = read_checkpoint(config.checkpoint)
    trained = copy.deepcopy({key: checkpoint[key] for key in ("config", "data")})
    stored = {section: checkpoint["config"][section] for section in SECTIONS}
    stored["data"] |= {key: None for key in TRAINING_ONLY if key in stored["data"]}
    for name, callback in stored["callbacks"].items():
        if callback and not is_trusted(callback["_target_"]):  # such as a learning-rate monitor
            say(f"Left out the callback {name}, whose package is not in PLANTSYNTH_TRUST")
            stored["callbacks"][name] = None
    check_targets(
        [stored["data"], stored["callbacks"]], (SplitDataModule, Callback), checkpoint["path"]
    )
    _apply(run.config, stored)

    model = restore_model(checkpoint, Recipe, device)
    settings = as_node(stored)
    data = instantiate(settings.data, _convert_="all")
    data.load(ImageSet(checkpoint["seen"]))
    experiment = Experiment(data, model, callbacks_of(settings))
    experiment.prepare()

    run.begin()
    run.write_json("splits.json", data.splits())
    with open_log(run, model.clock) as log:
        return experiment.score(log, device) | {"trained": trained}


def _apply(asked: dict[str, Any], stored: dict[str, Any]) -> None:
    """Puts the command's overrides into the checkpoint's config."""
    known = flatten(stored)
    for key, value in flatten({k: asked[k] for k in SECTIONS + SHARED_KEYS if k in asked}).items():
        places = [name for name in known if f".{name}".endswith(f".{key}")]
        if value is None and key.removeprefix("callbacks.") in stored["callbacks"]:
            places = [key]  # leaves that callback out
        if not places:
            raise UserError(f"unknown key {key} for this checkpoint; its config.yaml has the keys")
        for place in places:
            *parents, leaf = place.split(".")
            node = stored
            for parent in parents:
                node = node[parent]
            node[leaf] = value
