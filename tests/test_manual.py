"""The manual's commands, the layering that it describes, and the installed package."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from helpers import CHECKOUT, refusal, results, shell, succeed


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def test_the_manuals_commands(roots, other_roots, soils, plants, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    places = {"ROOTS": roots, "OTHER_ROOTS": other_roots, "SOILS": soils, "PHOTOS": plants}
    for name, folder in places.items():
        (tmp_path / name).symlink_to(folder)
    pages = "docs/roots.md", "docs/seedlings.md", "docs/lab.md"
    lines = [line for page in pages for block in blocks(page, "sh") for line in block.splitlines()]
    lines += [line for line in blocks("README.md", "sh")[1].splitlines() if line]
    assert len(lines) > 20
    for line in lines:
        succeed(*shlex.split(line)[1:], "preset=tiny", "logger=csv", "trainer.accelerator=cpu")

    names = {"mask": np.eye(80, dtype=bool)}
    exec(blocks("docs/reference.md", "python")[0], names)
    assert names["plants"].shape == (8, 32, 32, 3)
    assert names["found"].shape == (80, 80)


def test_a_users_own_network(arguments, other_roots, tmp_path):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/my_unet.yaml").write_text(
        blocks("docs/architecture.md", "yaml")[0]
    )
    (tmp_path / "mine/my_networks.py").write_text(
        "from torch import nn\n"
        "class Shallow(nn.Sequential):\n"
        "    def __init__(self, **_): super().__init__(nn.Conv2d(3, 2, 1))\n"
    )
    words = "--config-dir", tmp_path / "mine", "-m", "experiment=my_unet", *arguments("unet")[1:]
    done = shell(*words, f"out={tmp_path / 'sweep'}")
    assert done.returncode == 0, done.stderr
    (run,) = (tmp_path / "sweep").glob("my_unet*")
    assert results(run)["parameters"] == {"segmenter": 8}
    segment = (
        "task=segment",
        f"checkpoint={run}",
        f"images={other_roots}",
        f"out={tmp_path / 'out'}",
    )
    assert "set PLANTSYNTH_TRUST=my_networks" in refusal(*segment)


PLUGINS = ("plantsynth.lightning_modules", "plantsynth.datamodules", "plantsynth.callbacks")
FRAMEWORKS = ("lightning", "hydra", "omegaconf", "plantsynth.runs")


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        *(
            (name, PLUGINS)
            for name in ("plantsynth", "lightning_modules", "datamodules", "callbacks")
        ),
        *(
            (f"plantsynth/{name}", FRAMEWORKS)
            for name in ("networks", "data", "synthesis", "plots", "metrics")
        ),
    ],
)
def test_layers(folder, forbidden):
    for file in (CHECKOUT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            assert not any(name.startswith(forbidden) for name in names), file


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
