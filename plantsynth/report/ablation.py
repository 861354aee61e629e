"""What each of the root paper's switches, and its choice of weights, does to a generator's KID."""

from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean
from typing import Any

from plantsynth.metrics.intervals import mean_interval, pooled_intervals
from plantsynth.plots.charts import interval_chart
from plantsynth.report.records import Run
from plantsynth.report.roots import CONTROLS
from plantsynth.report.tables import Exhibit, Measure, Picture, Row, Table
from plantsynth.report.variants import Variant

SWITCHES = {
    "skips": "Skips with CBAM",
    "pixel_shuffle": "Pixel shuffle",
    "downsamplings": "More downsamplings",
    "atrous": "Atrous block",
}


def ablation_exhibits(generators: Sequence[Variant]) -> Iterator[Exhibit]:
    scored = [variant for variant in generators if variant.scores("kid")]
    runs = [run for variant in scored for run in variant.runs if run.score("kid") is not None]
    rows: list[Row] = []
    for switch, name in SWITCHES.items():
        if changes := kid_changes(runs, switch):
            change, margin = mean_interval(changes)
            verdict = "cannot tell" if abs(change) <= margin else "helps" if change < 0 else "hurts"
            measure = Measure(change, margin, 4)
            rows.append({"Switch": name, "Pairs": len(changes), "KID": measure, "Effect": verdict})
    if not rows:
        return
    note = (
        "The change in KID between two generators of one fold and seed that differ in that switch "
        "alone of the four. Below zero is better. ± is half of a 95% interval over those pairs."
    )
    yield Table("roots-switches", "What each switch does", note, rows)
    kids = {variant.name: variant.scores("kid") for variant in scored}
    estimates = dict(zip(kids, pooled_intervals(list(kids.values())), strict=True))
    pool = Variant("", runs)
    marks = {name: fmean(pool.scores(f"kid_{kind}")) for kind, name in CONTROLS.items()}
    chart = interval_chart(estimates, marks, "KID (lower is better)")
    note = "Means. With several seeds, 95% intervals from their spread over all the generators."
    yield Picture("roots-ablation", "The generators", note, chart)


def kid_changes(runs: Sequence[Run], switch: str) -> list[float]:
    """With the switch, less without it."""

    def setting(run: Run) -> Any:
        return run.training["generator"].get(switch, False)

    def rest(run: Run) -> tuple[Any, ...]:
        others = [run.training["generator"].get(key) for key in SWITCHES if key != switch]
        return run.repeat, run.settings["data"], run.steps, others

    return [
        on.metrics["test/kid"] - off.metrics["test/kid"]
        for on, off in product(runs, runs)
        if setting(on) > setting(off) and rest(on) == rest(off)
    ]


def with_latest(evaluations: Sequence[Run], trainings: Sequence[Run]) -> list[tuple[Run, Run]]:
    """Each evaluation of lowest-loss weights, with the training that it is of."""
    return [
        (run, twin)
        for run, twin in product(evaluations, trainings)
        if (run.settings, run.repeat) == (twin.settings, twin.repeat)
    ]


def earlier_weights_changes(pairs: Sequence[tuple[Run, Run]]) -> list[float]:
    """The KID of the lowest-loss weights less that of the latest, where they are not the same."""
    return [
        run.metrics["test/kid"] - twin.metrics["test/kid"]
        for run, twin in pairs
        if run.steps != twin.steps and "test/kid" in run.metrics.keys() & twin.metrics.keys()
    ]
