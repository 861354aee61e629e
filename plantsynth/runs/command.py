"""One command line: a single job, a sweep or a study."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hydra.utils import get_method

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.data.listing import list_images
from plantsynth.runs.cluster import launch_with_plugin
from plantsynth.runs.composer import Composer, Job, grouped
from plantsynth.runs.folder import check_outside_inputs
from plantsynth.runs.inputs import PATH_KEYS, input_paths
from plantsynth.runs.job import Outcome, run_job
from plantsynth.runs.overrides import folder_name, key_of, path_override
from plantsynth.runs.sweep import Launcher, launch_locally, run_stages
from plantsynth.studies.plan import Plan

DEFAULT_PARENT = Path("runs")


def run_command(composer: Composer, overrides: Sequence[str], multirun: bool) -> Outcome:
    for_hydra = [each for each in overrides if key_of(each).startswith("hydra")]
    overrides = [each for each in overrides if each not in for_hydra]
    combinations = composer.expand(overrides) if multirun else [list(overrides)]
    varied = [each for each in combinations[0] if not all(each in c for c in combinations)]
    swept = {key_of(each) for each in varied}
    if "out" in swept:
        raise UserError("out= is the parent of a sweep's folders, and takes one value")
    fixed = [each for each in combinations[0] if key_of(each) not in swept]

    first = composer.job(combinations[0])
    out = Path(first.config["out"] or DEFAULT_PARENT / folder_name(fixed))
    command = Job(first.overrides, first.config | {"out": str(out)})
    is_study = "study" in command.config
    if not (multirun or is_study):
        if for_hydra:
            raise UserError(f"{key_of(for_hydra[0])} applies to sweeps and studies: add -m")
        return run_job(command.config)

    check_outside_inputs(command.config)
    launch = _launcher(composer, for_hydra, command)
    if is_study and swept:
        raise UserError("a study is a sweep already; give each key one value")
    if is_study:
        return _run_study(composer, command, launch)
    paths = [key for key in PATH_KEYS if key in swept]
    jobs = [
        composer.job(
            [*each, *grouped(command), path_override("out", out / folder_name(each, paths))]
        )
        for each in combinations
    ]
    return run_stages(out, [jobs], launch)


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


def _launcher(composer: Composer, for_hydra: list[str], command: Job) -> Launcher:
    hydra = composer.compose(for_hydra).hydra
    if hydra.runtime.choices["hydra/sweeper"] != "basic" or hydra.sweeper.params:
        raise UserError("only Hydra's basic sweeper is supported, with its values as overrides")
    if hydra.runtime.choices["hydra/launcher"] == "basic":
        return partial(launch_locally, command.config["sweep"]["parallel"], command.out)
    return partial(launch_with_plugin, composer, for_hydra, command.out)
