"""Collects a study's jobs. All are composed, and so checked, before the first one runs."""

import json
import re
from itertools import starmap
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError, check_choice, check_count
from plantsynth.runs.composer import Composer, Job, grouped
from plantsynth.runs.inputs import flatten
from plantsynth.runs.overrides import key_of, path_override

# The user's overrides that go to every job, to every training, and to those that have the key.
FOR_ALL = re.compile(r"(seed|logger|trainer\.accelerator)\b")
FOR_TRAININGS = re.compile(r"trainer\b|callbacks$")
WHERE_KNOWN = re.compile(r"(budget|callbacks|extractor)\b|data\.(?!root$)")
# All others but these go to the experiment that the command names.
FOR_THE_STUDY = re.compile(r"(study|experiment|preset|sweep|out|soils|test|ratings|data\.root)\b")


class Plan:
    """A study's jobs, in the order in which they can run.

    Args:
        composer: Turns overrides into a job.
        command: The study's own command.
    """

    def __init__(self, composer: Composer, command: Job) -> None:
        self.composer, self.command = composer, command
        self.config = command.config
        self.study: dict[str, Any] = command.config["study"]
        self.preset = f"preset={self.config['labels']['preset']}"
        self.experiments = composer.loader.get_group_options("experiment")
        self.worth_opening: dict[Path, str] = {}
        self._defaults: dict[str, dict[str, Any]] = {}
        self._handed_on: set[str] = set()
        for kind in self.study["jobs"]:
            kinds = self.experiments + composer.loader.get_group_options("task")
            check_choice("study.jobs", kind, kinds)
        self._stages: dict[int, list[Job]] = {}
        self._stage_of: dict[Path, int] = {}

    @property
    def stages(self) -> list[list[Job]]:
        """Each job comes after those whose output it reads, and the report comes last."""
        for each in self.command.overrides:
            if each not in self._handed_on and not FOR_THE_STUDY.match(key_of(each)):
                raise UserError(f"unknown key {key_of(each)}: no job of this study has it")
        out = self.command.out
        report = ["task=report", path_override("runs", out), path_override("out", out / "report")]
        if self.config.get("ratings"):
            report.append(path_override("ratings", self.config["ratings"]))
        return [*(jobs for _, jobs in sorted(self._stages.items())), [self.composer.job(report)]]

    def parts(self, known: tuple[str, ...]) -> list[str]:
        parts = self.listed("parts")
        for part in parts:
            check_choice("study.parts", part, known)
        return parts

    def listed(self, key: str) -> list[Any]:
        value = self.study[key]
        return value if isinstance(value, list) else [value]

    def folds(self, key: str, count: int) -> list[int]:
        """Those that a key of the study lists, or else all of the `count` that there are."""
        check_count("data.folds", count, 2)
        folds = list(range(count)) if self.study[key] is None else self.listed(key)
        for fold in folds or [-1]:
            check_count(f"study.{key}", fold, 0, count - 1)
        return folds

    def add(
        self, name: str, kind: str, settings: dict[str, Any], labels: dict[str, Any] | None = None
    ) -> Path:
        """Adds a job, once, and returns its folder. `kind` is an experiment or a task."""
        out = self.command.out / name
        if out in self._stage_of:
            return out
        handed_on = [each for each in self.command.overrides if self._is_for(kind, each)]
        self._handed_on.update(handed_on)
        tags = {f"+labels.{key}": value for key, value in (labels or {}).items()}
        own = flatten(self.study["jobs"].get(kind) or {}) | settings | tags | {"out": out}
        choice = f"{'experiment' if kind in self.experiments else 'task'}={kind}"
        overrides = [*handed_on, *grouped(self.command), *starmap(_override, own.items())]
        job = self.composer.job([choice, self.preset, *overrides])

        paths = [value for value in settings.values() if isinstance(value, Path)]
        needs = [
            s for done, s in self._stage_of.items() if any(p.is_relative_to(done) for p in paths)
        ]
        self._stage_of[out] = stage = 1 + max(needs, default=0)
        self._stages.setdefault(stage, []).append(job)
        return out

    def defaults_of(self, experiment: str) -> dict[str, Any]:
        """An experiment's flat config at the study's preset."""
        if experiment not in self._defaults:
            config = self.composer.resolve([f"experiment={experiment}", self.preset])
            self._defaults[experiment] = flatten(config)
        return self._defaults[experiment]

    def data_of(self, experiment: str) -> dict[str, Any]:
        """An experiment's data keys, with the command's overrides."""
        defaults = self.defaults_of(experiment).items()
        data = {key.removeprefix("data."): x for key, x in defaults if key.startswith("data.")}
        return data | self.config["data"]

    def _is_for(self, kind: str, override: str) -> bool:
        key = key_of(override)
        if FOR_ALL.match(key) or key.startswith("labels."):
            return True
        if kind not in self.experiments or FOR_THE_STUDY.match(key):
            return False
        if FOR_TRAININGS.match(key) or self._adds_callback(key):
            return True
        if WHERE_KNOWN.match(key):
            section = key.rpartition(".")[0] if override.startswith("+") else key
            return any(f"{known}.".startswith(f"{section}.") for known in self.defaults_of(kind))
        return kind == self.config["labels"].get("experiment")

    def _adds_callback(self, key: str) -> bool:
        """Whether the key is of a callback whose class the command itself gives."""
        name = ".".join(key.split(".")[:2])
        own = [each for each in self.command.overrides if f"{key_of(each)}.".startswith(f"{name}.")]
        return key.startswith("callbacks.") and any("_target_" in each for each in own)


def _override(key: str, value: Any) -> str:
    if isinstance(value, Path):
        return path_override(key, value)
    if isinstance(value, list) and value and all(isinstance(each, Path) for each in value):
        return f"{key}=[{','.join(path_override('', each).removeprefix('=') for each in value)}]"
    is_word = isinstance(value, str) and value.isidentifier()
    return f"{key}={value if is_word else json.dumps(value, ensure_ascii=False)}"
