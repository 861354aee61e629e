"""What a Lightning user types from habit works, or is refused with the reason."""

import pickle

import pytest
import torch
from conftest import once
from helpers import (
    EXPERIMENTS,
    callback,
    checkpoint,
    probe,
    refusal,
    results,
    run,
    same_weights,
    succeed,
)
from lightning import Trainer
from plantsynth.lightning_modules.improved_unet import UNetSegmenter
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from plantsynth.api import RootSegmenter, UserError, load_experiment
from plantsynth.common.files import read_csv, read_json

STOCK = "lightning.pytorch.callbacks."


def logged(folder, name):
    rows = read_csv(folder / "metrics.csv")
    return {int(row["step"]): float(row["value"]) for row in rows if row["name"] == name}


@pytest.mark.parametrize(
    ("name", "words", "steps"),
    [
        ("wacgan", ["+trainer.max_steps=6"], 6),  # generator updates, past the default of 4
        ("judge", ["trainer.max_steps=9", "budget.steps=3"], 3),
        ("judge", ["trainer.max_epochs=3", "trainer.limit_train_batches=2"], 6),
        ("judge", ["trainer.max_epochs=2", "model.batch_size=16"], 4),
        ("unet", ["trainer.fast_dev_run=true"], 1),
        ("root_paired", ["+trainer.fast_dev_run=2"], 2),
    ],
)
def test_the_trainers_limits(arguments, name, words, steps, tmp_path):
    succeed(*arguments(name), *words, f"out={tmp_path}")
    assert results(tmp_path)["training"]["steps"] == checkpoint(tmp_path)["global_step"] == steps


@pytest.mark.parametrize(
    "word", ["gradient_clip_val=0.01", "accumulate_grad_batches=2", "overfit_batches=1"]
)
def test_a_flag_changes_the_training(arguments, word, home, tmp_path):
    words = *arguments("judge"), "trainer.precision=bf16-mixed", "budget.steps=2", "budget.rounds=1"
    once(home / "unflagged", lambda: succeed(*words, f"out={home / 'unflagged'}"))
    succeed(*words, f"trainer.{word}", f"out={tmp_path / 'flagged'}")
    plain, flagged = checkpoint(home / "unflagged"), checkpoint(tmp_path / "flagged")
    assert flagged["step"] == 2 and not same_weights(plain["state_dict"], flagged["state_dict"])


def test_what_lightning_refuses_does_not_block_the_corrected_command(arguments, tmp_path):
    words = *arguments("wacgan"), f"out={tmp_path}"
    assert "not supported for manual optimization" in refusal(*words, "trainer.gradient_clip_val=1")
    succeed(*words)


@pytest.mark.parametrize("name", ["judge", "cyclegan"])
def test_a_timer_ends_with_a_saved_model(arguments, name, tmp_path):
    timer = callback(f"{STOCK}Timer", duration="00:00:00:01")
    succeed(*arguments(name), "budget.steps=100000", timer, f"out={tmp_path}")
    steps = results(tmp_path)["training"]["steps"]
    assert (
        0 < steps == checkpoint(tmp_path)["step"] == checkpoint(tmp_path, "best")["step"] < 100000
    )


def test_early_stopping_and_a_monitored_checkpoint(arguments, other_roots, tmp_path):
    out = tmp_path / "run"
    words = [*arguments("unet"), "budget.steps=40", "trainer.val_check_interval=3", f"out={out}"]
    words += [callback(f"{STOCK}EarlyStopping", monitor="val/loss", patience=2, min_delta=9.0)]
    words += [
        callback(f"{STOCK}ModelCheckpoint", monitor="val/loss", filename="best", save_last=True)
    ]
    succeed(*words, callback(f"{STOCK}LearningRateMonitor"), "trainer.log_every_n_steps=2")
    losses = logged(out, "val/loss")
    assert list(losses) == [3, 6, 9] and checkpoint(out)["step"] == 9
    assert checkpoint(out, "best")["step"] == min(losses, key=losses.get)
    rates = list(logged(out, "lr-Adam").values())
    assert len(rates) > 3 and rates == sorted(set(rates), reverse=True)

    scored = "task=evaluate", f"checkpoint={out}/checkpoints/best.ckpt", "logger=csv"
    succeed(*scored, f"data.root={other_roots}", f"out={tmp_path / 'scores'}")
    (out / "results.json").write_text("")
    succeed(*words, callback(f"{STOCK}LearningRateMonitor"))  # scores it, and trains no further
    assert results(out)["training"]["steps"] == 9


def test_a_monitor_needs_a_validation_score(arguments, tmp_path):
    words = *arguments("judge"), f"out={tmp_path}"
    stopping = f"{STOCK}EarlyStopping"
    assert "monitor val/" in refusal(*words, callback(stopping, monitor="test/loss"))
    assert "val_share" in refusal(
        *words, "data.val_share=0", callback(stopping, monitor="val/loss")
    )
    assert "val/loss" in refusal(*words, callback(stopping, monitor="val_loss"))


def test_validation_owes_nothing_to_the_test_images(arguments, trained, tmp_path):
    experiment = load_experiment(*arguments("judge"))
    experiment.data.test = None
    model = type(experiment.model).load_from_checkpoint(trained("judge"))
    trainer = Trainer(accelerator="cpu", callbacks=experiment.callbacks, default_root_dir=tmp_path)
    (scores,) = trainer.validate(model, datamodule=experiment.data)
    assert (
        scores["val/judge/macro_accuracy"]
        == results(trained("judge"))["validation"]["val/judge/macro_accuracy"]
    )
    splits = read_json(trained("judge") / "splits.json")
    assert splits["val"] and not set(splits["val"]) & {*splits["test"], *splits["train"]}


