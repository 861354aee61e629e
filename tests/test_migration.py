"""Everything that the release wrote in format 1 still opens. That commit itself writes it here."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import torch
from conftest import once
from format_1 import COMMON, OTHERS, STOP, TRAININGS, USES
from helpers import CHECKOUT, checkpoint, pixels, refusal, results, save, succeed
from plantsynth.lightning_modules.cyclegan import CycleGAN

from plantsynth.common.files import read_json, write_json
from plantsynth.runs.composer import Composer
from plantsynth.runs.folder import differences_between, stored_config
from plantsynth.runs.migration import continued_config, migrated_config

RELEASE = "790769c"
CANCELLED = r"^generator\.layers\.([03]\.bias|[14]\.running_mean)"


def command(line):
    return succeed(*f"{line} {COMMON}".split())


@pytest.fixture(scope="session")
def released(home, roots, soils, plants):
    project, source = home / "format-1", home / "release"
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone that has commit {RELEASE}")

    def write():
        source.mkdir()
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
        for name in ("conf", "callbacks", "datamodules", "lightning_modules"):
            (source / name).rename(source / "plantsynth" / name)
        for name, folder in {"roots": roots, "soils": soils, "plants": plants}.items():
            shutil.copytree(folder, project / name)
        environment = os.environ | {
            "PYTHONPATH": str(source),
            "PLANTSYNTH_CACHE": str(source / "cache"),
        }
        script = CHECKOUT / "tests/format_1.py"
        subprocess.run([sys.executable, script], cwd=project, env=environment, check=True)

    return once(project, write)


@pytest.fixture(autouse=True)
def in_the_project(released, monkeypatch):
    monkeypatch.chdir(released)
    assert checkpoint(released / "runs/unet")["format"] == 1


@pytest.mark.parametrize("name", TRAININGS)
def test_a_stopped_training_ends_where_the_release_would_have(released, name):
    assert checkpoint(released / "stopped" / name)["step"] == 3
    command(f"{TRAININGS[name]} {STOP} out=stopped/{name}")
    ours, theirs = (checkpoint(released / part / name) for part in ("stopped", "runs"))
    assert ours["format"] == 2
    for state in (ours["state_dict"], theirs["state_dict"]):
        # The release's flow noted its plants' sizes batch by batch, and ours all at once.
        state.pop("seen_sizes", None)
        state.pop("seen_counts", None)
        # Batch norm cancels the bias before it. Its gradient is rounding, which Adam scales up.
        for key in [key for key in state if re.search(CANCELLED, key)]:
            del state[key]
    torch.testing.assert_close(ours["state_dict"], theirs["state_dict"])
    torch.testing.assert_close(ours.get("pools"), theirs.get("pools"))
    assert command(f"{TRAININGS[name]} {STOP} out=stopped/{name}").status == "already done"


@pytest.mark.parametrize("name", TRAININGS)
def test_checkpoints_score_as_they_did(released, name, tmp_path):
    data = next(word for word in TRAININGS[name].split() if word.startswith("data.root"))
    command(f"task=evaluate checkpoint=runs/{name} {data} out={tmp_path}")
    then, now = results(released / "runs" / name)["metrics"], results(tmp_path)["metrics"]
    assert {key: now[key] for key in then} == pytest.approx(then, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("rendered", "loam00-grt.png"),
        ("segmented", "loam00.png"),
        ("samples", "rosette/000003.png"),
    ],
)
def test_checkpoints_draw_what_they_did(released, name, file, tmp_path):
    command(f"{USES[name]} out={tmp_path}")
    assert np.array_equal(pixels(tmp_path / file), pixels(released / "runs" / name / file))


def test_finished_folders_are_recognised(released):
    lines = [f"{line} out=runs/{name}" for name, line in (TRAININGS | USES).items()]
    for line in (*lines, *OTHERS):  # the last has no out=, and its folder an old kind of name
        assert command(line).status == "already done", line
    assert "val_share (0 there" in refusal(*f"{lines[0]} {COMMON} data.val_share=0.3".split())
    assert "seed (0 there, 5 here)" in refusal(*f"{lines[0]} {COMMON} seed=5".split())


def test_datasets_are_trained_with_and_runs_reported_on(tmp_path):
    tiles = "experiment=unet data.root=roots data.synthetic=runs/tiles"
    command(f"{tiles} out={tmp_path / 'unet'}")
    assert "held out" in refusal(*f"{tiles} {COMMON} fold=1 out={tmp_path / 'leak'}".split())
    command(
        f"experiment=judge data.root=plants data.synthetic=runs/samples out={tmp_path / 'judge'}"
    )
    assert results(tmp_path / "judge")["data"]["split"] == 5
    command(f"task=report runs=runs out={tmp_path / 'report'}")
    assert results(tmp_path / "report")["data"] == {"runs": 13, "problems": {}}


def test_later_photos_of_a_trained_tube_are_not_tested(released, other_roots, tmp_path):
    run = shutil.copytree(released / "runs/unet", tmp_path / "run")
    write_json(run / "splits.json", {"train": [{"group": "T001"}, {"group": "T002"}]})
    for kind, number in product(("images", "masks"), range(3)):
        later = pixels(other_roots / kind / f"sand0{number}.png")
        save(tmp_path / "later" / kind / f"x_T00{number + 1}_L001_2.png", later)
    words = f"checkpoint={run} data.root={tmp_path / 'later'} out={tmp_path / 'scores'}"
    command(f"task=evaluate {words}")
    tested = read_json(tmp_path / "scores/splits.json")["test"]
    assert [entry["file"] for entry in tested] == ["images/x_T003_L001_2.png"]


def test_load_from_checkpoint(released):
    model = CycleGAN.load_from_checkpoint(released / "runs/cyclegan/checkpoints/best.ckpt")
    assert model.step == checkpoint(released / "runs/cyclegan", "best")["step"]


def test_a_batch_for_each_device_stays_one(released):
    """The same command goes on with the batch that it had: here twice 12."""
    stored = stored_config(released / "runs/judge")
    stored["trainer"]["devices"] = 2
    assert migrated_config(stored)["model"]["batch_size"] == 24
    assert continued_config(stored, stored)["model"]["batch_size"] == 24


@pytest.mark.parametrize("name", ["wacgan", "wacgan_info", "seedling_flow"])
def test_a_command_at_preset_cpu_means_what_it_did(home, name):
    words = [f"experiment={name}", "preset=cpu", "data.root=plants"]
    script = "import json, sys; from plantsynth.runs.composer import Composer; "
    script += "print(json.dumps(Composer().job(sys.argv[1:]).config))"
    environment = os.environ | {"PYTHONPATH": str(home / "release")}
    printed = subprocess.check_output([sys.executable, "-c", script, *words], env=environment)
    stored = json.loads(printed) | {"format": 1}
    stored["labels"] = {"experiment": "mine", "preset": "mine"}  # as if extended by a user
    assert differences_between(stored, Composer().job(words).config) == []
    assert differences_between(stored, Composer().job([*words, "data.size=128"]).config)
