"""Jobs through submitit, with the settings of Hydra's submitit launchers.

Hydra's own launcher reports nothing until every job has ended, and gives up on all of them when
one is lost.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.runs.composer import Config, Job
from plantsynth.runs.job import FAILED, Outcome, run_job
from plantsynth.runs.processes import Child, first_to_end

# submitit wants its other settings prefixed with the executor's name.
COMMON_SETTINGS = (
    *("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node"),
    *("mem_gb", "nodes", "name", "stderr_to_stdout"),
)


def launch_with_submitit(
    settings: dict[str, Any], jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    """Submits the jobs as one array, and yields each as it ends."""
    import submitit  # an extra

    for key in ("tasks_per_node", "nodes"):
        if settings[key] != 1:
            raise UserError(f"hydra.launcher.{key} must be 1; trainer.devices starts a job's ranks")
    options = dict(settings)
    cluster = "slurm" if options.pop("_target_").endswith("SlurmLauncher") else "local"
    options = {k if k in COMMON_SETTINGS else f"{cluster}_{k}": v for k, v in options.items()}
    folder = options.pop(f"{cluster}_submitit_folder")
    retries = {key: options.pop(key) for key in options.keys() & {"slurm_max_num_timeout"}}
    try:
        executor = submitit.AutoExecutor(folder, cluster, **retries)
        executor.update_parameters(**options)
        submitted = executor.map_array(RemoteJob(), [job.config for job in jobs])
    except RuntimeError as error:
        raise UserError(f"submitit took no job: {' '.join(str(error).split())}") from error

    job_of = {each.job_id: job for each, job in zip(submitted, jobs, strict=True)}
    for ended in submitit.helpers.as_completed(submitted, poll_frequency=1):
        try:
            outcome = ended.result()
        except RuntimeError:
            outcome = Outcome(FAILED, f"the scheduler lost it; see {ended.paths.stderr}", 1)
        yield job_of[ended.job_id], outcome


@dataclass
class RemoteJob:
    """Runs a job on a node, with the working folder and import path of the command that sent it."""

    folder: Path = field(default_factory=Path.cwd)
    import_path: list[str] = field(default_factory=sys.path.copy)

    def __call__(self, config: Config) -> Outcome:
        os.chdir(self.folder)
        sys.path += [each for each in self.import_path if each not in sys.path]
        # In a child, so that submitit's signal handlers stay in charge of requeueing.
        return Outcome.of_process(
            *first_to_end([Child(partial(run_job, config), "spawn")]).collect()
        )

    def checkpoint(self, config: Config) -> Any:
        """What submitit requeues: the same job, which goes on from its last checkpoint."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, config)
