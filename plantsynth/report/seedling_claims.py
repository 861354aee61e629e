"""The seedling paper's claims, each as a mean over the splits with its interval."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from plantsynth.metrics.intervals import mean_interval
from plantsynth.report.records import Run
from plantsynth.report.seedlings import ACCURACY, REAL_ACCURACY, filtering_curves
from plantsynth.report.tables import Measure, Row, Table
from plantsynth.report.variants import Variant

PAPER_THRESHOLD = 0.95
CODES = "model.info_codes"

Figures = dict[str, list[float]]  # a value for each run


def claim_exhibits(generators: Sequence[Variant]) -> Iterator[Table]:
    judged = [variant for variant in generators if variant.scores(ACCURACY)]
    subjects = {variant.name: _own_figures(variant) for variant in judged}
    for info, plain in product(judged, judged):
        subjects[f"{info.name}, against {plain.name}"] = _changes_from_codes(info, plain)
    rows: list[Row] = []
    for name, figures in subjects.items():
        for figure, values in figures.items():
            if known := [100 * value for value in values if math.isfinite(value)]:
                mean = Measure(*mean_interval(known))
                rows.append({"Generator": name, "Figure": figure, "Runs": len(known), "Mean": mean})
    if rows:
        note = "± is half of a 95% interval over the runs. A change is taken within each split."
        yield Table("seedlings-claims", "The paper's claims (%)", note, rows)


def _own_figures(generator: Variant) -> Figures:
    ends = [
        (curve[0], point)
        for curve in filtering_curves(generator)
        for point in curve
        if point["threshold"] == PAPER_THRESHOLD
    ]
    return {
        "Judge's accuracy": generator.scores(ACCURACY),
        "Judge's accuracy on real images": generator.scores(REAL_ACCURACY),
        "Coverage": generator.scores("coverage"),
        "Coverage of real images": generator.scores("coverage_floor"),
        f"Samples kept at confidence {PAPER_THRESHOLD}": [kept["kept"] for _, kept in ends],
        "Change in accuracy there": [kept["accuracy"] - every["accuracy"] for every, kept in ends],
    }


def _changes_from_codes(info: Variant, plain: Variant) -> Figures:
    pairs = [pair for pair in product(info.runs, plain.runs) if _adds_codes(*pair)]

    def changes(key: str) -> list[float]:
        scores = [(one.score(key), other.score(key)) for one, other in pairs]
        return [one - other for one, other in scores if one is not None and other is not None]

    return {"Change in accuracy": changes(ACCURACY), "Change in coverage": changes("coverage")}


def _adds_codes(info: Run, plain: Run) -> bool:
    """On the same images, for as many steps. Each may have the model keys that suit it."""

    def rest(run: Run) -> tuple[object, ...]:
        keys = {key: value for key, value in run.settings.items() if not key.startswith("model.")}
        return run.repeat, run.steps, keys

    has_codes, has_none = info.settings.get(CODES, "0") != "0", plain.settings.get(CODES) == "0"
    return has_codes and has_none and rest(info) == rest(plain)
