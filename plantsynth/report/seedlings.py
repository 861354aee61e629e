"""Seedling classifiers and generators, with diversity beside accuracy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from plantsynth.metrics.filtering import THRESHOLDS
from plantsynth.plots.charts import Curve, confusion_chart, filtering_chart, line_chart
from plantsynth.report.records import Run, noted
from plantsynth.report.tables import Exhibit, Measure, Picture, Row, Table, summarised
from plantsynth.report.variants import Variant, by_test_set, like_for_like, variants

ACCURACY, REAL_ACCURACY = "judge/macro_accuracy", "judge/real_macro_accuracy"
RECOGNITION = "seedlings-recognition"
SPREAD = "± is the standard deviation over splits and seeds."
TOO_EASY = "Unreliable: samples are recognised more often than real photos"


def seedling_exhibits(runs: Sequence[Run]) -> Iterator[Exhibit]:
    scored = [r for r in runs if r.role == "seedling judge" and ACCURACY in r.metrics]
    generators = seedling_generators(runs)
    judged = [variant for variant in generators if variant.scores(ACCURACY)]
    judges = variants(run for run in scored if run.task == "train" and not run.synthetic)
    if any(run.synthetic or run.has_teacher or run.task != "train" for run in scored):
        yield _classifiers([run for run in scored if run.is_latest])
    if judges or judged:
        yield _recognition(like_for_like(judges, judged), judged)
    if generators:
        yield _diversity(generators)
    if curves := {v.name: each for v in judged if (each := filtering_curves(v))}:
        note = (
            "Means over the splits, with their range shaded. The confidence is the generator's own."
        )
        yield Picture("filtering", "Confidence filtering", note, filtering_chart(curves))
    yield from _codes(generators)
    yield from _guidance(runs)
    for number, variant in enumerate(generators):
        yield from _pictures(variant, number)


def seedling_generators(runs: Sequence[Run]) -> list[Variant]:
    return variants(r for r in runs if r.role == "seedling generator" and r.task == "train")


def _recognition(judges: list[Variant], generators: list[Variant]) -> Table:
    columns = {f"Real: {v.name}": v for v in judges} | {f"Samples: {v.name}": v for v in generators}
    runs = [run for variant in columns.values() for run in variant.runs]
    classes = dict.fromkeys(name for run in runs for name in run.results["data"]["classes"])
    rows = []
    for name, key in [*((name, f"judge/accuracy/{name}") for name in classes), ("Mean", ACCURACY)]:
        row: Row = {"Class": name}
        row |= {title: summarised(variant.scores(key), 100) for title, variant in columns.items()}
        easy = [variant.name for variant in generators if _beats_real(variant, key, judges)]
        rows.append(row | {"Caution": f"{TOO_EASY} ({', '.join(easy)})" if easy else None})
    rows.append({"Class": "Runs"} | {title: len(v.runs) for title, v in columns.items()})
    counts = noted([run for v in generators for run in v.runs], "judged_per_class")
    samples = (
        f" {counts} samples of each class in each run. A judge must give every picture some class, "
        "even a blank one, so look at the samples of any class with a caution."
    )
    note = f"The mean weighs the classes equally. {SPREAD}{samples if counts else ''}"
    return Table(RECOGNITION, "Recognition accuracy (%)", note, rows)


def _beats_real(generator: Variant, key: str, judges: Sequence[Variant]) -> bool:
    """Real photos are the control: nothing can look more like its class than they do."""
    data = generator.runs[0].settings["data"]
    alike = [
        j for j in judges if j.repeats <= generator.repeats and j.runs[0].settings["data"] == data
    ]
    real = [fmean(scores) for judge in alike if (scores := judge.scores(key))]
    samples = generator.scores(key)
    return bool(real and samples) and fmean(samples) > max(real)


def _diversity(generators: list[Variant]) -> Table:
    runs = [run for variant in generators for run in variant.runs]
    rows: list[Row] = [
        {
            "Generator": variant.name,
            "Size (px)": variant.runs[0].training["data"]["size"],
            "Steps": round(np.mean([run.steps for run in variant.runs])),
            "Judge: samples (%)": summarised(variant.scores(ACCURACY), 100),
            "Judge: real (%)": summarised(variant.scores(REAL_ACCURACY), 100),
            "KID": summarised(variant.scores("kid"), digits=3),
            "KID of real": summarised(variant.scores("kid_floor"), digits=3),
            "Coverage": summarised(variant.scores("coverage"), digits=2),
            "Coverage of real": summarised(variant.scores("coverage_floor"), digits=2),
            "Neighbour distance": summarised(variant.scores("neighbour_ratio"), digits=2),
            "Caution": _caution(variant),
        }
        for variant in generators
    ]
    note = (
        "KID is a distance, so lower is better; coverage is the share of real variety that "
        f"samples reach. Features of {noted(runs, 'extractor')}, "
        f"{noted(runs, 'fid_kid_count')} images a set, "
        "against real images that the generator never saw; 'of real' is its training images. "
        "Neighbour distance is to the nearest training image at any turn, relative to that of "
        f"unseen real images: near 0 means copying. {SPREAD}"
    )
    return Table("seedlings-diversity", "Accuracy beside diversity and copying", note, rows)


def _caution(generator: Variant) -> str | None:
    samples, real = generator.scores(ACCURACY), generator.scores(REAL_ACCURACY)
    return TOO_EASY if samples and real and fmean(samples) > fmean(real) else None


def _classifiers(runs: list[Run]) -> Table:
    rows: list[Row] = []
    for test_set, tested in by_test_set(runs).items():
        treated = variants(run for run in tested if run.synthetic)
        controls = variants(run for run in tested if not run.synthetic)
        rows += [
            {
                "Tested on": test_set,
                "Classifier": variant.name,
                "Macro accuracy (%)": summarised(variant.scores(ACCURACY), 100),
                "Steps": variant.runs[0].steps,
                "Runs": len(variant.runs),
            }
            for variant in (*like_for_like(controls, treated), *treated)
        ]
    note = f"Macro accuracy is the mean over classes of the share named rightly. {SPREAD}"
    return Table("seedlings-classifiers", "Classifiers", note, rows)


def _codes(generators: list[Variant]) -> Iterator[Table]:
    """A code's meaning and sign differ from run to run, so runs are listed and not averaged."""
    rows: list[Row] = [
        {"Generator": variant.name, "Run": run.name} | correlations
        for variant in generators
        for run in variant.runs
        if (correlations := _correlations(run))
    ]
    if rows:
        note = (
            "Correlations with the samples' measured size (−1 to 1) and with the direction of "
            "their long axis (0 to 1). A control that sweeps the half turn evenly scores 0.78."
        )
        yield Table("seedlings-controls", "What each control goes with", note, rows)


