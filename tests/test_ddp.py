"""Two real processes on gloo."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from helpers import (
    EXPERIMENTS,
    PROGRAM,
    UNSCORED,
    checkpoint,
    probe,
    results,
    run,
    same_weights,
    succeed,
)

from plantsynth.api import UserError, load_experiment
from plantsynth.common import ranks
from plantsynth.common.files import read_csv
from plantsynth.data.cache import cached_array
from plantsynth.runs.ddp import average_gradients

# No round or phase ends with the third step, whose collectives the witness counts.
COUNTED = "trainer.accelerator=cpu", "budget.steps=4", "budget.rounds=1", "budget.minutes=30"


def check_job(folder, witnessed, data, scratch):
    first, second = (torch.load(witnessed / f"rank{rank}.pt") for rank in (0, 1))
    assert same_weights(first["weights"], second["weights"])
    assert same_weights(first["weights"], checkpoint(folder)["state_dict"])
    assert not torch.equal(first["noise"], second["noise"])
    assert not torch.equal(first["batch"], second["batch"])
    assert len(first["batch"]) + len(second["batch"]) == first["images_per_step"]
    # Between log steps: one all-reduce for each update, of that optimiser's gradients alone.
    generator, *critics = first["trained_bytes"]
    expected = [("c10d::allreduce_", n) for n in (generator, *critics * first["critic_steps"])]
    assert sorted(first["collectives"]) == sorted(expected)
    rows = [(row["step"], row["name"]) for row in read_csv(folder / "metrics.csv")]
    assert len(rows) == len(set(rows))
    # Three held-out scans, and sample counts that leave one rank with less, or nothing, to do.
    words = "task=evaluate", f"checkpoint={folder}", data, "trainer.accelerator=cpu", "logger=csv"
    succeed(*words, f"out={scratch}")
    assert results(scratch)["metrics"] == pytest.approx(
        results(folder)["metrics"], rel=1e-3, abs=1e-4
    )


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name != "wacgan"])
def test_two_ranks_inside_a_sweep(arguments, trained, name, tmp_path):
    words = [*arguments(name), "trainer=ddp", *COUNTED]
    if name in ("wacgan_info", "seedling_flow"):
        words += [f"judge={trained('judge')}", "callbacks.recognition.per_class=50"]
    succeed("-m", *words, probe("Witness", folder=tmp_path / "seen"), f"out={tmp_path / 'sweep'}")
    (folder,) = (tmp_path / "sweep").glob(f"{name}*")
    check_job(folder, tmp_path / "seen", arguments(name)[-1], tmp_path / "alone")


def test_two_nodes_under_torchrun(arguments, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    words = [
        *arguments("unet"),
        *COUNTED,
        probe("Witness", folder=tmp_path / "seen"),
    ]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    nodes = [
        subprocess.Popen(
            [*torchrun, f"--node-rank={n}", PROGRAM[1], *words, f"out={tmp_path / 'run'}"]
        )
        for n in (0, 1)
    ]
    try:
        assert [node.wait(timeout=200) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    check_job(tmp_path / "run", tmp_path / "seen", arguments("unet")[-1], tmp_path / "alone")


def test_a_signal_to_one_rank_stops_both_by_the_next_log_step(arguments, tmp_path):
    (tmp_path / "trigger").touch()
    words = "-m", *arguments("judge"), *UNSCORED, "trainer=ddp", "trainer.accelerator=cpu"
    words += "trainer.log_every=4", "budget.steps=6", "budget.rounds=1", f"out={tmp_path / 'out'}"
    words += (probe("Stop", step=1, trigger=tmp_path / "trigger"),)
    assert run(*words).exit_code == 1
    (folder,) = (tmp_path / "out").glob("judge*")
    assert 2 <= checkpoint(folder)["step"] <= 4
    succeed(*words)
    assert results(folder)["training"]["steps"] == 6


def test_a_batch_that_cannot_be_split_is_refused(arguments):
    model = load_experiment(*arguments("judge")).model
    with pytest.raises(UserError, match=r"between 8; try model\.batch_size=16"):
        model.check(devices=8)


def test_gradients_are_averaged_in_their_own_layout(monkeypatch):
    """The other rank's gradients are all 3."""
    monkeypatch.setattr("torch.distributed.all_reduce", lambda flat: flat.add_(3))
    monkeypatch.setattr("torch.distributed.get_world_size", lambda: 2)
    gradient = torch.arange(24.0).view(2, 3, 2, 2).contiguous(memory_format=torch.channels_last)
    used, unused, frozen = (torch.nn.Parameter(torch.zeros_like(gradient)) for _ in range(3))
    used.grad, frozen.requires_grad = gradient.clone(), False
    average_gradients(torch.optim.Adam([unused, frozen, used]))
    torch.testing.assert_close(used.grad, (gradient + 3) / 2, check_stride=True)
    assert unused.grad.unique().tolist() == [1.5] and frozen.grad is None


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0.1, [1, 8, 16]), (4, [1, 4, 7, 8, 11, 14, 16])]
)
def test_ranks_agree_on_log_steps_and_sooner_if_steps_are_slow(seconds, expected, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(ranks, "time", Mock(monotonic=lambda: clock[0]))
    monkeypatch.setattr(ranks, "world_size", lambda: 2)
    monkeypatch.setattr(ranks, "largest", lambda values, device: values)
    consensus, exchanged = ranks.Consensus(8, torch.device("cpu")), []
    for step in range(1, 17):
        clock[0] += seconds
        exchanged += consensus.largest(step, [step]) or []
    assert exchanged == expected


def test_an_image_that_all_ranks_miss_is_decoded_once(tmp_path):
    decoded = []

    def decode():
        decoded.append(True)
        time.sleep(0.1)  # so that the others arrive meanwhile
        return np.arange(3), {"width": 3}

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: cached_array("scans", str(tmp_path), decode), range(4)))
    assert len(decoded) == 1 and [record for _, record in found] == [{"width": 3}] * 4
