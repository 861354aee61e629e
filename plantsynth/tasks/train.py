"""`experiment=NAME`: train a model, or go on training it, and score it."""

from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from omegaconf import DictConfig

from plantsynth.common import hardware
from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.runs.checkpoints import CheckpointFiles, read_checkpoint
from plantsynth.runs.experiment import Experiment, callbacks_of, lightning_refusals
from plantsynth.runs.figures import Figures
from plantsynth.runs.folder import RunFolder
from plantsynth.runs.loggers import open_loggers
from plantsynth.runs.trainer import build_trainer, check_trainer_keys, step_limit


@lightning_refusals()
def train(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_trainer_keys(run.config["trainer"])
    resumed = run.last_checkpoint if run.last_checkpoint.exists() else None
    earlier = read_checkpoint(resumed) if resumed else None
    step = earlier["step"] if earlier else 0
    experiment = Experiment.new(config, download=not resumed, resumed=earlier)
    del earlier  # it maps a file that the training will replace
    model, data, splits = experiment.model, experiment.data, experiment.data.splits()
    header = {
        "config": run.config,
        "data": data.summary(),
        "labels": splits.get("labels"),
        "seen": data.seen().strings(),
        "held_out": data.held_out().strings(),
    }
    steps_per_epoch = data.epoch_size() / model.images_used
    trainer = build_trainer(
        run,
        _callbacks(run.config, experiment),
        CheckpointFiles(header),
        max_steps=step_limit(run.config["budget"], run.config["trainer"], steps_per_epoch),
    )
    model.check(trainer.world_size)
    experiment.prepare()

    run.begin()
    run.write_json("splits.json", splits)
    trainer.loggers = open_loggers(run, step)
    if resumed:
        say(f"Going on from step {step}")
    else:
        for name, picture in data.previews().items():
            Figures(trainer).picture(name, picture)
    device = trainer.strategy.root_device
    if device.type == "cpu" and config.preset.name == "paper":
        say("preset=paper is meant for a GPU; preset=cpu gives a result in minutes")
    say(f"Training on {trainer.world_size} × {hardware.describe(device)}, batch {model.batch_size}")
    trainer.fit(model, datamodule=data, ckpt_path=resumed, weights_only=True)
    validation = _last_validation(trainer, experiment)
    results = experiment.test(trainer) | {"validation": validation}
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return results


def _callbacks(config: dict[str, Any], experiment: Experiment) -> list[Callback]:
    """Those of every training, and then the experiment's."""
    for callback in experiment.callbacks:
        monitor = getattr(callback, "monitor", None) or ""
        if monitor.startswith("test/"):
            raise UserError(f"{monitor} exists only after training; monitor val/{monitor[5:]}")
        if monitor.startswith("val/") and not len(experiment.data.val):
            raise UserError(f"{monitor} needs a validation part; raise data.val_share")
    standard = dict(config["task"]["callbacks"])
    has_own_bar = any(isinstance(each, ProgressBar) for each in experiment.callbacks)
    if has_own_bar or not config["trainer"].get("enable_progress_bar", True):
        del standard["progress_bar"]
    return callbacks_of(standard) + experiment.callbacks


def _last_validation(trainer: Trainer, experiment: Experiment) -> dict[str, float]:
    """The final model's `val/` scores, which a search compares."""
    if not any(name.startswith("val/") for name in trainer.callback_metrics):
        trainer.validate(experiment.model, datamodule=experiment.data, verbose=False)
    logged = trainer.callback_metrics.items()
    return {k: v.item() for k, v in logged if k.startswith("val/") and v.isfinite()}
