"""Whole training steps as CUDA graphs. This is the other half of `trainer.fast_steps`.

A small step spends its time in Python, launching kernels one by one. A graph launches them all at
once: forward, backward, gradient penalty, all-reduce and optimisers. They are the same kernels,
and they draw from the seed of the step that they replay.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import Any

import torch
from lightning import Callback, Trainer
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say

WARM_UP_STEPS = 3  # in which optimisers make their state, and cuDNN and the compiler their kernels
Outputs = dict[str, Any]


class CudaGraph:
    """Records the kernels that a block launches, without running them, and replays them."""

    def __init__(self) -> None:
        self.graph, self.stream = torch.cuda.CUDAGraph(), _side_stream()

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            yield
        torch.cuda.current_stream().wait_stream(self.stream)

    def capturing(self) -> AbstractContextManager[None]:
        # Other threads go on using CUDA meanwhile: the loader pins memory, and NCCL keeps watch.
        return torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local")

    def replay(self) -> None:
        self.graph.replay()


@cache
def _side_stream() -> torch.cuda.Stream:
    """The default stream cannot be captured."""
    return torch.cuda.Stream()


class CapturedStep:
    """The step of one phase: a few times as it is, then captured, and from then on replayed.

    Args:
        trainer: Is training a `TrainingModule`.
        graph: A new `CudaGraph`.
        batch: An example. A graph reads fixed addresses, so each batch is copied to the same place.
    """

    def __init__(self, trainer: Trainer, graph: CudaGraph, batch: dict[str, Tensor]) -> None:
        self.module: Any = trainer.lightning_module
        self.graph, self.calls = graph, 0
        self.batch = {name: torch.empty_like(tensor) for name, tensor in batch.items()}
        self.groups = [group for each in trainer.optimizers for group in each.param_groups]
        self.rates = [torch.zeros((), device=self.module.device) for _ in self.groups]
        loops = trainer.fit_loop.epoch_loop
        self.counter = (  # of `global_step`
            loops.automatic_optimization.optim_progress.optimizer.step
            if self.module.automatic_optimization
            else loops.manual_optimization.optim_step_progress
        )

    def __call__(self, step: Callable[[Any], Outputs], batch: dict[str, Tensor]) -> Outputs:
        for name, tensor in batch.items():
            self.batch[name].copy_(tensor)
        for rate, group in zip(self.rates, self.groups, strict=True):
            rate.fill_(group["lr"])
        self.calls += 1
        if self.calls <= WARM_UP_STEPS:
            with self._rates_on_device(), self.graph.warming_up():
                return step(self.batch)
        if self.calls == WARM_UP_STEPS + 1:
            self._capture(step)
        else:  # what the step's Python did while it was captured
            self.module.log_losses(**self.losses)
            for _ in range(self.updates):
                self.counter.increment_ready()
                self.counter.increment_completed()
        self.graph.replay()
        return {k: v.clone() if isinstance(v, Tensor) else v for k, v in self.outputs.items()}

    def _capture(self, step: Callable[[Any], Outputs]) -> None:
        before = self.counter.total.completed
        try:
            with self._rates_on_device(), self.graph.capturing():
                self.outputs = step(self.batch)
        except RuntimeError as error:
            reason = str(error.__context__ or error).strip().splitlines()[0]
            raise UserError(
                f"the step cannot be captured ({reason}); set trainer.fast_steps=false"
            ) from error
        self.losses, self.updates = dict(self.module.losses), self.counter.total.completed - before

    @contextmanager
    def _rates_on_device(self) -> Iterator[None]:
        """Only within the step, so schedulers, loggers and checkpoints still see plain numbers."""
        usual = [dict(group) for group in self.groups]
        for group, rate in zip(self.groups, self.rates, strict=True):
            group.update({"capturable": True} if "capturable" in group else {}, lr=rate)
        try:
            yield
        finally:
            for group, settings in zip(self.groups, usual, strict=True):
                group.update(settings)


class CapturedSteps(Callback):
    """Puts a `CapturedStep` in the place of Lightning's optimisation loop, on a GPU.

    Args:
        enabled: False does nothing.
    """

    device_type, new_graph = "cuda", CudaGraph

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self.step: CapturedStep | None = None
        self.kind: object = None  # the phase and the shapes that `step` is for

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if not self.enabled:
            return
        obstacles = {
            "it needs a GPU": module.device.type != self.device_type,
            "gradients accumulate over steps": trainer.accumulate_grad_batches > 1,
            "anomaly detection reads every result": trainer._detect_anomaly,
            "the strategy is not plantsynth's": isinstance(trainer.model, DistributedDataParallel),
        }
        if reasons := [reason for reason, applies in obstacles.items() if applies]:
            say(f"The steps are not captured, since {reasons[0]}")
            return
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        loop = _optimisation_loop(trainer)
        loop.run = partial(self._run, trainer, loop.run)

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        vars(_optimisation_loop(trainer)).pop("run", None)
        self.step = self.kind = None  # which frees the graph's memory

    def on_exception(self, trainer: Trainer, *_: Any) -> None:
        self.on_train_end(trainer)

    def _run(self, trainer: Trainer, run: Callable[..., Outputs], *arguments: Any) -> Outputs:
        *others, of_step = arguments  # the last holds the arguments of `training_step`
        batch = of_step["batch"]
        shapes = {name: (tensor.shape, tensor.dtype) for name, tensor in batch.items()}
        kind = trainer.lightning_module.phase, shapes
        if self.step is None or kind != self.kind:
            self.step, self.kind = CapturedStep(trainer, self.new_graph(), batch), kind
        return self.step(lambda fixed: run(*others, of_step | {"batch": fixed}), batch)


def _optimisation_loop(trainer: Trainer) -> Any:
    loops = trainer.fit_loop.epoch_loop
    is_automatic = trainer.lightning_module.automatic_optimization
    return loops.automatic_optimization if is_automatic else loops.manual_optimization
