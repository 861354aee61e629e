"""What one training step asks of its device: `python -m benchmarks.operators`. Nothing is timed."""

import io
import logging
import tempfile
import warnings
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode

from plantsynth.api import load_experiment
from plantsynth.runs.composer import Composer
from plantsynth.synthesis.demo_roots import write_root_set
from plantsynth.synthesis.demo_seedlings import write_seedling_set

aten = torch.ops.aten
READS = "item", "tolist", "numpy", "cpu", "__array__", "__bool__", "__int__", "__float__"
STEPS = 10  # the last is counted, by when pools are full and self-training has begun


class HostCalls(TorchFunctionMode):
    """Lists the calls that would read from a GPU, or make a tensor that is not on it."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        is_on_host = function in _device_constructors() and kwargs.get("device") is None
        if is_on_host or function.__name__ in (*READS, "__index__"):
            self.found.append(function.__name__)
        return function(*args, **kwargs)


class Operators(TorchDispatchMode):
    """Counts the operators but for views, and lists those that would make a GPU's host wait."""

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.found: list[str] = []

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if operator.overloadpacket in (aten.index, aten.index_put, aten.index_put_):
            is_shaped_by_data = any(x is not None and x.dtype == torch.bool for x in args[1])
        else:
            is_shaped_by_data = torch.Tag.dynamic_output_shape in operator.tags
        is_read = torch.Tag.data_dependent_output in operator.tags
        is_copy = operator is aten.lift_fresh.default  # of Python's values
        if is_shaped_by_data or is_read or is_copy:
            self.found.append(operator.name())
        self.count += computes(operator)
        return operator(*args, **kwargs or {})


def computes(operator: Any) -> bool:
    is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
    return operator.namespace == "aten" and not is_view


class LastStep(Callback):
    def __init__(self) -> None:
        self.calls, self.operators, self.modes = HostCalls(), Operators(), ExitStack()

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == STEPS - 1:
            self.modes.enter_context(self.calls)
            self.modes.enter_context(self.operators)

    def on_train_batch_end(self, *_: Any) -> None:
        self.modes.close()


def counted(name: str, folder: Path) -> LastStep:
    has_folds = "fold" in Composer().resolve([f"experiment={name}"])
    words = [f"data.root={folder / ('roots' if has_folds else 'plants')}"]
    words += ["data.labelled=2"] if name == "root_segmenter" else []
    last = LastStep()
    trainer = Trainer(
        accelerator="cpu", max_steps=STEPS, limit_val_batches=0, callbacks=[last], barebones=True
    )
    with redirect_stdout(io.StringIO()):
        experiment = load_experiment(f"experiment={name}", "preset=tiny", *words)
        trainer.fit(experiment.model, datamodule=experiment.data)
    return last


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    print(f"{'experiment':<22}{'operators':>10}{'with the host':>15}")
    with tempfile.TemporaryDirectory() as folder:
        write_root_set(Path(folder, "roots"), 15, 200, "loam")
        write_seedling_set(Path(folder, "plants"), 18, size=64)
        for name in Composer().loader.get_group_options("experiment"):
            last = counted(name, Path(folder))
            with_host = len(last.calls.found + last.operators.found)
            print(f"{name:<22}{last.operators.count:>10,}{with_host:>15}")


if __name__ == "__main__":
    main()
