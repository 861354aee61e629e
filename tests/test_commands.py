"""The command line, sweeps, and W&B."""

import os
import shutil
import subprocess
import sys
import time
from unittest.mock import Mock

import pytest
import yaml
from helpers import CHECKOUT, PROGRAM, callback, refusal, results, run, shell, succeed, wait_for

from plantsynth.common.cores import usable_cores
from plantsynth.common.errors import UserError
from plantsynth.common.files import read_json
from plantsynth.common.hardware import pick_device
from plantsynth.launch.naming import folder_name
from plantsynth.runs.sweep import job_slots


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "choose experiment="),
        (["experiment=unet"], "needs data.root="),
        (["experiment=unit"], "experiment=unit is not one of: cyclegan"),
        (["experiment=unet", "budget.step=3"], "did you mean budget.steps?"),
        (["experiment=unet", "data.batch_size=3"], "did you mean model.batch_size?"),
        (["experiment=unet", "fold=0,1"], "add -m"),
        (["experiment=unet", "data.root=nowhere"], "nowhere does not exist"),
        (["experiment=unet", "data.root=.", "trainer.max_step=1"], "mean trainer.max_steps?"),
        (["experiment=unet", "data.root=.", "trainer.logger=false"], "choose logger="),
        (["experiment=unet", "data.root=.", "logger=[csv,wandb]"], "choose one"),
        (["experiment=unet", "hydra.run.dir=x"], "out= is the run folder"),
        (["task=report", "runs=.", "trainer.max_steps=1"], "applies to trainings"),
        (["-m", "experiment=unet", "data.root=.", "seed=interval(0,1)"], "hydra/sweeper=optuna"),
        (["experiment", "unet"], "write key=value"),
        (["study=seedlings", "data.root=.", "study.jobs.judge.budget.step=1"], "budget.steps?"),
        (["study=seedlings", "data.root=.", "data.sise=32"], "unknown key data.sise"),
    ],
)
def test_mistakes_in_the_command(words, message, plants, monkeypatch, tmp_path):
    monkeypatch.chdir(plants)
    assert message in refusal(*words, f"out={tmp_path}")


@pytest.mark.parametrize(
    ("name", "word", "message"),
    [
        ("unet", "fold=5", "from 0 to 4"),
        ("unet", "budget.steps=0", "1 or more"),
        ("unet", "trainer.precision=16-mixed", "is not one of"),
        ("unet", "model.network.encoder=resnet19", "timm has no model"),
        ("unet", "budget.epochs=inf", "must be a number"),
        ("unet", "+trainer.strategy=nonsense", "is not one of: auto, ddp"),
        ("unet", "trainer.num_nodes=2", "needs torchrun"),
        ("unet", "trainer.val_check_interval=-3.5", "Lightning refuses"),
        ("unet", "model.network.encoder=test_vit", "cannot be a U-Net's encoder"),
        ("judge", "model.batch_size=1", "batch norm needs two"),
        ("cyclegan", "data.tile=100", "multiple of 16"),
        ("judge", "split=6", "from 0 to 5"),
        ("judge", "data.left_out=0.3", "whole parts"),
        ("wacgan", "data.size=40", "32, 48, 64, 128"),
    ],
)
def test_bad_values_are_refused_before_anything_is_written(
    arguments, name, word, message, tmp_path
):
    assert message in refusal(*arguments(name), word, f"out={tmp_path / 'out'}")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("word", ["--help", "experimnet=unet"])
def test_help_and_mistakes_import_no_torch(word):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "run.py", word],
        cwd=CHECKOUT,
        capture_output=True,
        text=True,
    )
    assert " hydra\n" in done.stderr and " torch\n" not in done.stderr
    said = [line for line in done.stderr.splitlines() if not line.startswith("import time")]
    if word == "--help":
        assert done.returncode == 0 and "task=expand" in done.stdout
    else:
        assert done.returncode == 1
        assert said == ["plantsynth: unknown key experimnet; did you mean experiment?"]


def test_folder_names():
    name = folder_name(["generator=model0", "experiment=cyclegan", "logger=csv", "fold=1", "out=x"])
    assert name == "cyclegan_fold-1_generator-model0"
    words = ["experiment=unet", "budget.steps=250", "data.folds=4", "data.synthetic=null"]
    assert (
        folder_name([*words, "data.root='/a/rice'"]) == "unet_steps-250_folds-4_rice_synthetic-none"
    )
    assert "/" not in folder_name(["data.group=../(x)"])


def test_a_moved_project_keeps_its_sweep(other_roots, trained, tmp_path):
    for number, site in enumerate("AB"):
        shutil.copytree(other_roots / "images", tmp_path / f"here/site{site}/test")
        (tmp_path / f"here/site{site}/test/sand0{number}.png").unlink()

    def statuses(project):
        images = f"images={project}/siteA/test,{project}/siteB/test"
        succeed(
            "-m", "task=segment", f"checkpoint={trained('unet')}", images, f"out={project}/runs"
        )
        return {name: job["status"] for name, job in read_json(project / "runs/jobs.json").items()}

    names = [f"segment_images-site{site}-test" for site in "AB"]
    assert statuses(tmp_path / "here") == dict.fromkeys(names, "done")
    assert statuses((tmp_path / "here").rename(tmp_path / "there")) == dict.fromkeys(
        names, "already done"
    )


