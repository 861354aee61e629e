"""The base of every LightningModule here."""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from plantsynth.common.errors import UserError, check_count
from plantsynth.common.ranks import share_buffers
from plantsynth.inference.roles import Model
from plantsynth.runs.checkpoints import FORMAT, load_model, read_checkpoint, stored_form
from plantsynth.runs.schedule import training_progress

Batch = dict[str, Tensor]
Factory = Callable[..., nn.Module]


class TrainingModule(Model):
    """A training procedure. Subclass one of the roles first, and this second.

    A GPU may replay a step without running its Python. So a step reads nothing back from the
    device, makes its tensors there, and keeps its shapes; see `steps_done` and `phase`.

    Args:
        batch_size: The images of one update, on all devices together.
    """

    steps_done: Tensor  # `global_step`, on the device

    def __init__(self, batch_size: int) -> None:
        super().__init__()
        check_count("model.batch_size", batch_size)
        self.save_hyperparameters(logger=False)  # the subclasses' arguments too
        self.batch_size = batch_size
        self.register_buffer("steps_done", torch.zeros(()), persistent=False)
        self.losses: dict[str, Tensor] = {}  # of the current step
        self.unlogged: dict[str, deque[Tensor]] = defaultdict(partial(deque, maxlen=1000))

    @property
    def images_per_step(self) -> int:
        """The DataModule's batch size."""
        return self.batch_size

    @property
    def images_used(self) -> float:
        """How many of those a step trains on, on average. This turns epochs into steps."""
        return self.images_per_step

    @property
    def progress(self) -> float:
        return training_progress(self.trainer)

    @property
    def phase(self) -> object:
        """All that `training_step` branches on. A step is captured anew when this changes."""
        return None

    def rate_factor(self, progress: float) -> float:
        """The learning rate, relative to its first value, as `progress` goes from 0 to 1."""
        return 1.0

    def scheduled(self, optimizer: torch.optim.Optimizer) -> OptimizerConfig:
        """For `configure_optimizers`: the optimiser, with a scheduler that follows the budget."""
        scheduler = LambdaLR(optimizer, lambda _: self.rate_factor(self.progress))
        schedule = {"scheduler": scheduler, "interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": schedule}  # type: ignore[typeddict-unknown-key]

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """Lightning refuses to clip for a fused optimiser under bf16, though nothing is scaled."""
        if gradient_clip_val and gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
        elif gradient_clip_val:
            nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)

    def check(self, devices: int) -> None:
        """Refuses what cannot train on this many devices."""
        check_divides("model.batch_size", self.batch_size, devices)

    def setup(self, stage: str) -> None:
        if stage == "fit":
            self.check(self.trainer.world_size)

    def log_losses(self, **losses: Tensor) -> None:
        """Each is logged as `train/NAME`, as its mean since the last time.

        `self.log` takes half a millisecond for each name, so it is not called at every step.
        """
        self.losses |= {name: value.detach() for name, value in losses.items()}

    def on_train_start(self) -> None:
        # A resumed optimiser has the rate of its last budget.
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, LambdaLR):
                for group in config.scheduler.optimizer.param_groups:
                    group["lr"] = group["initial_lr"] * self.rate_factor(self.progress)

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        self.steps_done.fill_(self.global_step)

    def on_train_batch_end(self, *_: Any) -> None:
        for name, value in self.losses.items():
            self.unlogged[name].append(value.clone())  # a replay would write over it
        self.losses = {}
        self.step, trainer = self.global_step, self.trainer
        if trainer._logger_connector.should_update_logs or self.step == 1:
            means = {
                name: torch.stack([*each]).float().mean() for name, each in self.unlogged.items()
            }
            self.unlogged.clear()
            self.log_dict({f"train/{name}": mean for name, mean in means.items()})
            self.log("train/learning_rate", trainer.optimizers[0].param_groups[0]["lr"])
            self.log("step", float(self.step))  # the loggers' axis: the updates made so far

    def validation_step(self, batch: Batch, batch_idx: int) -> Any:
        """A generator has nothing to say of a real batch. Callbacks score its samples."""

    def test_step(self, batch: Any, batch_idx: int) -> Any:
        """As `validation_step`."""

    def on_validation_start(self) -> None:
        share_buffers(self)

    def on_train_end(self) -> None:
        share_buffers(self)

    def on_validation_epoch_end(self) -> None:
        self.log("step", float(self.step), sync_dist=True)

    def on_test_epoch_end(self) -> None:
        self.on_validation_epoch_end()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Networks are stored by name, so that the file holds only tensors and plain values."""
        built = [name for name, value in self.hparams.items() if isinstance(value, nn.Module)]
        arguments = {name: value for name, value in self.hparams.items() if name not in built}
        checkpoint.update(
            format=FORMAT,
            hyper_parameters=stored_form(arguments),
            config={"model": {"_target_": f"{type(self).__module__}.{type(self).__qualname__}"}},
            step=self.global_step,
            seconds=self.seconds,
        )

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.step, self.seconds = checkpoint["step"], checkpoint["seconds"]

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: str | torch.device = "cpu",
        strict: bool = True,
        weights_only: bool = True,
        **arguments: Any,
    ) -> Self:
        """As Lightning's. It also takes run folders and older formats, and runs no foreign code."""
        if not weights_only:
            raise UserError("plantsynth's checkpoints are always read with weights_only=True")
        checkpoint = read_checkpoint(checkpoint_path)
        model = load_model(checkpoint, cls, arguments)
        model.on_load_checkpoint(checkpoint)
        model.load_state_dict(checkpoint["state_dict"], strict)
        return model.to(map_location)


def built(network: Factory | nn.Module, **arguments: Any) -> nn.Module:
    """A network as it is, or the one that a factory makes from the arguments."""
    return network if isinstance(network, nn.Module) else network(**arguments)


def check_divides(key: str, batch_size: int, devices: int) -> None:
    if batch_size % devices:
        raise UserError(
            f"{key}={batch_size} is the batch of all devices together, and cannot be split "
            f"between {devices}; try {key}={batch_size + -batch_size % devices}"
        )


def trial_output(network: nn.Module, side: int, key: str) -> Tensor:
    """The network's answer to two blank images, so that a misfit shows before training."""
    was_training = network.training
    images = torch.zeros(2, 3, side, side, device=next(network.parameters()).device)
    try:
        with torch.no_grad():
            output = network.eval()(images)
    except (RuntimeError, AssertionError, TypeError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"{key} cannot take images of {side} px ({reason})") from error
    finally:
        network.train(was_training)
    if not isinstance(output, Tensor):
        raise UserError(f"{key} must return a tensor of logits, not a {type(output).__name__}")
    return output
