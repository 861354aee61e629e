"""The W&B copy of a run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import wandb

from plantsynth.common.errors import Interrupted, UserError, check_choice
from plantsynth.common.files import Row, write_text
from plantsynth.common.progress import say
from plantsynth.runs.folder import RunFolder


class Mirror:
    def __init__(self, run: wandb.Run) -> None:
        self.run = run
        # W&B's own step may only grow, but a resumed job repeats the steps since its checkpoint.
        run.define_metric("*", step_metric="step")

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        self.run.log({"step": step, **values})

    def picture(self, step: int, name: str, file: Path) -> None:
        self.run.log({"step": step, f"figures/{name}": wandb.Image(str(file))})

    def table(self, step: int, name: str, rows: list[Row]) -> None:
        table = wandb.Table(list(rows[0]), [list(row.values()) for row in rows])
        self.run.log({"step": step, f"tables/{name}": table})


@contextmanager
def mirrored(folder: RunFolder) -> Iterator[Mirror]:
    """One W&B run for the job, however often the job is resumed."""
    config, home = folder.config, folder.path.absolute() / "wandb"
    options = config["logger"]
    id_file = home / "id"
    if not id_file.exists():
        write_text(id_file, os.urandom(6).hex())
    os.environ["WANDB_DATA_DIR"] = str(home)  # or offline tables are staged outside the run
    mode = choose_mode(options["mode"])
    try:
        run = wandb.init(
            project=options["project"],
            entity=options["entity"],
            group=options["group"],
            name=folder.path.name,
            job_type=config["labels"].get("experiment") or config["task"]["name"],
            config=config | config["labels"],
            id=id_file.read_text(),
            resume="allow" if mode == "online" else None,
            dir=folder.path,
            settings=wandb.Settings(mode=mode, silent=True, console="off"),
        )
    except wandb.Error as error:
        raise UserError(f"W&B did not start ({error}); try logger.mode=offline") from error
    if mode == "online":
        say(f"W&B: {run.url}")
    exit_code = 1
    try:
        yield Mirror(run)
        exit_code = 0
    except Interrupted as stop:
        exit_code = stop.exit_code
        raise
    finally:
        run.finish(exit_code)
        wandb.teardown()


def choose_mode(wanted: str) -> Literal["online", "offline", "disabled"]:
    if wanted == "auto":
        wanted = os.environ.get("WANDB_MODE", "auto")
    check_choice("logger.mode", wanted, ("auto", "online", "offline", "disabled"))
    if wanted in ("offline", "disabled"):
        return "offline" if wanted == "offline" else "disabled"
    if wandb.login(prompt=False, verify=False):
        return "online"
    if wanted == "online":
        raise UserError("W&B is not logged in; run `wandb login`, or use logger.mode=offline")
    return "offline"
