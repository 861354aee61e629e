"""One command line: a single job, a sweep or a study."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hydra.utils import get_method

from plantsynth.errors import UserError
from plantsynth.listing import list_images
from plantsynth.runs.cluster import launch_with_plugin
from plantsynth.runs.composer import Composer, Job
from plantsynth.runs.folder import check_outside_inputs
from plantsynth.runs.inputs import IMAGE_KEYS, PATH_KEYS, input_paths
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
    if is_study:
        if swept:
            raise UserError("a study is a sweep already; give each key one value")
        for key, path in input_paths(command.config).items():
            if key in IMAGE_KEYS:
                list_images(path)
        plan = Plan(composer, command)
        get_method(command.config["study"]["_target_"])(plan)
        stages = plan.stages
    else:
        paths = [key for key in PATH_KEYS if key in swept]
        group = [] if first.config["logger"].get("group", "") is not None else [
            path_override("logger.group", out.name)
        ]
        stages = [
            [
                composer.job([*each, *group, path_override("out", out / folder_name(each, paths))])
                for each in combinations
            ]
        ]
    return run_stages(out, stages, _launcher(composer, for_hydra, command))


def _launcher(composer: Composer, for_hydra: list[str], command: Job) -> Launcher:
    hydra = composer.compose(for_hydra).hydra
    if hydra.runtime.choices["hydra/sweeper"] != "basic" or hydra.sweeper.params:
        raise UserError("only Hydra's basic sweeper is supported, with its values as overrides")
    if hydra.runtime.choices["hydra/launcher"] == "basic":
        return partial(launch_locally, command.config["sweep"]["parallel"], command.out)
    return partial(launch_with_plugin, composer, for_hydra, command.out)
