"""Runs commands and baselines in fresh processes. It imports no torch: a child's peak memory
starts from its parent's."""

import json
import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).parent.parent
CALL = (
    "import importlib, json, sys; module, name, arguments = sys.argv[1:];"
    "function = getattr(importlib.import_module(f'benchmarks.{module}'), name);"
    "print(json.dumps(function(*json.loads(arguments))))"
)


class Timing(NamedTuple):
    seconds: float
    baseline_seconds: float
    peak_memory_gb: float  # of the host
    flops: float = 0.0  # that the job cannot do without
    note: str = ""


class Finished(NamedTuple):
    seconds: float
    peak_memory_gb: float
    output: str


class Workbench:
    def __init__(self, folder: Path, mask: Path | None, scan: Path | None, soils: Path | None):
        self.folder, self.numbers = folder, count()
        self.given = {"mask": mask, "scan": scan, "soils": soils}

    def input(self, name: str) -> Path:
        """The user's file, or else the one that `inputs.py` draws."""
        if given := self.given.get(name):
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
        cache = {"PLANTSYNTH_CACHE": str(self.new_folder())}
        return _run(["run.py", *words, *settings], cache, exit_code)

    def call(self, function: str, *arguments: object) -> tuple[Any, Finished]:
        """A function of this package, with torch's own allocator settings."""
        words = ["-c", CALL, *function.split("."), json.dumps(arguments, default=str)]
        finished = _run(words, {"THP_MEM_ALLOC_ENABLE": "0"}, 0)
        return json.loads(finished.output.splitlines()[-1]), finished


def _run(words: list[str], environment: dict[str, str], exit_code: int) -> Finished:
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *words],
        cwd=CHECKOUT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code:
        sys.exit(f"{' '.join(words)} failed:\n{output}")
    return Finished(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, output)
