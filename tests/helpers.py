"""Running commands, in this process or as a user would, and reading what they wrote."""

import json
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from plantsynth import cli
from plantsynth.launch.command import run_command
from plantsynth.runs.composer import Composer
from plantsynth.runs.job import STOP_SIGNALS, guarded
from plantsynth.runs.overrides import quote_paths
from plantsynth.runs.processes import start_fork_server

CHECKOUT = Path(__file__).parent.parent
PROGRAM = [sys.executable, str(CHECKOUT / "run.py")]
EXPERIMENTS = sorted(file.stem for file in (CHECKOUT / "conf" / "experiment").glob("*.yaml"))
UNSCORED = "trainer.limit_val_batches=0", "trainer.limit_test_batches=0"


def run(*words):
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    overrides = quote_paths([word for word in words if word != "-m"], "-m" in words)
    try:
        return guarded(partial(run_command, Composer(), overrides, "-m" in words))
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def succeed(*words):
    outcome = run(*words)
    assert outcome.exit_code == 0, outcome.message
    return outcome


def refusal(*words):
    outcome = run(*words)
    assert outcome.exit_code == 1
    assert "\n" not in outcome.message
    return outcome.message


def shell(*words, **options):
    return subprocess.run(
        [*PROGRAM, *words], capture_output=True, text=True, timeout=400, **options
    )


class Process:
    """A command in a process of its own, which is a fork that has the imports done."""

    def __init__(self, words, file_size=resource.RLIM_INFINITY):
        context = multiprocessing.get_context("forkserver")
        self.output, sender = context.Pipe(duplex=False)
        self.process = context.Process(
            target=_main, args=(words, dict(os.environ), sender, file_size)
        )
        self.process.start()
        sender.close()

    def poll(self):
        return self.process.exitcode

    def kill(self):
        self.process.kill()

    def send_signal(self, number):
        os.kill(self.process.pid, number)

    def communicate(self):
        """Waits for the end, and returns all that the command printed."""
        self.process.join(timeout=120)
        self.kill()
        with open(self.output.fileno(), closefd=False) as output:
            return output.read()


def _main(words, environment, output, file_size):
    os.environ.clear()
    os.environ.update(environment)
    for stream in (1, 2):
        os.dup2(output.fileno(), stream)
    resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, resource.RLIM_INFINITY))
    sys.argv[1:] = words
    cli.main()


def start(*words, **options):
    start_fork_server()
    return Process(words, **options)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def results(folder):
    return json.loads((folder / "results.json").read_text())


def checkpoint(folder, name="last"):
    return torch.load(folder / "checkpoints" / f"{name}.ckpt", weights_only=True)


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (array if isinstance(array, Image.Image) else Image.fromarray(array)).save(path, **options)
    return path


def probe(name, **options):
    """The override that adds a callback from probes.py."""
    return callback(f"probes.{name}", **options)


def callback(target, **options):
    settings = "".join(
        f",{key}:'{v}'" if isinstance(v, str | Path) else f",{key}:{v}"
        for key, v in options.items()
    )
    return f"+callbacks.{target.rpartition('.')[2]}={{_target_:{target}{settings}}}"
