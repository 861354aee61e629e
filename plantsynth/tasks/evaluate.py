"""`task=evaluate`: score a checkpoint, on images that it has not trained on."""

import copy
from typing import Any

import torch
from lightning import Callback, LightningDataModule
from omegaconf import DictConfig

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.data.provenance import ImageSet
from plantsynth.inference.roles import Model
from plantsynth.runs.checkpoints import (
    check_targets,
    instantiated,
    is_trusted,
    read_checkpoint,
    restore_model,
)
from plantsynth.runs.experiment import Experiment, callbacks_of, lightning_refusals
from plantsynth.runs.folder import RunFolder
from plantsynth.runs.inputs import data_digests, flatten
from plantsynth.runs.loggers import open_loggers
from plantsynth.runs.trainer import build_trainer, check_trainer_keys

SECTIONS = ("data", "callbacks", "model")
SHARED_KEYS = ("split", "judge", "extractor")  # experiments refer to these from within
TRAINING_ONLY = ("synthetic", "fresh", "unlabelled", "labelled", "teacher")
# How one folder's files are read says nothing of another's.
FOLDER_DEFAULTS = {"root_colour": "auto"} | dict.fromkeys(
    ("images", "masks", "ignore_colour", "labels", "label_column", "classes")
)


@lightning_refusals()
def evaluate(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_trainer_keys(run.config["trainer"])
    checkpoint = read_checkpoint(config.checkpoint)
    if "seen" not in checkpoint:
        raise UserError(f"{checkpoint['path']} does not record what it was trained on")
    trained = copy.deepcopy({key: checkpoint.get(key) for key in ("config", "data", "labels")})
    stored = {section: checkpoint["config"][section] for section in SECTIONS}
    stored["data"] |= {key: None for key in TRAINING_ONLY if key in stored["data"]}
    if data_digests(run.config) != data_digests(checkpoint["config"]):
        stored["data"] |= {k: v for k, v in FOLDER_DEFAULTS.items() if k in stored["data"]}
    for name, callback in stored["callbacks"].items():
        if callback and not is_trusted(callback["_target_"]):
            if not callback["_target_"].startswith("lightning."):  # those only serve a training
                say(f"Left out the callback {name}, whose package is not in PLANTSYNTH_TRUST")
            stored["callbacks"][name] = None
    bases = LightningDataModule, Callback
    check_targets([stored["data"], stored["callbacks"]], bases, checkpoint["path"])
    _apply(run.config, stored)

    model = restore_model(checkpoint, Model, torch.device("cpu"))
    data = instantiated(stored["data"])
    data.trained_on = ImageSet(checkpoint["seen"])
    data.trained_levels = checkpoint["data"].get("levels")
    data.setup("test")
    experiment = Experiment(data, model, callbacks_of(stored["callbacks"]))
    trainer = build_trainer(run, experiment.callbacks, devices=1, enable_progress_bar=False)
    experiment.prepare()

    run.begin()
    run.write_json("splits.json", data.splits())
    trainer.loggers = open_loggers(run, 0)
    return experiment.test(trainer) | {"trained": trained}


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
