"""Running commands, in this process or as a user would, and reading what they wrote."""

import json
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from plantsynth.launch.command import run_command
from plantsynth.runs.composer import Composer
from plantsynth.runs.job import STOP_SIGNALS, guarded
from plantsynth.runs.overrides import quote_paths

CHECKOUT = Path(__file__).parent.parent
PROGRAM = [sys.executable, str(CHECKOUT / "run.py")]
EXPERIMENTS = sorted(file.stem for file in (CHECKOUT / "conf" / "experiment").glob("*.yaml"))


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


def start(*words):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*PROGRAM, *words], start_new_session=True, **output)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.stdout.read()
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