def test_tensorboard_csv_and_a_profiler(arguments, tmp_path):
    profiler = (
        "trainer.profiler={_target_:lightning.pytorch.profilers.SimpleProfiler,filename:time}"
    )
    succeed(*arguments("judge"), "logger=tensorboard", profiler, f"out={tmp_path / 'a'}")
    events = EventAccumulator(str(tmp_path / "a/tensorboard")).Reload()
    assert {each.step: each.value for each in events.Scalars("val/loss")} == logged(
        tmp_path / "a", "val/loss"
    )
    assert "figures/confusion" in events.Tags()["images"]
    assert "training_step" in next((tmp_path / "a").rglob("fit-time.txt")).read_text()

    succeed(*arguments("judge"), "trainer.profiler=advanced", f"out={tmp_path / 'b'}")
    assert "val/loss" in read_csv(tmp_path / "b/csv/version_0/metrics.csv")[0]
    succeed(*arguments("judge"), "logger=none", f"out={tmp_path / 'c'}")
    assert logged(tmp_path / "c", "val/loss") == logged(tmp_path / "a", "val/loss")


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_plain_trainer_and_load_from_checkpoint(arguments, name, tmp_path):
    experiment = load_experiment(*arguments(name))
    model, first = experiment.model, pickle.loads(pickle.dumps(experiment.model.state_dict()))
    trainer = Trainer(
        accelerator="cpu", max_epochs=2, limit_train_batches=2, default_root_dir=tmp_path
    )
    trainer.fit(model, datamodule=experiment.data)
    assert 2 <= trainer.global_step <= 4 and not same_weights(first, model.state_dict())
    file = trainer.checkpoint_callback.best_model_path
    torch.load(file, weights_only=True)
    assert same_weights(type(model).load_from_checkpoint(file).state_dict(), model.state_dict())


def test_load_from_checkpoint_runs_no_foreign_code(trained, tmp_path):
    content = checkpoint(trained("unet"))
    content["hyper_parameters"]["extra"] = [{"_target_": "os.getpid"}]
    torch.save(content, tmp_path / "a.ckpt")
    with pytest.raises(UserError, match=r"names os\.getpid"):
        UNetSegmenter.load_from_checkpoint(tmp_path / "a.ckpt")


@pytest.mark.parametrize("step", range(1, 7))
def test_a_resume_is_exact_anywhere_in_an_epoch(arguments, step, home, tmp_path):
    """Epochs of three batches, rounds of four steps, and a `metrics.csv` that is cut short."""
    trigger = tmp_path / "trigger"
    words = *arguments("judge"), "budget.steps=8", "model.batch_size=10", "trainer.accelerator=cpu"
    whole = once(home / "whole", lambda: succeed(*words, f"out={home / 'whole'}"))
    words += probe("Stop", step=step, trigger=trigger), f"out={tmp_path / 'out'}"
    trigger.touch()
    assert run(*words).exit_code == 143
    with (tmp_path / "out/metrics.csv").open("a") as file:
        file.write("1,train/loss,")
    succeed(*words)
    assert same_weights(checkpoint(whole)["state_dict"], checkpoint(tmp_path / "out")["state_dict"])
    assert logged(tmp_path / "out", "val/loss")[8] == logged(whole, "val/loss")[8]
    assert list(logged(tmp_path / "out", "train/loss")) == [8]


def test_spawned_loader_workers(arguments, trained, tmp_path, monkeypatch):
    monkeypatch.setattr("plantsynth.datamodules.loaders.START_METHOD", "spawn")
    succeed(*arguments("cyclegan"), "data.workers=1", f"out={tmp_path}")
    assert same_weights(*(checkpoint(f)["state_dict"] for f in (tmp_path, trained("cyclegan"))))


def test_init_starts_from_a_runs_weights(arguments, trained, other_roots, tmp_path):
    words = "experiment=unet", "preset=tiny", "logger=csv", f"init={trained('unet')}"
    words += f"data.root={other_roots}", "data.folds=3", "model.learning_rate=0"
    succeed(*words, f"out={tmp_path / 'tuned'}")
    before, after = checkpoint(trained("unet")), checkpoint(tmp_path / "tuned")
    assert torch.equal(*(each["state_dict"]["network.head.0.weight"] for each in (before, after)))
    assert set(before["seen"]) < set(after["seen"])
    assert "other networks" in refusal(
        *words, "model.network.widths=[8,8]", f"out={tmp_path / 'a'}"
    )
    leaky = *arguments("unet"), "fold=1", f"init={trained('unet')}", f"out={tmp_path / 'b'}"
    assert "trained on" in refusal(*leaky)


def test_smp_unet_plugs_in(arguments, tmp_path, monkeypatch):
    network = (
        "{_target_:segmentation_models_pytorch.Unet,encoder_name:resnet18,encoder_weights:null}"
    )
    words = "~model.network", f"+model.network={network}", "budget.steps=2", "model.frozen_share=1"
    succeed(*arguments("unet"), *words, f"out={tmp_path}")
    states = checkpoint(tmp_path)["optimizer_states"][0]
    assert 0 < len(states["state"]) < len(states["param_groups"][0]["params"]) / 2  # the decoder
    monkeypatch.setenv("PLANTSYNTH_TRUST", "segmentation_models_pytorch")
    assert RootSegmenter(tmp_path).segment(torch.zeros(40, 50, 3).byte().numpy()).shape == (40, 50)
