"""Two real processes on gloo."""

import socket
import subprocess
import sys

import pytest
import torch
from helpers import EXPERIMENTS, PROGRAM, checkpoint, probe, results, same_weights, succeed

from plantsynth.api import UserError, load_experiment
from plantsynth.common.files import read_csv


def check_job(folder, witnessed, data, scratch):
    first, second = (torch.load(witnessed / f"rank{rank}.pt") for rank in (0, 1))
    assert same_weights(first["weights"], second["weights"])
    assert same_weights(first["weights"], checkpoint(folder)["state_dict"])
    assert not torch.equal(first["noise"], second["noise"])
    assert not torch.equal(first["batch"], second["batch"])
    assert len(first["batch"]) + len(second["batch"]) == first["images_per_step"]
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
    words = [*arguments(name), "trainer=ddp", "trainer.accelerator=cpu"]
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
        "trainer.accelerator=cpu",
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


def test_a_batch_that_cannot_be_split_is_refused(arguments):
    model = load_experiment(*arguments("judge")).model
    with pytest.raises(UserError, match=r"between 8; try model\.batch_size=16"):
        model.check(devices=8)
