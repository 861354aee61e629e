"""What a folder of runs holds, and which runs are repeats of one another."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.common.files import read_json
from plantsynth.runs.folder import is_free, read_config
from plantsynth.runs.inputs import flatten
from plantsynth.runs.job import DONE, SKIPPED
from plantsynth.runs.sweep import RECORD

# Repeats of one variant differ in these alone. Sections that only score a model do not count.
REPEAT_KEYS = ("seed", "fold", "split", "data.seed", "data.fold", "data.split")
IGNORED_SECTIONS = ("inputs.", "task.", "callbacks.", "model.generator.")
HELD_OUT, SYNTHETIC = "real held-out images", "synthetic images (the paper's generalisation set)"


@dataclass(frozen=True)
class Run:
    path: Path
    name: str
    config: dict[str, Any]
    results: dict[str, Any]

    @property
    def task(self) -> str:
        return self.config["task"]["name"]

    @property
    def metrics(self) -> dict[str, float]:
        return self.results["metrics"]

    @cached_property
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
    def test_set(self) -> str:
        if any(name.startswith("synthetic_test/") for name in self.metrics):
            return SYNTHETIC
        if self.config["inputs"]["data.root"] == self.training["inputs"]["data.root"]:
            return HELD_OUT
        return f"real images in {Path(self.config['data']['root']).name}"

    @property
    def repeat(self) -> tuple[int, int]:
        """The split or fold, and the seed."""
        return self.trained_on.get("split", self.training.get("fold", 0)), self.training["seed"]

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            key: str(value)
            for key, value in flatten(self.training).items()
            if not (is_free(key) or key in REPEAT_KEYS or key.startswith(IGNORED_SECTIONS))
        }
        settings["data"] = self.training["inputs"]["data.root"]
        return settings | {"synthetic": self.trained_on.get("synthetic")}

    def score(self, name: str) -> float | None:
        keys = name, f"test/{name}", f"synthetic_test/{name}"
        return next((self.metrics[key] for key in keys if key in self.metrics), None)


@dataclass(frozen=True)
class Variant:
    """Runs with the same settings, on different splits or seeds."""

    name: str
    runs: list[Run]

    def scores(self, name: str) -> list[float]:
        return [score for run in self.runs if (score := run.score(name)) is not None]


def find_runs(root: Path, skip: Path) -> tuple[list[Run], dict[str, str]]:
    """The finished runs, and what became of each job that is not among them."""
    if not root.is_dir():
        raise UserError(f"runs={root} is not a folder")
    runs: list[Run] = []
    problems: dict[str, str] = {}
    for top, subfolders, files in os.walk(root):
        folder = Path(top)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        if RECORD in files:
            lost = {job: why for job, why in _without_results(folder) if job.resolve() != skip}
            problems |= {str(job.relative_to(root)): why for job, why in lost.items()}
        config = read_config(folder) if "config.yaml" in files else None
        if config is None:
            continue
        subfolders[:] = set(subfolders) - {"images", "masks", "wandb", "figures", "checkpoints"}
        name = str(folder.relative_to(root)) if folder != root else root.resolve().name
        if config["task"]["name"] in ("report", "inspect"):
            continue
        if "results.json" in files:
            runs.append(Run(folder, name, config, read_json(folder / "results.json")))
        elif "failure.txt" in files:
            problems[name] = (folder / "failure.txt").read_text().strip()
        else:
            problems[name] = "unfinished"
    if not runs and not problems:
        raise UserError(f"there are no runs in {root}")
    return sorted(runs, key=lambda run: run.name), problems


def _without_results(sweep: Path) -> Iterator[tuple[Path, str]]:
    for job, outcome in read_json(sweep / RECORD).items():
        if not (sweep / job / "results.json").exists():
            was_done = outcome["status"] in (DONE, SKIPPED)
            yield sweep / job, "missing" if was_done else ": ".join(filter(None, outcome.values()))


def noted(runs: Iterable[Run], key: str) -> str:
    """Every value that these runs give for one of their notes, such as the extractor."""
    values = {run.results["notes"][key] for run in runs if key in run.results.get("notes", {})}
    if len(values) > 2 and all(isinstance(value, int) for value in values):
        return f"{min(values)} to {max(values)}"
    return " or ".join(map(str, sorted(values)))


def once_each(runs: Iterable[Run]) -> list[Run]:
    """A second look at one model on the same images is no second piece of evidence."""
    ordered = sorted(runs, key=lambda run: run.task == "train")  # so that the training's is kept
    return list({(repr(run.training), run.test_set): run for run in ordered}.values())


def variants(runs: Iterable[Run]) -> list[Variant]:
    by_settings = defaultdict(list)
    for run in runs:
        by_settings[repr(sorted(run.settings.items()))].append(run)
    by_name: dict[str, list[list[Run]]] = defaultdict(list)
    for group in by_settings.values():
        # Two runs of one split and seed differ in something else, such as the synthetic folder.
        are_repeats = len({run.repeat for run in group}) == len(group)
        by_name[_base_name(group[0])] += [group] if are_repeats else [[run] for run in group]
    found = []
    for base, groups in by_name.items():
        firsts = [group[0] for group in groups]
        names = [base + _differences(first, firsts) for first in firsts]
        for name, group in zip(names, groups, strict=True):
            is_clear = names.count(name) == 1
            found.append(Variant(name if is_clear else f"{name} [{group[0].name}]", group))
    return sorted(found, key=lambda variant: variant.name)


def _base_name(run: Run) -> str:
    labels, data = run.training["labels"], run.training["data"]
    if "arm" in labels:
        return str(labels["arm"])
    name = labels["generator"] if labels["experiment"] == "cyclegan" else labels["experiment"]
    if synthetic := run.trained_on.get("synthetic"):
        name += f" {'on' if data['synthetic_share'] == 1 else '+'} synthetic ({synthetic})"
    return name + (f", {data['per_class']} real a class" if data.get("per_class") else "")


def _differences(run: Run, namesakes: Sequence[Run]) -> str:
    keys = [k for k, v in run.settings.items() if any(o.settings.get(k) != v for o in namesakes)]
    readable = run.settings | {"data": Path(run.training["data"]["root"]).name}
    shown = [f"{key}={readable[key]}" for key in keys]
    return f" ({', '.join(shown[:3])})" if shown else ""
