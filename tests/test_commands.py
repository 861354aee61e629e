"""The command line, sweeps, and W&B."""

import json
import os
import subprocess
import sys

import pytest
from helpers import CHECKOUT, probe, refusal, results, run, shell, succeed

from plantsynth.common.files import read_csv, read_json
from plantsynth.runs.overrides import folder_name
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
        ("cyclegan", "data.tile=100", "multiple of 16"),
        ("judge", "split=6", "from 0 to 5"),
        ("judge", "data.left_out=0.3", "whole parts"),
        ("wacgan", "data.size=48", "32, 64, 128"),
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
    assert folder_name(["data.root=a/roots"]) != folder_name(["data.root=b/roots"])
    assert "/" not in folder_name(["data.group=../(x)"])


def test_a_sweep_outlives_a_failure_and_repeats_only_what_is_left(arguments, tmp_path):
    words = "-m", *arguments("unet"), "fold=0,7,1", f"out={tmp_path}"
    first = shell(*words, "sweep.parallel=2")
    assert first.returncode == 1
    assert "FAILED unet_fold-7_preset-tiny: fold=7" in first.stdout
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


def test_a_sweep_through_submitit(arguments, tmp_path):
    words = "-m", *arguments("unet"), "fold=0,7", "hydra/launcher=submitit_local"
    done = shell(*words, "hydra.launcher.timeout_min=5", f"out={tmp_path}")
    assert done.returncode == 1 and "1 of 2 jobs failed" in done.stderr, done.stderr
    assert "test/root_dice" in results(tmp_path / "unet_fold-0_preset-tiny")["metrics"]


def wandb_records(folder):
    """For each attempt, the records of its offline run."""
    from wandb.proto.wandb_internal_pb2 import Record

    attempts = []
    for file in sorted(folder.glob("wandb/offline-run-*/*.wandb")):
        # LevelDB's log format: blocks of 32 KiB, and fragments behind 7-byte headers.
        content, place, pending, records = file.read_bytes(), 7, b"", []
        while place + 7 <= len(content):
            if (left := -place % 32768) and left < 7:
                place += left
                continue
            length, kind = (
                int.from_bytes(content[place + 4 : place + 6], "little"),
                content[place + 6],
            )
            pending += content[place + 7 : place + 7 + length]
            place += 7 + length
            if kind in (1, 4):
                records.append(Record.FromString(pending))
                pending = b""
        attempts.append(records)
    return attempts


def of_kind(records, kind):
    return [getattr(record, kind) for record in records if record.HasField(kind)]


def items(entries):
    return {
        entry.key or "/".join(entry.nested_key): json.loads(entry.value_json) for entry in entries
    }


def test_wandb_mirrors_a_resumed_job_as_one_run(arguments, trained, tmp_path):
    trigger, out = tmp_path / "trigger", tmp_path / "sweep"
    trigger.touch()
    words = [*arguments("wacgan_info"), "logger=wandb", f"judge={trained('judge')}", "split=0"]
    words += ["-m", probe("Stop", step=2, trigger=trigger), f"out={out}"]
    assert run(*words).exit_code == 1
    succeed(*words)
    (folder,) = out.glob("wacgan*")
    attempts = wandb_records(folder)
    runs = [of_kind(records, "run")[0] for records in attempts]
    assert len(runs) == 2 and runs[0].run_id == runs[1].run_id
    assert runs[0].run_group == "sweep"
    config = [entry for each in of_kind(attempts[0], "config") for entry in each.update]
    assert items(config).items() >= {"split": 0, "experiment": "wacgan_info"}.items()
    assert [of_kind(records, "exit")[0].exit_code for records in attempts] == [143, 0]
    assert of_kind(attempts[0], "metric")[-1].step_metric == "trainer/global_step"

    history = [items(row.item) for records in attempts for row in of_kind(records, "history")]
    sent = {
        (row["trainer/global_step"], key): value for row in history for key, value in row.items()
    }
    for row in read_csv(folder / "metrics.csv"):
        assert sent[int(row["step"]), row["name"]] == pytest.approx(float(row["value"]))
    keys = " ".join(key for _, key in sent)
    for name in ("figures/samples", "figures/confusion", "tables/confusion", "tables/filtering"):
        assert name in keys


def test_a_failed_job_shows_as_failed(arguments, tmp_path):
    refusal(*arguments("judge"), "logger=wandb", probe("Poison", step=0), f"out={tmp_path}")
    (records,) = wandb_records(tmp_path)
    assert of_kind(records, "exit")[0].exit_code == 1


@pytest.mark.parametrize(("key", "mode"), [(None, "offline"), ("0" * 40, "online")])
def test_the_mode_follows_the_login_without_a_prompt(key, mode, tmp_path):
    """Only the choice is made: no run starts."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("WANDB")}
    environment |= {"HOME": str(tmp_path)} | ({"WANDB_API_KEY": key} if key else {})
    code = "from plantsynth.runs.loggers import choose_mode; print(choose_mode('auto'))"
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, env=environment, text=True, timeout=60).strip() == mode
