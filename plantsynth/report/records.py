"""The runs in a folder, as their files record them."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.common.files import read_csv, read_json
from plantsynth.data.images import Pixels, read_rgb
from plantsynth.runs.folder import is_free, read_config, read_results
from plantsynth.runs.inputs import data_digests, flatten
from plantsynth.runs.job import DONE, SKIPPED
from plantsynth.runs.sweep import RECORD

# Repeats of one variant differ in these alone. Sections that only score a model do not count.
REPEAT_KEYS = ("seed", "fold", "split", "data.seed", "data.fold", "data.split", "data.draw")
IGNORED_SECTIONS = ("inputs.", "task.", "callbacks.", "model.generator.")
OUTPUT_FOLDERS = {"images", "masks", "overlays", "wandb", "figures", "checkpoints"}
# A paper's study is known by the names of its jobs.
PAPER_JOB = re.compile(r"(cyclegan|unet)/.+-fold\d+|judge/split\d+")


@dataclass(frozen=True, eq=False)
class Run:
    """A finished job.

    Args:
        path: Its folder.
        name: That folder, relative to the one being reported on.
        config: The content of config.yaml.
        results: The content of results.json.
        is_paper: Whether it belongs to `study=roots` or `study=seedlings`.
    """

    path: Path
    name: str
    config: dict[str, Any]
    results: dict[str, Any]
    is_paper: bool = False

    @property
    def task(self) -> str:
        return self.config["task"]["name"]

    @property
    def metrics(self) -> dict[str, float]:
        return self.results["metrics"]

    @property
    def notes(self) -> dict[str, Any]:
        return self.results.get("notes", {})

    @property
    def training(self) -> dict[str, Any]:
        """The config of the scored model's training, which for `evaluate` is another run's."""
        return self.results.get("trained", {}).get("config", self.config)

    @property
    def trained_on(self) -> dict[str, Any]:
        return self.results.get("trained", self.results)["data"]

    @property
    def role(self) -> str | None:
        return self.results.get("role")

    @property
    def is_latest(self) -> bool:
        return Path(self.config.get("checkpoint") or "").name != "best.ckpt"

    @property
    def steps(self) -> int:
        return self.results["training"]["steps"]

    @property
    def fold(self) -> int | str:
        """The fold of a root model, or the split of a seedling model."""
        return self.trained_on.get("split", self.training.get("fold", 0))

    @property
    def repeat(self) -> tuple[int | str, int]:
        return self.fold, self.training["seed"]

    @property
    def synthetic(self) -> str | None:
        """In a few words, how the model's synthetic training data was made."""
        return self.trained_on.get("synthetic")

    @property
    def has_teacher(self) -> bool:
        """Whether it trained on real photos that another model had labelled."""
        return bool(self.trained_on.get("model_labelled_images"))

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            key: str(value)
            for key, value in flatten(self.training).items()
            if value is not None
            and not (is_free(key) or key in REPEAT_KEYS or key.startswith(IGNORED_SECTIONS))
        }
        return settings | {
            "data": data_digests(self.training),
            "synthetic": self.synthetic,
            "data.teacher": self.has_teacher,
        }

    @cached_property
    def splits(self) -> dict[str, Any]:
        return _read_object(self.path / "splits.json")

    @property
    def labels(self) -> list[str] | None:
        """The images whose labels reached the training; None if the run did not record them."""
        return self.results.get("trained", self.splits).get("labels")

    def score(self, name: str) -> float | None:
        keys = name, f"test/{name}", f"synthetic_test/{name}"
        return next((self.metrics[key] for key in keys if key in self.metrics), None)

    def table(self, name: str) -> list[dict[str, str]]:
        """The rows of a table in figures/; none if it is missing or damaged."""
        try:
            return read_csv(self.path / "figures" / f"{name}.csv")
        except (OSError, ValueError, csv.Error):
            return []

    def picture(self, name: str) -> Pixels | None:
        try:
            return read_rgb(self.path / "figures" / f"{name}.png")
        except UserError:
            return None


def data_folders(config: dict[str, Any]) -> list[Path]:
    root = config["data"]["root"]
    return [Path(each) for each in root] if isinstance(root, list) else [Path(root)]


def find_runs(root: Path, skip: Path) -> tuple[list[Run], dict[str, str]]:
    """The finished runs, and what became of each job that is not among them."""
    if not root.is_dir():
        raise UserError(f"runs={root} is not a folder")
    runs: list[Run] = []
    problems: dict[str, str] = {}
    paper_jobs: set[Path] = set()
    for top, subfolders, files in os.walk(root):
        folder = Path(top)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        jobs = _read_object(folder / RECORD)
        lost = {job: why for job, why in _without_results(folder, jobs) if job.resolve() != skip}
        problems |= {str(job.relative_to(root)): why for job, why in lost.items()}
        if any(map(PAPER_JOB.fullmatch, jobs)):
            paper_jobs |= {folder / job for job in jobs}
        if "config.yaml" not in files or folder.resolve() == skip:
            continue
        subfolders[:] = sorted(set(subfolders) - OUTPUT_FOLDERS)
        name = str(folder.relative_to(root)) if folder != root else root.resolve().name
        try:
            runs += _read_run(folder, name, folder in paper_jobs)
        except UserError as error:
            problems[name] = str(error)
    if not runs and not problems:
        raise UserError(f"there are no runs in {root}")
    return sorted(runs, key=lambda run: run.name), problems


def _read_run(folder: Path, name: str, is_paper: bool) -> list[Run]:
    """The folder's run, if it holds one that a report can use."""
    config, is_finished = read_config(folder), (folder / "results.json").exists()
    if config is None and is_finished:
        raise UserError("its config.yaml is damaged")
    if config is None or config["task"]["name"] in ("report", "inspect"):
        return []
    if not is_finished:
        failure = folder / "failure.txt"
        raise UserError(failure.read_text().strip() if failure.exists() else "unfinished")
    results = read_results(folder)
    if results is None or not {"metrics", "data"} <= results.keys():
        raise UserError("its results.json is damaged; delete that file and run the job again")
    return [Run(folder, name, config, results, is_paper)]


def _read_object(file: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        content = read_json(file)
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _without_results(sweep: Path, jobs: dict[str, Any]) -> Iterator[tuple[Path, str]]:
    for job, outcome in jobs.items():
        is_outcome = isinstance(outcome, dict) and {"status", "message"} <= outcome.keys()
        if is_outcome and not (sweep / job / "results.json").exists():
            why = ": ".join(filter(None, (outcome["status"], outcome["message"])))
            yield sweep / job, "missing" if outcome["status"] in (DONE, SKIPPED) else why


def noted(runs: Iterable[Run], key: str) -> str:
    """Every value that these runs give for one of their notes, such as the extractor."""
    values = {run.notes[key] for run in runs if key in run.notes}
    if len(values) > 2 and all(isinstance(value, int) for value in values):
        return f"{min(values)} to {max(values)}"
    return " or ".join(map(str, sorted(values)))
