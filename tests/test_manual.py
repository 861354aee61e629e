"""The manual's commands, the layering that it describes, and the installed package."""

import ast
import graphlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import numpy as np
from helpers import CHECKOUT, refusal, results, shell, succeed

from plantsynth.common.files import write_text
from plantsynth.runs.folder import read_config


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def test_the_manuals_commands(roots, other_roots, soils, plants, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    places = {"ROOTS": roots, "OTHER_ROOTS": other_roots, "SOILS": soils, "PHOTOS": plants}
    for name, folder in places.items():
        (tmp_path / name).symlink_to(folder)
    pages = "README.md", "docs/roots.md", "docs/seedlings.md", "docs/lab.md"
    lines = [line for page in pages for block in blocks(page, "sh") for line in block.splitlines()]
    assert len(lines) > 20
    for line in lines:
        words = *shlex.split(line)[1:], "preset=tiny", "logger=csv", "trainer.accelerator=cpu"
        succeed(*words, *([] if "task=" in line else ["budget.rounds=1"]))

    names = {"mask": np.eye(80, dtype=bool)}
    for block in blocks("docs/reference.md", "python"):
        exec(block, names)
    assert names["model"].step == names["trainer"].global_step > 0
    assert names["plants"].shape == (8, 32, 32, 3)
    assert names["found"].shape == (80, 80)


def test_a_users_own_network_and_preset(arguments, other_roots, tmp_path):
    files = "preset/big.yaml", "experiment/my_unet.yaml"
    for name, text in zip(files, blocks("docs/architecture.md", "yaml"), strict=True):
        write_text(tmp_path / "mine" / name, text)
    (tmp_path / "mine/my_networks.py").write_text(
        "from torch import nn\n"
        "class Shallow(nn.Sequential):\n"
        "    def __init__(self, **_): super().__init__(nn.Conv2d(3, 2, 1))\n"
    )
    words = "--config-dir", tmp_path / "mine", "-m", "experiment=my_unet", *arguments("unet")[1:]
    done = shell(*words, "preset=big", "budget.steps=2", f"out={tmp_path / 'sweep'}")
    assert done.returncode == 0 and "leaked" not in done.stderr, done.stderr
    (run,) = (tmp_path / "sweep").glob("my_unet*")
    assert results(run)["parameters"] == {"segmenter": 8}
    model = read_config(run)["model"]
    assert (model["batch_size"], model["optimizer"]) == (16, "muon")  # its own, and preset=cpu's
    segment = (
        "task=segment",
        f"checkpoint={run}",
        f"images={other_roots}",
        f"out={tmp_path / 'out'}",
    )
    assert "set PLANTSYNTH_TRUST=my_networks" in refusal(*segment)


PLUGINS = {"lightning_modules", "datamodules", "callbacks"}
PLAIN = "common", "data", "synthesis", "networks", "metrics", "plots"


def imports():
    """For each folder, the other folders of plantsynth and the libraries that it imports."""
    found = {}
    for folder in (*map(CHECKOUT.joinpath, PLUGINS), *(CHECKOUT / "plantsynth").iterdir()):
        nodes = [n for file in folder.glob("*.py") for n in ast.walk(ast.parse(file.read_text()))]
        names = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
        names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
        found[folder.name] = {name.removeprefix("plantsynth.").split(".")[0] for name in names} - {
            folder.name
        }
    return found


def test_layers():
    found = imports()
    graphlib.TopologicalSorter(found).prepare()  # raises if folders import in a circle
    assert not PLUGINS & set().union(*found.values())
    for folder in PLAIN:
        assert not found[folder] & {"lightning", "hydra", "omegaconf", "runs", "inference"}, folder


def test_the_wheel_holds_everything_under_one_name_and_runs(arguments, tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    folders = "plantsynth", "conf", "callbacks", "datamodules", "lightning_modules"
    for name in folders:
        shutil.copytree(CHECKOUT / name, tmp_path / "source" / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, tmp_path / "source")
    source = tmp_path / "source"
    files = [f.relative_to(source) for name in folders for f in (source / name).rglob("*.*")]
    expected = {"plantsynth/" + file.as_posix().removeprefix("plantsynth/") for file in files}
    build = "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"
    subprocess.run([sys.executable, "-m", *build, "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected

    site = tmp_path / "site"
    install = "pip", "install", "--quiet", "--no-deps", "--no-index", "--target", site, wheel
    subprocess.run([sys.executable, "-m", *install], check=True)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "check": True}
    where = "import plantsynth.conf; print(plantsynth.conf.__file__)"
    found = subprocess.run([sys.executable, "-c", where], capture_output=True, **elsewhere)
    assert found.stdout.decode().startswith(str(site))
    subprocess.run([site / "bin/plantsynth", "-m", *arguments("unet"), "fold=0,1"], **elsewhere)
    assert len(list(tmp_path.glob("runs/*/*/results.json"))) == 2
