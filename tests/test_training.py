"""The contract of every experiment."""

import csv
import signal
from unittest.mock import Mock

import pytest
import torch
import yaml
from conftest import once
from helpers import (
    EXPERIMENTS,
    UNSCORED,
    checkpoint,
    probe,
    refusal,
    results,
    run,
    same_weights,
    start,
    succeed,
    wait_for,
)

from plantsynth.runs.checkpoints import build_model
from plantsynth.runs.composer import Composer


def metric_rows(folder):
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_run_folder(trained, name):
    folder = trained(name)
    record = results(folder)
    assert record["data"]["images"] in (15, 54)
    assert min(record["parameters"].values()) > 100
    logged = {row["name"]: float(row["value"]) for row in metric_rows(folder)}
    assert record["metrics"] and record["metrics"].items() <= logged.items()
    assert (
        yaml.safe_load((folder / "config.yaml").read_text())["versions"]["torch"]
        in torch.__version__
    )
    assert (
        checkpoint(folder)["step"]
        == record["training"]["steps"]
        >= checkpoint(folder, "best")["step"]
    )
    assert len(list((folder / "figures").glob("*.png"))) >= 2


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_evaluate_repeats_the_trainings_scores(trained, arguments, name, tmp_path):
    data = arguments(name)[-1]
    succeed("task=evaluate", f"checkpoint={trained(name)}", data, "logger=csv", f"out={tmp_path}")
    expected = results(trained(name))["metrics"]
    assert results(tmp_path)["metrics"] == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_resumed_run_ends_with_the_same_weights(arguments, name, tmp_path):
    trigger = tmp_path / "trigger"
    words = [
        *arguments(name),
        "budget.steps=5",
        "trainer.accelerator=cpu",
        probe("Stop", step=1, trigger=trigger),
    ]
    succeed(*words, f"out={tmp_path / 'whole'}")
    trigger.touch()
    assert (
        run(*words, "data.workers=1", f"out={tmp_path / 'broken'}").exit_code
        == 128 + signal.SIGTERM
    )
    assert checkpoint(tmp_path / "broken")["step"] == 2
    assert not (tmp_path / "broken/results.json").exists()
    succeed(*words, f"out={tmp_path / 'broken'}")
    assert same_weights(
        *(checkpoint(tmp_path / each)["state_dict"] for each in ("whole", "broken"))
    )
    assert results(tmp_path / "broken")["metrics"] == results(tmp_path / "whole")["metrics"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_process_goes_on_and_shuts_others_out_meanwhile(arguments, number, home, tmp_path):
    words = [*arguments("judge"), "budget.steps=50", "budget.rounds=5", "trainer.accelerator=cpu"]
    out, whole = tmp_path / "killed", home / "never-killed"
    process = start(*words, f"out={out}")
    wait_for((out / "checkpoints/last.ckpt").exists, process)
    process.send_signal(signal.SIGSTOP)
    assert "another command is writing" in refusal(*words, f"out={out}")
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert "Traceback" not in process.communicate()
    assert process.poll() in (-signal.SIGKILL, 128 + signal.SIGINT)
    assert 0 < checkpoint(out)["step"] < 50
    succeed(*words, f"out={out}")
    once(whole, lambda: succeed(*words, f"out={whole}"))
    assert same_weights(checkpoint(out)["state_dict"], checkpoint(whole)["state_dict"])
    steps = [row["step"] for row in metric_rows(out) if row["name"] == "train/loss"]
    assert len(steps) == len(set(steps))


def test_a_full_disk_leaves_the_last_checkpoint(arguments, tmp_path):
    trigger, out = tmp_path / "trigger", tmp_path / "out"
    words = [*arguments("judge"), probe("Stop", step=0, trigger=trigger), f"out={out}"]
    trigger.touch()
    run(*words)
    before = (out / "checkpoints/last.ckpt").read_bytes()
    full = start(*words, file_size=len(before) // 2)
    output = full.communicate()
    assert full.poll() == 1 and "File too large" in output and "Traceback" not in output
    assert (out / "checkpoints/last.ckpt").read_bytes() == before
    assert not list(out.rglob("*.partial"))
    succeed(*words)


def test_a_loss_that_is_not_finite_stops_the_job(arguments, tmp_path):
    words = [*arguments("unet"), "budget.steps=6", probe("Poison", step=4), f"out={tmp_path}"]
    assert "not finite" in refusal(*words)
    kept = checkpoint(tmp_path)
    assert kept["step"] == 3
    assert all(tensor.isfinite().all() for tensor in kept["state_dict"].values())


def test_a_used_folder_is_skipped_or_refused(arguments, tmp_path):
    words = [*arguments("judge"), f"out={tmp_path}"]
    succeed(*words)
    assert succeed(*words, "trainer.log_every=5").status == "already done"
    assert "model.learning_rate (0.005 there, 0.1 here)" in refusal(
        *words, "model.learning_rate=0.1"
    )


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_bf16_trains_and_scores(arguments, name, tmp_path, monkeypatch):
    """Emulated where the hardware lacks it. One step's loss must agree with fp32's."""
    monkeypatch.setattr("plantsynth.common.hardware.has_bfloat16", lambda _: True)
    losses = []
    for words in (("trainer.precision=32", *UNSCORED), ()):
        out = tmp_path / str(len(losses))
        succeed(*arguments(name), *words, "budget.steps=1", f"out={out}")
        losses += [float(row["value"]) for row in metric_rows(out) if row["name"] == "train/loss"]
    assert losses[1] != losses[0]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


def test_the_seed_matters(arguments, trained, tmp_path):
    succeed(*arguments("cyclegan"), "seed=1", f"out={tmp_path}")
    assert not same_weights(*(checkpoint(f)["state_dict"] for f in (tmp_path, trained("cyclegan"))))


def test_a_budget_in_minutes_replaces_the_default_steps(arguments, tmp_path):
    succeed(*arguments("judge"), "budget.minutes=0.02", f"out={tmp_path}")
    training = results(tmp_path)["training"]
    assert training["seconds"] >= 1.2 and training["steps"] != 4


def test_steps_count_generator_updates(trained):
    saved = checkpoint(trained("wacgan_info"))
    assert [int(optimizer["state"][0]["step"]) for optimizer in saved["optimizer_states"]] == [4, 8]


def test_unet_phases_follow_the_paper():
    config = Composer().resolve(["experiment=unet", "model.network.pretrained=false"])["model"]
    model = build_model(config | {"tile": 256, "scale": 1.0, "soil_colour": [0, 0, 0]})
    # 100 epochs of 8 tiles: 50 × 2 steps at batch 4, and then 50 × 4 at batch 2.
    assert 100 * 8 / model.images_used == pytest.approx(300)
    frozen = []
    for step in (0, 99, 101, 299):
        model.trainer = Mock(global_step=step, estimated_stepping_batches=300, callbacks=[])
        frozen.append(model.is_frozen)
    assert frozen == [True, True, False, False]
    assert model.rate_factor(1) == pytest.approx(0.01)


def test_a_frozen_encoder_gets_no_updates(trained):
    steps = {
        int(state["step"])
        for state in checkpoint(trained("unet"))["optimizer_states"][0]["state"].values()
    }
    assert steps == {40, 60}


def test_the_tiny_models_learn(trained):
    assert results(trained("unet"))["metrics"]["test/root_dice"] > 0.6
    assert results(trained("judge"))["metrics"]["judge/macro_accuracy"] > 0.8