def test_a_refused_folder_is_left_as_it_was(arguments, tmp_path):
    files = {".lock": "mine", "jobs.json": '["mine"]'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "holds other files" in refusal(*arguments("judge"), f"out={tmp_path}")
    assert "not a sweep's record" in refusal("-m", *arguments("judge"), f"out={tmp_path}")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["experiment=unet", "--cfg", "job"], "fold: ${fold}"),
        (["experiment=unet", "fold=3", "--cfg", "job", "--resolve", "-p", "data"], "fold: 3"),
        (["experiment=unet", "preset=cpu", "--info", "defaults"], "preset/procedure/cpu/unet"),
        (["--hydra-help"], "== Flags =="),
        (["-sc", "install=bash"], "hydra_bash_completion"),
        (["-sc", "query=bash"], "model.batch_size="),
    ],
)
def test_hydras_own_flags(words, expected):
    done = shell(*words, env=os.environ | {"COMP_LINE": "plantsynth experiment=unet model.ba"})
    assert done.returncode == 0 and expected in done.stdout, done.stderr


def test_a_signal_during_start_up(arguments, tmp_path):
    words = *arguments("judge"), "budget.steps=9999", f"out={tmp_path / 'out'}"
    process = subprocess.Popen([*PROGRAM, *words], stderr=subprocess.PIPE, text=True)
    wait_for((tmp_path / "out").exists, process)  # it is locked just before torch is imported
    time.sleep(0.5)
    process.terminate()
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 143


def test_optuna_searches_on_validation_scores(arguments, tmp_path):
    words = "-m", *arguments("judge"), "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3"
    words += "model.learning_rate=tag(log,interval(1e-5,1e-2))", f"out={tmp_path}"
    assert "must be a val/ score" in refusal(*words, "optimized_metric=judge/macro_accuracy")
    succeed(*words)
    best = yaml.safe_load((tmp_path / "optimization_results.yaml").read_text())
    losses = [results(folder)["validation"]["val/loss"] for folder in tmp_path.glob("judge*")]
    assert len(set(losses)) == 3 and best["best_value"] == min(losses)


def test_a_slurm_allocation_limits_the_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "6")
    assert usable_cores() == 6


def test_a_card_without_kernels_is_not_picked(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.ones", Mock(side_effect=RuntimeError("no kernel image")))
    assert pick_device("auto").type == "cpu"
    with pytest.raises(UserError, match="no kernel image"):
        pick_device("gpu")


def test_a_sweep_outlives_a_failure_and_repeats_only_what_is_left(arguments, tmp_path, capsys):
    words = "-m", *arguments("unet"), "fold=0,7,1", f"out={tmp_path}"
    assert run(*words, "sweep.parallel=2").exit_code == 1
    assert "FAILED unet_fold-7_preset-tiny: fold=7" in capsys.readouterr().out
    record = read_json(tmp_path / "jobs.json")
    assert [job["status"] for job in record.values()] == ["done", "failed", "done"]
    (tmp_path / "unet_fold-1_preset-tiny/results.json").unlink()
    assert run(*words).exit_code == 1
    record = read_json(tmp_path / "jobs.json")
    assert [job["status"] for job in record.values()] == ["already done", "failed", "done"]


def test_parallel_jobs_get_gpus_of_their_own(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7,2")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 5)
    for devices, expected in ((1, ["4", "5", "6", "7", "2"]), (2, ["4,5", "6,7"])):
        assert [slot["CUDA_VISIBLE_DEVICES"] for slot in job_slots("gpus", devices)] == expected


def test_submitit_keeps_the_folder_and_imports_and_outlives_a_lost_job(roots, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/saboteur.py").write_text(
        "import os, lightning\n"
        "class Saboteur(lightning.Callback):\n"
        "    def on_train_start(self, trainer, module):\n"
        "        if 'fold-1' in str(trainer.default_root_dir): os.kill(os.getppid(), 9)\n"
    )
    (tmp_path / "roots").symlink_to(roots)
    words = "-m", "experiment=unet", "preset=tiny", "logger=csv", "data.root=roots", "fold=1,0"
    words += "hydra/launcher=submitit_local", "hydra.launcher.timeout_min=5", "out=sweep"
    done = shell("--config-dir", "mine", *words, callback("saboteur.Saboteur"), cwd=tmp_path)
    assert done.returncode == 1 and "1 of 2 jobs failed" in done.stderr, done.stderr
    lost, finished = read_json(tmp_path / "sweep/jobs.json").items()
    assert "lost it" in lost[1]["message"]
    assert "test/root_dice" in results(tmp_path / "sweep" / finished[0])["metrics"]
