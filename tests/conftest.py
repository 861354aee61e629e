"""Drawn data, and tiny trained runs, made once for all the tests."""

import fcntl
import os
import tempfile
from pathlib import Path

os.environ.update(WANDB_MODE="offline", HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1")
# Empty, so that no test passes only where weights were once downloaded.
os.environ["HF_HUB_CACHE"] = str(Path(tempfile.gettempdir(), "plantsynth-no-weights"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of 100 jobs compiles plantsynth anew
os.environ["PYTHONPATH"] = os.pathsep.join(
    [str(Path(__file__).parent), os.getenv("PYTHONPATH", "")]
)

import pytest
from helpers import succeed

from plantsynth.common.garbage import freeze_objects
from plantsynth.synthesis.demo_roots import write_root_set, write_soil_set
from plantsynth.synthesis.demo_seedlings import write_seedling_set

ROOT_EXPERIMENTS = ("cyclegan", "root_paired", "root_segmenter", "unet")


def pytest_collection_finish():
    freeze_objects()


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """One folder for all of pytest-xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def private_cache(home):
    os.environ["PLANTSYNTH_CACHE"] = str(home / "cache")


def once(path, make):
    with Path(f"{path}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            make()
    return path


@pytest.fixture(scope="session")
def roots(home):
    return once(home / "roots", lambda: write_root_set(home / "roots", 15, 200, "loam"))


@pytest.fixture(scope="session")
def other_roots(home):
    return once(home / "other", lambda: write_root_set(home / "other", 3, 200, "sand"))


@pytest.fixture(scope="session")
def soils(home):
    return once(home / "soils", lambda: write_soil_set(home / "soils", 3, 128, "sand"))


@pytest.fixture(scope="session")
def plants(home):
    return once(home / "plants", lambda: write_seedling_set(home / "plants", 18, size=64))


@pytest.fixture(scope="session")
def arguments(roots, plants, home):
    """The overrides of a tiny run of an experiment."""

    def of(name):
        data = roots if name in ROOT_EXPERIMENTS else plants
        return [f"experiment={name}", "preset=tiny", "logger=csv", f"data.root={data}"]

    return of


@pytest.fixture(scope="session")
def trained(arguments, home):
    """The folder of a tiny run of an experiment. Tests must not change it."""

    def of(name):
        extra = {"unet": ["budget.steps=60"], "judge": ["budget.steps=80"]}.get(name, [])
        if name not in (*ROOT_EXPERIMENTS, "judge", "seedling_classifier"):
            extra = [f"judge={of('judge')}"]
        out = home / f"run-{name}"
        return once(out, lambda: succeed(*arguments(name), *extra, f"out={out}"))

    return of
