"""Collects a study's jobs. All are composed, and so checked, before the first one runs."""

import json
import re
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError, check_choice
from plantsynth.runs.composer import Composer, Job, grouped
from plantsynth.runs.inputs import flatten
from plantsynth.runs.overrides import key_of, path_override

# The user's overrides that go to every job, and those that go to every training.
FOR_ALL = re.compile(r"\+*(seed|logger|trainer\.accelerator)[=.]")
FOR_TRAINING = re.compile(r"\+*(budget|trainer|extractor|data(?!\.root=))[=.]")


class Plan:
    def __init__(self, composer: Composer, command: Job) -> None:
        self.composer, self.command = composer, command
        self.config = command.config
        self.study: dict[str, Any] = command.config["study"]
        self.worth_opening: dict[Path, str] = {}
        self._training_overrides = list(filter(FOR_TRAINING.match, command.overrides))
        self._keys: dict[str, set[str]] = {}
        for kind in self.study["jobs"]:
            groups = (composer.loader.get_group_options(group) for group in ("experiment", "task"))
            check_choice("study.jobs", kind, [name for names in groups for name in names])
        self._stages: dict[int, list[Job]] = {}
        self._stage_of: dict[Path, int] = {}

    @property
    def stages(self) -> list[list[Job]]:
        """Each job comes after those whose output it reads, and the report comes last."""
        taken = {each for name in self._keys for each in self._for_training(name)}
        if stray := [each for each in self._training_overrides if each not in taken]:
            raise UserError(f"unknown key {key_of(stray[0])}: no job of this study has it")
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

    def add(
        self, name: str, kind: str, settings: dict[str, Any], labels: dict[str, Any] | None = None
    ) -> Path:
        """Adds a job, once, and returns its folder. `kind` is an experiment or a task."""
        out = self.command.out / name
        if out in self._stage_of:
            return out
        is_training = kind in self.composer.loader.get_group_options("experiment")
        handed_on = [each for each in self.command.overrides if FOR_ALL.match(each)]
        handed_on += grouped(self.command) + (self._for_training(kind) if is_training else [])
        tags = {f"+labels.{key}": value for key, value in (labels or {}).items()}
        own = flatten(self.study["jobs"].get(kind) or {}) | settings | tags | {"out": out}
        choice = f"{'experiment' if is_training else 'task'}={kind}"
        job = self.composer.job(
            [
                choice,
                f"preset={self.config['preset']['name']}",
                *handed_on,
                *(_override(*item) for item in own.items()),
            ]
        )

        paths = [value for value in settings.values() if isinstance(value, Path)]
        needs = [
            s for done, s in self._stage_of.items() if any(p.is_relative_to(done) for p in paths)
        ]
        self._stage_of[out] = stage = 1 + max(needs, default=0)
        self._stages.setdefault(stage, []).append(job)
        return out

    def _for_training(self, experiment: str) -> list[str]:
        """The user's overrides of keys that this experiment has."""
        if experiment not in self._keys:
            self._keys[experiment] = set(
                flatten(self.composer.resolve([f"experiment={experiment}"]))
            )
        known = self._keys[experiment] | {"trainer"}
        return [each for each in self._training_overrides if key_of(each) in known]


def _override(key: str, value: Any) -> str:
    if isinstance(value, Path):
        return path_override(key, value)
    is_word = isinstance(value, str) and value.isidentifier()
    return f"{key}={value if is_word else json.dumps(value, ensure_ascii=False)}"
