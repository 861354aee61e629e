"""From the `trainer` and `budget` sections to a `lightning.Trainer`."""

import difflib
import inspect
import logging
import math
import os
import sys
import warnings
from typing import Any

import torch
from hydra.utils import get_class
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.plugins.io import CheckpointIO
from lightning.pytorch.strategies import DDPStrategy

from plantsynth.common import hardware
from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.runs.checkpoints import instantiated
from plantsynth.runs.ddp import AveragedGradients
from plantsynth.runs.folder import RunFolder

OWN_KEYS = ("fast_steps", "log_every", "save_minutes")
REFUSED = {
    "callbacks": "add one with +callbacks.NAME={_target_:...}",
    "logger": "choose logger=wandb, csv, tensorboard or none",
    "default_root_dir": "out= is the run folder",
    "enable_checkpointing": "a training always saves its model",
    "barebones": "a training always saves its model and its scores",
    "use_distributed_sampler": "the DataModules share each batch between the ranks themselves",
}
# The others start processes of their own, or shard networks that a GAN's step needs whole.
STRATEGIES = ("auto", "ddp", "ddp_find_unused_parameters_true")
# fp16's loss scaling would not reach a gradient penalty's inner gradient. The `true` precisions
# would round the images before they are augmented.
PRECISIONS = ("auto", "32-true", "32", 32, "bf16-mixed", "bf16")


def build_trainer(
    run: RunFolder, callbacks: list[Callback], io: CheckpointIO | None = None, **settings: Any
) -> Trainer:
    """A Trainer with no logger yet. `settings` take the place of the config's."""
    options = run.config["trainer"] | settings
    kind = get_class(options.pop("_target_"))
    options.setdefault("log_every_n_steps", options["log_every"])
    options = {k: instantiated(value) for k, value in options.items() if k not in OWN_KEYS}
    if not {"val_check_interval", "check_val_every_n_epoch"} & options.keys():
        options["val_check_interval"] = sys.maxsize  # the `Budget` callback asks for each
    if not isinstance(options.get("val_check_interval", 1.0), float):
        options.setdefault("check_val_every_n_epoch", None)  # steps count across short epochs

    # Never Lightning's SLURM environment: submitit does the requeueing.
    under_torchrun = TorchElasticEnvironment.detect()
    plugins: list[Any] = [
        TorchElasticEnvironment() if under_torchrun else LightningEnvironment(),
        io,
    ]
    given = options.pop("plugins", None) or []
    plugins += given if isinstance(given, list) else [given]
    _quieten()
    try:
        return kind(
            **{"max_epochs": -1} | options | _placement(options),
            callbacks=callbacks,
            plugins=list(filter(None, plugins)),
            default_root_dir=run.path,
            logger=False,
            enable_checkpointing=io is not None,
        )
    except (TypeError, ValueError) as error:
        raise UserError(f"Lightning refuses the trainer's keys: {error}") from error


def step_limit(budget: dict[str, Any], trainer: dict[str, Any], steps_per_epoch: float) -> int:
    """The Trainer's `max_steps`: the least of the limits that are set, or else the default."""
    steps, epochs = budget["steps"], budget["epochs"]
    of_trainer = {key: trainer.get(key) for key in ("max_steps", "max_epochs")}
    is_limited = any(value not in (None, -1) for value in of_trainer.values())
    if (steps, epochs, budget["minutes"]) == (None, None, None) and not is_limited:
        steps, epochs = budget["default"]["steps"], budget["default"]["epochs"]
    limits = []
    for key, value in {"budget.steps": steps, "trainer.max_steps": of_trainer["max_steps"]}.items():
        if value is not None and (key, value) != ("trainer.max_steps", -1):
            check_count(key, value)
            limits.append(value)
    if epochs is not None:
        check_range("budget.epochs", epochs, 1e-6)
        accumulated = trainer.get("accumulate_grad_batches", 1)
        limits.append(math.ceil(epochs * steps_per_epoch / accumulated))
    return min(limits, default=-1)


def check_trainer_keys(options: dict[str, Any]) -> None:
    """Needs no data, so a task calls it first."""
    known = [*inspect.signature(Trainer).parameters, "_target_", *OWN_KEYS]
    for name in options:
        if name in REFUSED:
            raise UserError(f"trainer.{name} cannot be set: {REFUSED[name]}")
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean trainer.{close[0]}?" if close else "Trainer has no such argument"
            raise UserError(f"unknown key trainer.{name}; {hint}")


def _placement(options: dict[str, Any]) -> dict[str, Any]:
    """The devices, and how they work together. Each rank has its process already."""
    check_choice("trainer.precision", options["precision"], PRECISIONS)
    device = hardware.pick_device(options["accelerator"])
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    devices = options["devices"]
    if not isinstance(devices, list):
        devices = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        if device.type == "cuda" and devices > (found := torch.cuda.device_count()):
            raise UserError(f"trainer.devices={devices}, but torch sees {found} GPU(s)")
    nodes = max(1, ranks // (len(devices) if isinstance(devices, list) else devices))
    if options.get("num_nodes", nodes) != nodes:
        raise UserError(f"trainer.num_nodes={options['num_nodes']} needs torchrun on each node")
    strategy, precision = options.get("strategy", "auto"), options["precision"]
    if not isinstance(strategy, DDPStrategy):
        check_choice("trainer.strategy", strategy, STRATEGIES)
        strategy = AveragedGradients() if ranks > 1 else "auto"
    if precision == "auto":
        precision = "bf16-mixed" if hardware.has_bfloat16(device) else "32-true"
    placed = {"accelerator": device.type, "devices": devices, "num_nodes": nodes}
    return placed | {"strategy": strategy, "precision": precision}


def _quieten() -> None:
    """Hides Lightning's tips, and the warnings that do not apply here. The others are shown."""
    for name in ("lightning.pytorch.utilities.rank_zero", "lightning.fabric.utilities"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for start in (
        "You're resuming from a checkpoint that ended before",  # the stream goes on exactly
        "The number of training batches",  # steps are logged across epochs
        "Total length of `LazyBatches`",  # a part may be empty
        "Checkpoint directory .* exists and is not empty",  # it holds last.ckpt
        ".isinstance.treespec, LeafSpec",  # of Lightning's use of torch
    ):
        warnings.filterwarnings("ignore", start)
