"""The run folder: who may write it, and what it records."""

import fcntl
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from plantsynth.common.errors import UserError
from plantsynth.common.files import PARTIAL, write_json, write_text
from plantsynth.common.progress import is_first_rank
from plantsynth.data.listing import is_clutter
from plantsynth.runs.inputs import PATH_KEYS, flatten, input_digests, input_paths

FORMAT = 1
PACKAGES = ("plantsynth", "torch", "torchvision", "lightning", "torchmetrics", "timm", "hydra-core")
# Keys that cannot change a result, and so may change between two runs of one job.
FREE_KEYS = (
    *PATH_KEYS,
    *("format", "versions", "logger", "sweep", "labels", "data.workers"),
    *("trainer.accelerator", "trainer.save_minutes", "trainer.log_every"),
)


class RunFolder:
    """In a DDP job every rank reads it, and only the first one writes."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.path = Path(config["out"])
        self.figures = self.path / "figures"
        self.last_checkpoint = self.path / "checkpoints" / "last.ckpt"
        self.best_checkpoint = self.path / "checkpoints" / "best.ckpt"
        self.results = self.path / "results.json"
        self.failure = self.path / "failure.txt"
        self.writes = is_first_rank()
        self.alone = os.environ.get("WORLD_SIZE", "1") == "1"
        check_outside_inputs(config)
        self.config = config | {"inputs": input_digests(config)}

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Holds the folder, having refused one that belongs to something else."""
        if not self.writes:
            self._check_is_ours()
            yield
            return
        with locked(self.path):
            self._check_is_ours()
            try:
                yield
            except Exception as error:
                if (self.path / "config.yaml").exists():
                    with suppress(OSError):  # the failure may be a full disk
                        write_text(self.failure, f"{error}\n")
                raise

    def begin(self) -> None:
        """Called once the input has been checked; before that, a mistake leaves nothing behind."""
        if self.writes:
            for leftover in (*self.path.rglob(f".*{PARTIAL}"), self.failure, self.results):
                leftover.unlink(missing_ok=True)
            versions = {name: version(name) for name in PACKAGES}
            record = {"format": FORMAT, **self.config, "versions": versions}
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
        is_used = self.path.is_dir() and not all(is_clutter(p.name) for p in self.path.iterdir())
        if not is_used:
            return
        stored = read_config(self.path)
        if stored is None:
            raise UserError(f"{self.path} holds other files; set out= to a new or empty folder")
        before, now = flatten(stored), flatten(self.config)
        if self.config["task"]["repeatable"] and stored["task"] == self.config["task"]:
            return
        differences = [
            f"{key.removeprefix('inputs.')} (other content)"
            if key.startswith("inputs.")
            else f"{key} ({before.get(key)} there, {now.get(key)} here)"
            for key in before | now
            if before.get(key) != now.get(key) and not is_free(key)
        ]
        if differences:
            more = f" and {len(differences) - 6} more" if len(differences) > 6 else ""
            raise UserError(
                f"{self.path} holds a run that differs in {', '.join(differences[:6])}{more}; "
                "set out= to another folder"
            )


def is_free(key: str) -> bool:
    return any(key == free or key.startswith(f"{free}.") for free in FREE_KEYS)


def read_config(folder: Path) -> dict[str, Any] | None:
    """The folder's config, or None if it is not a run folder."""
    try:
        config = yaml.load((folder / "config.yaml").read_bytes(), yaml.SafeLoader)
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
    lock = folder / ".lock"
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
