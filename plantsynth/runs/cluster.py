"""Jobs through one of Hydra's launcher plugins, such as submitit's for SLURM."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, open_dict

from plantsynth.common.errors import Interrupted
from plantsynth.runs.composer import Composer, Config, Job
from plantsynth.runs.job import DONE, FAILED, Outcome, run_job
from plantsynth.runs.processes import Child


def launch_with_plugin(
    composer: Composer, settings: Sequence[str], parent: Path, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    """The plugin gets a job's number alone; the resolved configs travel with the function."""
    carrier = composer.compose(settings)
    with open_dict(carrier):
        carrier.hydra.sweep.dir = str(parent.absolute() / ".launcher")
    sweep_dir = f"hydra.sweep.dir='{carrier.hydra.sweep.dir}'"
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(composer.loader, Callbacks(carrier)),
        task_function=partial(_run_numbered, [job.config for job in jobs]),
        config=carrier,
    )
    try:
        numbers = [[f"+job={number}", sweep_dir] for number in range(len(jobs))]
        outcomes = [each.return_value for each in launcher.launch(numbers, initial_job_idx=0)]
    except Interrupted:
        raise
    except Exception as error:  # the scheduler lost a job, or took none; the disk knows which
        lost = Outcome(FAILED, f"{type(error).__name__}: {error}".splitlines()[0], 1)
        outcomes = [Outcome(DONE) if (j.out / "results.json").exists() else lost for j in jobs]
    yield from zip(jobs, outcomes, strict=True)


def _run_numbered(configs: list[Config], carrier: DictConfig) -> Outcome:
    # In a child, so that submitit's handlers stay in charge of requeueing, and only they.
    child = Child(partial(run_job, configs[carrier.job]), "spawn")
    return Outcome.of_process(*child.collect())
