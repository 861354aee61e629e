"""A search by one of Hydra's sweeper plugins, such as Optuna's, over validation scores."""

from collections.abc import Sequence
from typing import Any

import yaml
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.types import HydraContext

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.launch.naming import sweep_jobs
from plantsynth.runs.composer import Composer, Job
from plantsynth.runs.folder import read_results
from plantsynth.runs.job import DONE, Outcome
from plantsynth.runs.sweep import Launcher, run_stages

# With no `optimized_metric`, the first of these that the experiment has.
USUAL_METRICS = {
    "minimize": ("val/loss", "val/kid"),
    "maximize": ("val/root_dice", "val/judge/macro_accuracy", "val/coverage"),
}


def run_search(
    composer: Composer, search: Job, overrides: Sequence[str], swept: list[str], launch: Launcher
) -> Outcome:
    """`overrides` configure the sweeper, and `swept` add to the keys that it searches."""
    config = composer.compose(overrides)
    config.hydra.sweep.dir = str(search.out).replace("${", r"\${")
    direction = config.hydra.sweeper.get("direction", "minimize")
    names = _metric_names(search, getattr(direction, "name", str(direction)))
    context = HydraContext(composer.loader, callbacks=None)  # type: ignore[arg-type]
    sweeper: Any = Plugins.instance().instantiate_sweeper(
        hydra_context=context, task_function=lambda _: None, config=config
    )
    trials = Trials(composer, search, names, launch)
    getattr(sweeper, "sweeper", sweeper).launcher = trials  # plugins wrap their implementation
    sweeper.sweep(arguments=swept)
    if (found := search.out / "optimization_results.yaml").exists():
        best = yaml.safe_load(found.read_bytes())
        say(f"\nBest {trials.metric}: {best.get('best_value')}, with {best.get('best_params')}")
    return Outcome(DONE)


class Trials:
    """Stands in for the sweeper's launcher, so that each trial is a job like a sweep's.

    Args:
        composer: Composes the trials.
        search: The overrides that all trials share, and their parent folder.
        names: The scores to compare; a trial returns the first that it has.
        launch: Runs jobs.
    """

    def __init__(self, composer: Composer, search: Job, names: Sequence[str], launch: Launcher):
        self.composer, self.search, self.names, self.run_jobs = composer, search, names, launch
        self.metric = names[0]

    def launch(self, choices: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        distinct = list(dict.fromkeys(map(tuple, choices)))
        jobs = dict(zip(distinct, sweep_jobs(self.composer, self.search, distinct), strict=True))
        run_stages(self.search.out, [list(jobs.values())], self.run_jobs)
        return [self._score(jobs[tuple(each)]) for each in choices]

    def _score(self, job: Job) -> JobReturn:
        results, returned = read_results(job.out), JobReturn(overrides=job.overrides)
        if results is None:
            hint = "hydra.sweeper.max_failure_rate=1 lets a search go on"
            returned.status = JobStatus.FAILED
            returned.return_value = UserError(f"the trial {job.out.name} failed; {hint}")
            return returned
        scores = results.get("validation", {})
        if not (found := [name for name in self.names if name in scores]):
            known = ", ".join(scores) or "none, so raise data.val_share"
            raise UserError(f"optimized_metric={self.names[0]} is no score of the trials: {known}")
        self.metric = found[0]
        returned.status, returned.return_value = JobStatus.COMPLETED, scores[self.metric]
        return returned


def _metric_names(search: Job, direction: str) -> Sequence[str]:
    chosen = search.config["optimized_metric"]
    if search.config["task"]["name"] != "train" or direction not in USUAL_METRICS:
        raise UserError("a search compares trainings, by one score and in one direction")
    if chosen and not chosen.startswith("val/"):
        raise UserError(
            f"optimized_metric={chosen} must be a val/ score, or it would tune on the test"
        )
    return [chosen] if chosen else USUAL_METRICS[direction]