def _correlations(run: Run) -> Row:
    return {
        " with ".join(key.split("/")[1:]): Measure(value, digits=2)
        for key, value in run.metrics.items()
        if key.startswith("controls/")
    }


def _guidance(runs: Sequence[Run]) -> Iterator[Picture]:
    scored = [r for r in runs if "guidance" in r.config.get("model", {}) and r.task == "evaluate"]
    # A study puts each guidance's classifier beside its scores.
    taught = {r.path.parent: r for r in runs if r.config["labels"].get("part") == "guidance"}
    by_checkpoint = defaultdict(list)
    for run in sorted(scored, key=lambda run: run.config["model"]["guidance"]):
        by_checkpoint[run.config["inputs"]["checkpoint"]].append(run)
    for number, sweep in enumerate(by_checkpoint.values()):

        def line(key: str, sweep: list[Run] = sweep) -> np.ndarray:
            return np.array([run.score(key) for run in sweep], float)

        lines = {
            "judge's accuracy": line(ACCURACY),
            "coverage, relative to real": line("coverage") / line("coverage_floor"),
            "neighbour distance, relative to real": line("neighbour_ratio"),
        }
        if all(run.path.parent in taught for run in sweep):
            classifiers = [taught[run.path.parent] for run in sweep]
            lines["accuracy of a classifier trained on them alone"] = line(ACCURACY, classifiers)
        guidances = [run.config["model"]["guidance"] for run in sweep]
        chart = line_chart(guidances, {name: y.tolist() for name, y in lines.items()}, "guidance")
        note = f"One checkpoint, of split {sweep[0].fold}."
        yield Picture(f"guidance-{number}", "What guidance buys, and costs", note, chart)


def _pictures(variant: Variant, number: int) -> Iterator[Picture]:
    first = variant.runs[0]
    correlations = ", ".join(f"{name} {value}" for name, value in _correlations(first).items())
    figures = {
        "samples": ("Samples", "Each column has the same noise."),
        "traversal": ("Controls", f"Correlations: {correlations}."),
        "neighbours": (
            "Nearest training images",
            "The lower pair of rows has the closest matches.",
        ),
    }
    for name, (title, note) in figures.items():
        if (pixels := first.picture(name)) is not None:
            note = f"From {first.name}. {note}"
            yield Picture(f"{name}-{number}", f"{title}: {variant.name}", note, pixels)
    classes = list(first.results["data"]["classes"])
    tables = [t for run in variant.runs if len(t := run.table("confusion")) == len(classes) ** 2]
    if tables:
        counts = np.sum([[int(cell["count"]) for cell in table] for table in tables], axis=0)
        chart = confusion_chart(counts.reshape(len(classes), -1), classes, "")
        title, note = f"Confusion: {variant.name}", f"Summed over {len(tables)} run(s)."
        yield Picture(f"confusion-{number}", title, note, chart)


def filtering_curves(variant: Variant) -> list[Curve]:
    """Those that are whole."""
    tables = [run.table("filtering") for run in variant.runs]
    return [
        [{name: float(value) for name, value in row.items()} for row in table]
        for table in tables
        if len(table) == len(THRESHOLDS)
    ]
