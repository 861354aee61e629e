"""Many jobs, each in a fresh process, with a record of how each one ended."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from plantsynth.common.errors import UserError, check_count
from plantsynth.common.files import read_json, write_json
from plantsynth.common.progress import say
from plantsynth.runs.composer import Job
from plantsynth.runs.folder import locked
from plantsynth.runs.inputs import input_paths
from plantsynth.runs.job import DONE, FAILED, SKIPPED, Outcome, device_count, run_job
from plantsynth.runs.processes import Child, first_to_end, start_fork_server

RECORD = "jobs.json"
NOT_RUN = "not run"

Launcher = Callable[[Sequence[Job]], Iterator[tuple[Job, Outcome]]]


def run_stages(parent: Path, stages: Sequence[Sequence[Job]], launch: Launcher) -> Outcome:
    """A stage may read what earlier ones wrote. A failure stops only the jobs that need it."""
    jobs = [job for stage in stages for job in stage]
    if len({job.out for job in jobs}) < len(jobs):
        raise UserError("two jobs would share a folder; sweep keys that change the result")
    outcomes = {job.out: Outcome(NOT_RUN) for job in jobs}

    def note(job: Job, outcome: Outcome) -> None:
        outcomes[job.out] = outcome
        if outcome.status == FAILED:
            say(f"FAILED {job.out.relative_to(parent)}: {outcome.message}")
        _record(parent, outcomes)

    with locked(parent):
        _record(parent, outcomes)
        for number, stage in enumerate(stages, start=1):
            if len(stages) > 1:
                say(f"\nStage {number} of {len(stages)}")
            failed = [out for out, outcome in outcomes.items() if outcome.status == FAILED]
            ready = []
            for job in stage:
                needs = input_paths(job.config).values()
                if lost := [out for out in failed if any(p.is_relative_to(out) for p in needs)]:
                    note(job, Outcome(FAILED, f"needs {lost[0].relative_to(parent)}", 1))
                else:
                    ready.append(job)
            for job, outcome in launch(ready) if ready else ():
                note(job, outcome)

    say("")
    for out, outcome in outcomes.items():
        say(f"{outcome.status:<13} {out.relative_to(parent)}  {outcome.message}".rstrip())
    unfinished = sum(outcome.status not in (DONE, SKIPPED) for outcome in outcomes.values())
    if unfinished:
        return Outcome(FAILED, f"{unfinished} of {len(jobs)} jobs failed; a rerun retries them", 1)
    return Outcome(DONE)


def _record(parent: Path, outcomes: dict[Path, Outcome]) -> None:
    """Lets a report list the jobs that failed early, or never began, and so have no folder."""
    earlier = _earlier_record(parent / RECORD)
    current = {
        out.relative_to(parent).as_posix(): {"status": outcome.status, "message": outcome.message}
        for out, outcome in outcomes.items()
    }
    write_json(parent / RECORD, earlier | current)


def _earlier_record(file: Path) -> dict[str, dict[str, str]]:
    with suppress(ValueError, AttributeError):
        record = read_json(file) if file.exists() else {}
        if all(each.keys() == {"status", "message"} for each in record.values()):
            return record
    raise UserError(f"{file} is not a sweep's record; move it, or set out= to another folder")


def launch_locally(
    parallel: int | str, parent: Path, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    start_fork_server()
    free = job_slots(parallel, max(device_count(job.config["trainer"]) for job in jobs))
    shares_terminal = len(free) == 1
    waiting = list(jobs)
    running: dict[Child[Outcome], tuple[Job, dict[str, str]]] = {}
    while waiting or running:
        while waiting and free:
            job, slot = waiting.pop(0), free.pop(0)
            name = job.out.relative_to(parent)
            log = None if shares_terminal else parent / "logs" / f"{name}.log"
            say(f"[{len(jobs) - len(waiting)}/{len(jobs)}] {name}" + (f" > {log}" if log else ""))
            running[Child(partial(run_job, job.config, slot), "forkserver", log)] = job, slot
        child = first_to_end(list(running))
        job, slot = running.pop(child)
        free.append(slot)
        yield job, Outcome.of_process(*child.collect())


def job_slots(parallel: int | str, devices: int) -> list[dict[str, str]]:
    """The environment of each job that may run at once: its own GPUs and its share of the cores."""
    if parallel == 1:
        return [{}]
    import torch

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    gpus = visible.split(",")[:count] if visible else [str(index) for index in range(count)]
    sets = [",".join(gpus[i : i + devices]) for i in range(0, len(gpus) - devices + 1, devices)]
    jobs = max(1, len(sets)) if parallel == "gpus" else parallel
    check_count("sweep.parallel", jobs)
    assert isinstance(jobs, int)
    threads = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // jobs))}
    return [
        threads | ({"CUDA_VISIBLE_DEVICES": sets[index % len(sets)]} if sets else {})
        for index in range(jobs)
    ]
