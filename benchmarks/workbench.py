"""Runs commands and baselines in fresh processes. It imports no torch: a child's peak memory
starts from its parent's."""

import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).parent.parent
CALL = (
    "import importlib, json, sys; module, name, arguments = sys.argv[1:];"
    "function = getattr(importlib.import_module(f'benchmarks.{module}'), name);"
    "print('\\nanswer', json.dumps(function(*json.loads(arguments))))"
)


class Timing(NamedTuple):
    seconds: float
    baseline_seconds: float
    peak_memory_gb: float  # of the host
    flops: float = 0.0  # that the job cannot do without
    note: str = ""
    tuned_seconds: float | None = None  # with autocast, channels last and torch.compile


class Finished(NamedTuple):
    seconds: float
    peak_memory_gb: float
    output: str


class Workbench:
    """Holds the inputs and outputs of one `make bench`.

    Args:
        folder: An empty one.
        options: Of the command line.
    """

    def __init__(self, folder: Path, options: Namespace) -> None:
        self.folder, self.options, self.numbers = folder, options, count()

    def suits(self, row: str) -> bool:
        """CycleGAN at batch 16 would take a CPU an hour, and 30 GB."""
        return row != "cyclegan_step_16" or has_gpu()

    def input(self, name: str) -> Path:
        """The user's file, or else the one that `inputs.py` draws."""
        if given := getattr(self.options, name, None):
            return given.absolute()
        home = self.folder / name
        if not home.exists():
            self.call(f"inputs.{name}", home)
        first, *others = home.iterdir()
        return home if others else first

    def new_folder(self) -> Path:
        return self.folder / f"out{next(self.numbers)}"

    def command(self, *words: str, out: Path | None = None, exit_code: int = 0) -> Finished:
        """plantsynth as users call it, with nothing in its cache."""
        settings = "logger=csv", f"out={out or self.new_folder()}"
        fresh = {"PLANTSYNTH_CACHE": str(self.new_folder())}
        return _run(["run.py", *words, *settings], fresh, self.options.cpu_time, exit_code)

    def call(self, function: str, *arguments: object) -> tuple[Any, Finished]:
        """A function of this package, with torch's own allocator settings."""
        environment = {"THP_MEM_ALLOC_ENABLE": "0", "PLANTSYNTH_CACHE": str(self.folder / "cache")}
        return _call(function, arguments, environment, self.options.cpu_time)


@cache
def has_gpu() -> bool:
    return _call("machine.has_gpu", (), {}, cpu_time=False)[0]


def _call(
    function: str, arguments: tuple[object, ...], environment: dict[str, str], cpu_time: bool
) -> tuple[Any, Finished]:
    words = ["-c", CALL, *function.split("."), json.dumps(arguments, default=str)]
    finished = _run(words, environment, cpu_time, 0)
    (answer,) = (line for line in finished.output.splitlines() if line.startswith("answer "))
    return json.loads(answer.removeprefix("answer ")), finished


def _run(words: list[str], environment: dict[str, str], cpu_time: bool, exit_code: int) -> Finished:
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *words],
        cwd=CHECKOUT,
        env=os.environ | environment | {"BENCH_CPU_TIME": "1" if cpu_time else ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code:
        sys.exit(f"{' '.join(words)} failed:\n{output}")
    seconds = usage.ru_utime + usage.ru_stime if cpu_time else time.perf_counter() - began
    return Finished(seconds, usage.ru_maxrss * 1024 / 1e9, output)
