"""Folders for jobs that have no `out=`, named after their overrides."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.common.files import text_digest
from plantsynth.runs.composer import Composer, Job, grouped
from plantsynth.runs.folder import differences_between, is_free, stored_config
from plantsynth.runs.inputs import PATH_KEYS, flatten, input_digests
from plantsynth.runs.overrides import key_of, path_items

LONGEST_NAME = 120
DEEPEST_PATH = 8
SECTION = re.compile(r"^(budget|data|model|trainer)\.")


def sweep_jobs(composer: Composer, sweep: Job, choices: Sequence[Sequence[str]]) -> list[Job]:
    """A job for each choice of the swept overrides, in a folder of the sweep's."""
    jobs = [composer.job([*sweep.overrides, *each, *grouped(sweep)]) for each in choices]
    unnamed = [each for each in sweep.overrides if key_of(each) in PATH_KEYS]
    named = [Job([o for o in job.overrides if o not in unnamed], job.config) for job in jobs]
    folders = zip(jobs, folders_for(named, sweep.out), strict=True)
    return [Job(job.overrides, job.config | {"out": str(folder)}) for job, folder in folders]


def folders_for(jobs: Sequence[Job], parent: Path) -> list[Path]:
    """A folder that holds a job already is its folder, whatever its name and wherever the inputs
    lie now. Names show as much of each path as it takes to tell the jobs apart."""
    found = {file.parent: stored_config(file.parent) for file in parent.glob("*/config.yaml")}
    used = {folder: config for folder, config in sorted(found.items()) if config}
    homes = [[folder for folder, config in used.items() if _holds(config, job)] for job in jobs]
    for depth in range(1, DEEPEST_PATH):
        chosen: list[Path] = []
        for job, home in zip(jobs, homes, strict=True):
            named = parent / folder_name(job.overrides, depth)
            free = [folder for folder in home if folder not in chosen]
            chosen.append(free[0] if free and named not in free else named)
        is_anothers = (
            folder in used and folder not in home and _paths(used[folder]) != _paths(job.config)
            for job, home, folder in zip(jobs, homes, chosen, strict=True)
        )
        if len(set(chosen)) == len(chosen) and not any(is_anothers):
            break
    return chosen


def sweep_folder(fixed: Sequence[str], parent: Path) -> Path:
    """Named after the overrides that all of its jobs share, unless format 1 has named it."""
    earlier = parent / _format_1_name(fixed)
    return earlier if earlier.is_dir() else parent / folder_name(fixed)


def folder_name(overrides: Sequence[str], depth: int = 1) -> str:
    """Such as `cyclegan_fold-1_generator-model0`, whatever the order of the overrides.

    A path appears as its last `depth` parts, so a project keeps its names when it is moved.
    """
    heads, parts = [], []
    for override in sorted(overrides, key=key_of):
        key, value = key_of(override), override.partition("=")[2]
        label = SECTION.sub("", key)
        if key in ("experiment", "study", "task"):
            heads.append(value)
        elif key in PATH_KEYS and key != "out":
            ends = ["-".join(Path(each).absolute().parts[-depth:]) for each in path_items(override)]
            shown = _plain("+".join(ends)) or "none"
            parts.append(shown if key in ("data.root", "checkpoint") else f"{label}-{shown}")
        elif not is_free(key):
            part = f"no-{label}" if override.startswith("~") else f"{label}-{value}"
            plain = _plain(re.sub(r"[\[\]]", "", part.replace(",", "+")))
            is_whole = re.fullmatch(r"[\w.,\[\]-]+", part)
            parts.append(plain if is_whole else f"{plain[:40]}-{text_digest(override)[:4]}")
    name = "_".join(heads + parts) or "job"
    is_short = len(name.encode()) <= LONGEST_NAME
    return name if is_short else f"{name[: LONGEST_NAME // 2]}-{text_digest(name)[:6]}"


def _holds(stored: dict[str, Any], job: Job) -> bool:
    """Whether a folder with this config is the job's. The inputs are read only if all else fits."""
    if job.config["task"]["repeatable"]:
        return stored["task"]["name"] == job.config["task"]["name"] and (
            _paths(stored) == _paths(job.config)
        )
    if differences_between(stored, job.config | {"inputs": stored["inputs"]}):
        return False
    with suppress(UserError):  # the job will say what is missing
        return stored["inputs"] == input_digests(job.config)
    return False


def _format_1_name(overrides: Sequence[str]) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("-.")

    heads, parts = [], []
    for override in sorted(overrides, key=key_of):
        key, value = key_of(override), override.partition("=")[2]
        if key in ("experiment", "study", "task"):
            heads.append(value)
        elif key in PATH_KEYS and key != "out":
            path = Path(value.strip("'\"")).absolute()
            parts.append(f"{plain(path.name)}-{text_digest(key, str(path))[:4]}")
        elif not is_free(key):
            part = f"{key}-{value}"
            is_plain = plain(part) == part and not override.startswith("~")
            parts.append(part if is_plain else f"{plain(part)}-{text_digest(override)[:4]}")
    name = "_".join(heads + parts) or "job"
    return name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}-{text_digest(name)[:6]}"


def _paths(config: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value for key, value in flatten(config).items() if key in PATH_KEYS and key != "out"
    }


def _plain(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", text).strip("-.")
