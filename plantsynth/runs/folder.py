"""The run folder: who may write it, and what it records."""

import fcntl
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from plantsynth.common.errors import UserError
from plantsynth.common.files import PARTIAL, read_json, write_json, write_text
from plantsynth.common.progress import is_first_rank
from plantsynth.data.listing import is_clutter
from plantsynth.runs.inputs import PATH_KEYS, flatten, input_digests, input_paths
from plantsynth.runs.migration import FORMAT, continued_config, migrated_config, migrated_results

LOCK = ".plantsynth.lock"
PROGRESS = ".progress"  # notes of the work that a resumed job may skip
PACKAGES = ("plantsynth", "torch", "torchvision", "lightning", "torchmetrics", "timm", "hydra-core")
# Keys that cannot change a result, and so may change between two runs of one job.
FREE_KEYS = (
    *PATH_KEYS,
    *("format", "versions", "logger", "sweep", "labels", "optimized_metric", "data.workers"),
    *("task.callbacks", "trainer._target_", "trainer.accelerator", "trainer.benchmark"),
    *("trainer.save_minutes", "trainer.log_every", "trainer.log_every_n_steps", "trainer.profiler"),
    *("trainer.enable_progress_bar", "trainer.enable_model_summary", "trainer.detect_anomaly"),
    *("trainer.num_sanity_val_steps", "trainer.fast_steps"),
)
# What a job writes before it has any result. A folder with no more than this is not worth keeping.
PRELIMINARY = {"config.yaml", "failure.txt", "splits.json", "provenance.json", "metrics.csv"}
PRELIMINARY_FOLDERS = {"figures", "csv", "tensorboard", "wandb"}


class RunFolder:
    """One job's folder. In a DDP job every rank reads it, and only the first one writes.

    Args:
        config: The job's resolved config, whose `out` is the folder.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        self.path = Path(config["out"])
        self.figures = self.path / "figures"
        self.last_checkpoint = self.path / "checkpoints" / "last.ckpt"
        self.results = self.path / "results.json"
        self.failure = self.path / "failure.txt"
        self.writes = is_first_rank()
        self.on_exit = ExitStack()  # closed once the results are on disk, or the job has failed
        check_outside_inputs(config)
        self.config: dict[str, Any] = {"format": FORMAT, **config, "inputs": input_digests(config)}
        self.is_format_1 = False

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Holds the folder, having refused one that belongs to something else."""
        if not self.writes:
            self._check_is_ours()
            yield
            return
        with locked(self.path), self.on_exit:
            self._check_is_ours()
            try:
                yield
            except Exception as error:
                if (self.path / "config.yaml").exists():
                    with suppress(OSError):  # the failure may be a full disk
                        write_text(self.failure, f"{error}\n")
                raise

    @property
    def is_done(self) -> bool:
        return read_results(self.path) is not None

    def begin(self) -> None:
        """Called once the input has been checked; before that, a mistake leaves nothing behind."""
        if not self.writes:
            return
        for leftover in (*self.path.rglob(f".*{PARTIAL}"), self.failure, self.results):
            leftover.unlink(missing_ok=True)
        if not self.is_format_1:  # whose config.yaml goes on saying what its command means
            record = self.config | {"versions": {name: version(name) for name in PACKAGES}}
            text = yaml.safe_dump(record, sort_keys=False, allow_unicode=True)
            write_text(self.path / "config.yaml", text)

    def write_json(self, name: str, value: object) -> None:
        if self.writes:
            write_json(self.path / name, value)

    def finish(self, results: dict[str, Any]) -> None:
        metrics = {k: v for k, v in results.get("metrics", {}).items() if math.isfinite(v)}
        sections = {"format": FORMAT, "metrics": {}, "parameters": {}, "data": {}}
        self.write_json(self.results.name, sections | results | {"metrics": metrics})

    def _check_is_ours(self) -> None:
        names = {p.name for p in self.path.glob("*") if not is_clutter(p.name)}
        if not names:
            return
        stored = stored_config(self.path)
        if stored is None:
            raise UserError(f"{self.path} holds other files; set out= to a new or empty folder")
        task = self.config["task"]
        if stored["task"]["name"] == task["name"] and task["repeatable"]:
            return
        if names <= PRELIMINARY | PRELIMINARY_FOLDERS:
            return
        if differences := differences_between(stored, self.config):
            more = f" and {len(differences) - 6} more" if len(differences) > 6 else ""
            raise UserError(
                f"{self.path} holds a run that differs in {', '.join(differences[:6])}{more}; "
                "set out= to another folder"
            )
        if stored["format"] == 1:
            self.config, self.is_format_1 = continued_config(stored, self.config), True


def differences_between(stored: dict[str, Any], asked: dict[str, Any]) -> list[str]:
    """In words, each key that makes a folder's job another than the one that is asked for."""
    if stored["format"] == 1:
        stored, asked = migrated_config(stored), continued_config(stored, asked)
    before, now = flatten(stored), flatten(asked)
    return [
        f"{key.removeprefix('inputs.')} (other content)"
        if key.startswith("inputs.")
        else f"{key} ({before.get(key)} there, {now.get(key)} here)"
        for key in before | now
        if before.get(key) != now.get(key) and not is_free(key)
    ]


def is_free(key: str) -> bool:
    return any(key == free or key.startswith(f"{free}.") for free in FREE_KEYS)


def read_config(folder: Path) -> dict[str, Any] | None:
    """The folder's config, or None if it is not a run folder."""
    stored = stored_config(folder)
    return stored and migrated_config(stored)


def read_results(folder: Path) -> dict[str, Any] | None:
    """The folder's results, or None if its job is unfinished or the file is damaged."""
    try:
        return migrated_results(read_json(folder / "results.json"))
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return None


def stored_config(folder: Path) -> dict[str, Any] | None:
    """As `read_config`, but in the format that it was written in."""
    try:
        config = yaml.load((folder / "config.yaml").read_bytes(), yaml.CSafeLoader)
    except (FileNotFoundError, yaml.YAMLError):
        return None
    if not isinstance(config, dict) or not {"format", "task", "inputs"} <= config.keys():
        return None
    if config["format"] > FORMAT:
        raise UserError(f"{folder} was written by a newer plantsynth; upgrade to open it")
    return config


def check_outside_inputs(config: dict[str, Any]) -> None:
    out = Path(config["out"]).resolve()
    for key, path in input_paths(config).items():
        is_run = (path / "checkpoints").is_dir()
        if out == path.resolve() or (out.is_relative_to(path.resolve()) and not is_run):
            raise UserError(f"out={config['out']} lies inside {key}={path}; choose another folder")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """A POSIX lock: it works over NFS, children do not inherit it, and it ends with the process."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"out={folder} is a file; it must be a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / LOCK
    with lock.open("w") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file between our opening and locking it.
            is_ours = os.path.samestat(os.fstat(file.fileno()), lock.stat())
        except (BlockingIOError, PermissionError, FileNotFoundError):
            is_ours = False
        if not is_ours:
            raise UserError(f"another command is writing to {folder}")
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()  # only if nothing was written
