"""`experiment=NAME`: train a model, or go on training it, and score it."""

import logging
import math
import os
import warnings
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from omegaconf import DictConfig

from plantsynth.common import hardware
from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.common.progress import say
from plantsynth.runs.checkpoints import read_checkpoint
from plantsynth.runs.folder import RunFolder
from plantsynth.runs.log import RunLog, open_log
from plantsynth.tasks.experiment import Experiment
from plantsynth.training.clock import Clock
from plantsynth.training.keeper import Keeper
from plantsynth.training.pace import Pace


def train(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    device = _device(config.trainer)
    if device.type == "cpu" and config.preset.name == "paper":
        say("preset=paper takes days on a CPU; preset=cpu gives a result in minutes")
    resumed = read_checkpoint(run.last_checkpoint) if run.last_checkpoint.exists() else None
    experiment = Experiment.new(config, download=resumed is None)
    model, data = experiment.model, experiment.data
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    model.clock = _clock(config, data.epoch_size() / (model.images_used * ranks))
    if resumed:
        model.load_state_dict(resumed["state_dict"])
        model.clock.step, model.clock.seconds = resumed["step"], resumed["seconds"]
        say(f"Going on from step {model.clock.step}")
    experiment.prepare()
    header = {
        "config": run.config,
        "facts": data.model_arguments(),
        "data": data.summary(),
        "seen": data.seen().strings(),
        "held_out": data.held_out().strings(),
    }

    run.begin()
    run.write_json("splits.json", data.splits())
    with open_log(run, model.clock) as log:
        if not resumed:
            for name, picture in data.previews().items():
                log.picture(name, picture)
        if not model.clock.finished:
            say(f"Training on {ranks} × {hardware.describe(device)}, batch {model.batch_size} each")
            options = config.trainer
            keeper = Keeper(run, log, header, resumed, options.log_every, options.save_minutes)
            callbacks = [Pace(config.seed), keeper, *experiment.callbacks]
            trainer = _trainer(options, device, callbacks, log)
            trainer.fit(model, datamodule=data)
            device = trainer.strategy.root_device
        results = experiment.score(log, device)
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return results


def _device(options: DictConfig) -> torch.device:
    # fp16 is not offered: its loss scaling would not reach the gradient penalty's inner gradient.
    check_choice("trainer.precision", options.precision, ("auto", "32-true", "bf16-mixed", 32))
    check_count("trainer.log_every", options.log_every)
    check_range("trainer.save_minutes", options.save_minutes, 0)
    device = hardware.pick_device(options.accelerator)
    if device.type == "cpu":
        return device
    if options.devices > (found := torch.cuda.device_count()):
        raise UserError(f"trainer.devices={options.devices}, but torch sees {found} GPU(s)")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))


def _clock(config: DictConfig, steps_per_epoch: float) -> Clock:
    """The first limit to be reached ends the training. With none set, the default applies."""
    budget = config.budget
    steps, epochs, minutes = budget.steps, budget.epochs, budget.minutes
    if steps is None and epochs is None and minutes is None:
        steps, epochs = budget.default.steps, budget.default.epochs
    check_count("budget.rounds", budget.rounds)
    clock = Clock(rounds=budget.rounds)
    if steps is not None:
        check_count("budget.steps", steps)
        clock.step_limit = steps
    if epochs is not None:
        check_range("budget.epochs", epochs, 1e-6)
        clock.step_limit = min(clock.step_limit, math.ceil(epochs * steps_per_epoch))
    if minutes is not None:
        check_range("budget.minutes", minutes, 1e-6)
        clock.second_limit = 60 * minutes
    return clock


def _trainer(
    options: DictConfig, device: torch.device, callbacks: list[Callback], log: RunLog
) -> Trainer:
    for noisy in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(noisy).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    warnings.filterwarnings("ignore", "Grad strides do not match")  # of 1×1 kernels; harmless

    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    devices = int(os.environ.get("LOCAL_WORLD_SIZE", options.devices))
    precision = options.precision
    if precision == "auto":
        precision = "bf16-mixed" if hardware.has_bfloat16(device) else "32-true"
    # Never Lightning's SLURM environment: submitit does the requeueing.
    under_torchrun = TorchElasticEnvironment.detect()
    environment = TorchElasticEnvironment() if under_torchrun else LightningEnvironment()
    # A GAN's updates and a frozen encoder both leave parameters unused.
    ddp = DDPStrategy(find_unused_parameters=True, broadcast_buffers=False) if ranks > 1 else None
    return Trainer(
        accelerator=device.type,
        devices=devices,
        num_nodes=ranks // devices,
        strategy=ddp or "auto",
        plugins=[environment],
        precision=precision,
        benchmark=True,
        callbacks=callbacks,
        logger=log,
        max_epochs=1,  # of an endless stream; the clock ends it
        use_distributed_sampler=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
