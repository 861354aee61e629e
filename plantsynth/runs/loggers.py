"""The logger that the config names, and the one behind every run folder's `metrics.csv`."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.utils import get_class
from lightning.pytorch.loggers import Logger, WandbLogger

from plantsynth.common.errors import Interrupted, UserError, check_choice
from plantsynth.common.files import csv_text, read_csv, write_text
from plantsynth.common.progress import say
from plantsynth.runs.folder import RunFolder

HEADER = "step,name,value"


class MetricsFile(Logger):
    """Appends every number to a file, one to a row.

    Lightning's `CSVLogger` would begin a new file at each resume, and rewrite it for a new name.

    Args:
        path: The file.
        step: Where the training goes on. Later rows are dropped, since they will be made again.
    """

    def __init__(self, path: Path, step: int) -> None:
        super().__init__()
        self.path = path
        text = path.read_text("utf-8", "replace") if step and path.exists() else ""
        rows = text.split("\n")[:-1]  # a job that was killed may have cut the last one short
        # The rows of this very step include the test's, if the job got that far.
        done = re.compile(rf"{step},(train|val)/")
        kept = [row for row in rows if done.match(row) or _step_of(row) < step]
        write_text(path, "".join(f"{row}\n" for row in (HEADER, *kept)))

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        rows = [(step, name, value) for name, value in metrics.items() if math.isfinite(value)]
        with self.path.open("a", encoding="utf-8") as file:
            file.write(csv_text(rows))

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """config.yaml has them already."""

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""


def _step_of(row: str) -> float:
    first = row.partition(",")[0]
    return int(first) if first.isdigit() else math.inf


def open_loggers(run: RunFolder, step: int) -> list[Logger]:
    """The first rank's loggers. They stay open until the run folder has its results."""
    if not run.writes:
        return []
    options = dict(run.config.get("logger", {}))
    metrics_file = MetricsFile(run.path / "metrics.csv", step)
    if not options:
        return [metrics_file]
    kind: Any = get_class(options.pop("_target_"))
    if "save_dir" in options:
        options["save_dir"] = options["save_dir"] or str(run.path)
    try:
        logger = _wandb(kind, options, run) if issubclass(kind, WandbLogger) else kind(**options)
        logger.log_hyperparams(run.config | run.config["labels"])
    except (TypeError, ValueError) as error:
        raise UserError(f"the logger refuses its keys: {error}".partition("\n")[0]) from error
    return [logger, metrics_file]


def _wandb(kind: type[WandbLogger], options: dict[str, Any], run: RunFolder) -> WandbLogger:
    """One W&B run for the job, however often the job is resumed."""
    import wandb  # slow to import

    home, config = run.path.absolute() / "wandb", run.config
    if not (home / "id").exists():
        write_text(home / "id", os.urandom(6).hex())
    os.environ["WANDB_DATA_DIR"] = str(home)  # or offline tables are staged outside the run
    asked = "offline" if options.pop("offline", False) else options["mode"]
    defaults = {
        "id": (home / "id").read_text(),
        "name": run.path.name,
        "job_type": config["labels"].get("experiment") or config["task"]["name"],
        "resume": "allow",  # offline too, or a synced run would repeat its steps
    }
    options = defaults | {key: value for key, value in options.items() if value is not None}

    def start(mode: str) -> WandbLogger:
        options.update(mode=mode, offline=False)
        logger = kind(**options)
        if "anonymous" not in options:  # Lightning passes None, which W&B warns of
            del logger._wandb_init["anonymous"]
        if mode == "online":
            say(f"W&B: {logger.experiment.url}")
        return logger

    def finish(_: object, error: BaseException | None, __: object) -> None:
        if wandb.run and not error:
            with suppress(wandb.Error):
                _send_tables(wandb.run, run.figures)
        wandb.finish(error.exit_code if isinstance(error, Interrupted) else int(bool(error)))
        wandb.teardown()

    mode = choose_mode(asked)
    run.on_exit.push(finish)
    try:
        return start(mode)
    except wandb.Error as error:
        reason = str(error).partition("\n")[0]
        if asked != "auto":
            raise UserError(f"W&B did not start ({reason}); try logger.mode=offline") from error
        say(f"W&B did not start ({reason}), so this run is logged offline")
        wandb.teardown()  # it would hold on to the id
        return start("offline")


def _send_tables(wandb_run: Any, figures: Path) -> None:
    """Only once the results are on disk: unlike numbers and pictures, a table waits for W&B."""
    import wandb

    for file in sorted(figures.glob("*.csv")):
        rows = read_csv(file)
        columns = [_as_numbers([row[name] for row in rows]) for name in rows[0]]
        table = wandb.Table(list(rows[0]), list(zip(*columns, strict=True)))
        wandb_run.log({f"tables/{file.stem}": table})


def _as_numbers(column: list[str]) -> list[float] | list[str]:
    try:
        return list(map(float, column))
    except ValueError:
        return column


def choose_mode(wanted: str) -> str:
    """`auto` is online if the user is logged in. It never prompts, and asks no server."""
    import wandb

    if wanted == "auto":
        wanted = os.environ.get("WANDB_MODE", "auto")
    check_choice("logger.mode", wanted, ("auto", "online", "offline", "disabled"))
    if wanted in ("offline", "disabled"):
        return wanted
    wandb.setup(wandb.Settings(silent=True))  # or the login waits to ask for the user's name
    if wandb.login(prompt=False, verify=False):
        return "online"
    if wanted == "online":
        raise UserError("W&B is not logged in; run `wandb login`, or use logger.mode=offline")
    return "offline"
