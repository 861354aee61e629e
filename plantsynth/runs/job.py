"""Running one job, and turning whatever goes wrong into an outcome."""

import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_method

from plantsynth.common.cores import usable_cores
from plantsynth.common.errors import Interrupted, UserError, check_count
from plantsynth.common.garbage import freeze_objects
from plantsynth.common.progress import say
from plantsynth.runs.composer import Config, as_node
from plantsynth.runs.folder import RunFolder
from plantsynth.runs.processes import run_together

DONE, SKIPPED, FAILED, INTERRUPTED = "done", "already done", "failed", "interrupted"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)  # the last warns of a SLURM limit


@dataclass(frozen=True)
class Outcome:
    """How a job ended: its status, one line for the user, and the exit code."""

    status: str
    message: str = ""
    exit_code: int = 0

    @classmethod
    def of_process(cls, reported: "Outcome | None", exit_code: int | None) -> "Outcome":
        """A process that reported nothing was killed, most often for memory."""
        return reported or cls(FAILED, f"the process died with code {exit_code}", 1)


def run_job(config: Config, environment: dict[str, str] | None = None) -> Outcome:
    """Runs the job in this process, or in one process for each device."""
    os.environ.update(environment := environment or {})
    if "OMP_NUM_THREADS" in environment and "torch" in sys.modules:  # which read it on import
        sys.modules["torch"].set_num_threads(int(environment["OMP_NUM_THREADS"]))
    return guarded(partial(_run, config))


def guarded(work: Callable[[], Outcome]) -> Outcome:
    signals: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        signals.append(number)
        if len(signals) == 1:  # a second signal must not cut the clean-up short
            raise Interrupted(number)

    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    try:
        return work()
    except Interrupted as stop:
        return Outcome(INTERRUPTED, str(stop), stop.exit_code)
    except Exception as error:
        if signals:  # a library turned the interruption into an error of its own
            return Outcome(INTERRUPTED, str(Interrupted(signals[0])), 128 + signals[0])
        cause: BaseException = error
        while isinstance(cause, InstantiationException) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, UserError | OSError):
            return Outcome(FAILED, str(cause), 1)
        if cause is error or os.environ.get("HYDRA_FULL_ERROR"):  # a fault, not a bad config value
            traceback.print_exc()
        return Outcome(FAILED, f"{type(cause).__name__}: {cause}".splitlines()[0], 1)


def device_count(trainer: dict[str, Any]) -> int:
    """How many processes a training has on this machine."""
    devices = trainer["devices"]
    if isinstance(devices, list):
        return len(devices)
    if devices in ("auto", -1):
        import torch

        return 1 if trainer["accelerator"] == "cpu" else max(1, torch.cuda.device_count())
    check_count("trainer.devices", devices)
    return devices


def _run(config: Config) -> Outcome:
    task, devices = config["task"], device_count(config["trainer"])
    if task["name"] == "train" and devices > 1 and "LOCAL_RANK" not in os.environ:
        return _run_ranks(config, devices)
    if task["name"] != "train" and os.environ.get("WORLD_SIZE", "1") != "1":
        raise UserError(f"task={task['name']} runs in one process; start it without torchrun")
    run = RunFolder(config)
    with run.claim():
        if run.is_done and not task["repeatable"]:
            say(f"Already done: {run.path}")
            return Outcome(SKIPPED)
        run.finish(_imported(task["_target_"])(as_node(run.config), run))
        say(f"Done: {run.path}")
    return Outcome(DONE)


def _imported(target: str) -> Callable[..., dict[str, Any]]:
    """A signal waits until the import ends, since torch's C++ would abort on an exception."""
    held: list[int] = []
    handlers = [signal.signal(each, lambda number, _: held.append(number)) for each in STOP_SIGNALS]
    is_first = "torch" not in sys.modules
    gc.disable()  # it would search torch's modules again and again
    try:
        return get_method(target)
    finally:
        if is_first:
            freeze_objects()
        gc.enable()
        for number, handler in zip(STOP_SIGNALS, handlers, strict=True):
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def _run_ranks(config: Config, devices: int) -> Outcome:
    """Starts the ranks as torchrun would. Lightning's launcher would rerun a sweep in each."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": str(devices)}
    shared["LOCAL_WORLD_SIZE"] = str(devices)
    shared["OMP_NUM_THREADS"] = str(max(1, usable_cores() // devices))
    ranks = [
        partial(run_job, config, shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)})
        for rank in range(devices)
    ]
    return Outcome.of_process(*run_together(ranks, is_failure=lambda o: o.status == FAILED))
