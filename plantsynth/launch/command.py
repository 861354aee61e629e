"""One command line: a single job, a sweep, a search or a study."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import cast

from hydra.types import RunMode
from hydra.utils import get_method
from omegaconf import DictConfig, OmegaConf

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.data.listing import list_images
from plantsynth.launch.cluster import launch_with_submitit
from plantsynth.launch.naming import folders_for, sweep_folder, sweep_jobs
from plantsynth.launch.search import run_search
from plantsynth.runs.composer import Composer, Config, Job
from plantsynth.runs.folder import check_outside_inputs
from plantsynth.runs.inputs import input_paths
from plantsynth.runs.job import Outcome, run_job
from plantsynth.runs.overrides import key_of
from plantsynth.runs.sweep import Launcher, launch_locally, run_stages
from plantsynth.studies.plan import Plan

DEFAULT_PARENT = Path("runs")
HYDRA_KEYS = ("hydra/launcher", "hydra.launcher", "hydra/sweeper", "hydra.sweeper", "hydra.mode")
INSTEAD = {
    "hydra.run.dir": "out= is the run folder",
    "hydra.sweep.dir": "out= is the parent of a sweep's folders",
    "hydra.searchpath": "--config-dir adds a folder of configs",
}


def run_command(composer: Composer, overrides: Sequence[str], multirun: bool) -> Outcome:
    for_hydra = _for_hydra(overrides)
    overrides = [each for each in overrides if each not in for_hydra]
    firsts = [values[0] for values in map(composer.sweep_values, overrides) if values]
    hydra = composer.compose([*firsts, *for_hydra]).hydra
    multirun = multirun or hydra.mode == RunMode.MULTIRUN
    is_search = multirun and hydra.runtime.choices["hydra/sweeper"] != "basic"
    if multirun and not is_search:  # the command line has the last word
        listed = [f"{key}={value}" for key, value in (hydra.sweeper.params or {}).items()]
        overrides += [each for each in listed if key_of(each) not in map(key_of, overrides)]

    values = {each: composer.sweep_values(each) if multirun else [each] for each in overrides}
    swept = [each for each in overrides if len(values[each]) != 1]
    if "out" in map(key_of, swept):
        raise UserError("out= is the parent of a sweep's folders, and takes one value")
    fixed = [values[each][0] for each in overrides if each not in swept]
    first = composer.job([each[0] for each in values.values() if each])
    is_study = "study" in first.config
    if not (multirun or is_study):
        if for_hydra:
            raise UserError(f"{key_of(for_hydra[0])} applies to sweeps and studies: add -m")
        if not first.config["out"]:
            first.config["out"] = str(folders_for([first], DEFAULT_PARENT)[0])
        return run_job(first.config)

    out = first.config["out"] or sweep_folder(fixed, DEFAULT_PARENT)
    command = Job(first.overrides if is_study else fixed, first.config | {"out": str(out)})
    check_outside_inputs(command.config)
    launch = _launcher(hydra, command)
    if is_study and (swept or is_search):
        raise UserError("a study is a sweep already; give each key one value")
    if is_study:
        return _run_study(composer, command, launch)
    if is_search:
        return run_search(composer, command, [*firsts, *for_hydra], swept, launch)
    if endless := [each for each in swept if not values[each]]:
        raise UserError(f"{endless[0]} needs a sweeper that searches: add hydra/sweeper=optuna")
    combinations = list(product(*(values[each] for each in swept)))
    return run_stages(command.out, [sweep_jobs(composer, command, combinations)], launch)


def _for_hydra(overrides: Sequence[str]) -> list[str]:
    found = [each for each in overrides if key_of(each).startswith(("hydra.", "hydra/"))]
    for key in map(key_of, found):
        if not key.startswith(HYDRA_KEYS):
            reason = INSTEAD.get(key, "plantsynth starts jobs, names folders and logs by itself")
            raise UserError(f"{key} has no effect: {reason}")
    return found


def _run_study(composer: Composer, command: Job, launch: Launcher) -> Outcome:
    for path in input_paths(command.config).values():
        list_images(path)  # a mistyped path is one error here, not one in every job
    plan = Plan(composer, command)
    get_method(command.config["study"]["_target_"])(plan)
    outcome = run_stages(command.out, plan.stages, launch)
    plan.worth_opening[command.out / "report" / "index.html"] = "the report"
    say("\nWorth opening:")
    for path, what in plan.worth_opening.items():
        if path.exists():
            say(f"  {path}  ({what})")
    return outcome


def _launcher(hydra: DictConfig, command: Job) -> Launcher:
    name = hydra.runtime.choices["hydra/launcher"]
    if name == "basic":
        return partial(launch_locally, command.config["sweep"]["parallel"], command.out)
    if "submitit" not in hydra.launcher._target_:
        raise UserError(f"hydra/launcher={name} is not supported; use submitit or sweep.parallel=N")
    hydra.sweep.dir = str(command.out.absolute() / ".launcher").replace("${", r"\${")
    return partial(
        launch_with_submitit, cast(Config, OmegaConf.to_container(hydra.launcher, resolve=True))
    )
