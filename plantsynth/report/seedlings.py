"""The seedling paper's Table 3 and Figures 3 to 5, with diversity beside accuracy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from plantsynth.common.files import read_csv
from plantsynth.data.images import read_rgb
from plantsynth.plots.charts import Curve, confusion_chart, filtering_chart, line_chart
from plantsynth.report import published
from plantsynth.report.records import Run, Variant, noted, variants
from plantsynth.report.tables import Cell, Exhibit, Measure, Picture, Table, summarised

ACCURACY = "judge/macro_accuracy"
SPREAD = "± is the standard deviation over splits and seeds."


def seedling_exhibits(runs: Sequence[Run]) -> Iterator[Exhibit]:
    trained = [run for run in runs if run.task == "train"]
    classifiers = variants(run for run in trained if run.role == "seedling judge")
    generators = variants(run for run in trained if run.role == "seedling generator")
    judges = [variant for variant in classifiers if not variant.runs[0].settings["synthetic"]]
    judged = [variant for variant in generators if variant.scores(ACCURACY)]
    if judges or judged:
        yield _recognition(judges, judged)
    if generators:
        yield _diversity(generators)
    if len(classifiers) > len(judges):
        yield _classifiers(classifiers)
    if judged:
        curves = {variant.name: [_curve(run) for run in _judged(variant)] for variant in judged}
        note = (
            "Means over the splits, with their range shaded. The confidence is the generator's own."
        )
        yield Picture("filtering", "Figure 5. Confidence filtering", note, filtering_chart(curves))
    yield from _guidance(runs)
    for number, variant in enumerate(generators):
        yield from _pictures(variant, number)


def _recognition(judges: list[Variant], generators: list[Variant]) -> Table:
    columns = {f"Real: {v.name}": v for v in judges} | {f"Samples: {v.name}": v for v in generators}
    runs = [run for variant in columns.values() for run in variant.runs]
    species = dict.fromkeys(name for run in runs for name in run.results["data"]["classes"])
    keys = {name: f"judge/accuracy/{name}" for name in species} | {"Mean": ACCURACY}
    is_same_dataset = set(keys) == set(published.SEEDLINGS)
    rows = []
    for name, key in keys.items():
        row: dict[str, Cell] = {"Species": name}
        row |= {title: summarised(variant.scores(key), 100) for title, variant in columns.items()}
        if is_same_dataset or key == ACCURACY:
            row["Published: real"], row["Published: WacGAN-info"] = published.SEEDLINGS[name]
        rows.append(row)
    rows.append({"Species": "Runs"} | {title: len(v.runs) for title, v in columns.items()})
    counts = noted([run for v in generators for run in v.runs], "judged_per_class")
    samples = f" {counts} samples of each class in each run." if counts else ""
    note = f"The mean weighs the species equally. {SPREAD}{samples} {published.NOTE}"
    return Table("seedlings-table3", "Table 3. Recognition accuracy (%)", note, rows)


def _diversity(generators: list[Variant]) -> Table:
    runs = [run for variant in generators for run in variant.runs]
    rows: list[dict[str, Cell]] = [
        {
            "Generator": variant.name,
            "Size (px)": variant.runs[0].training["data"]["size"],
            "Steps": round(np.mean([run.steps for run in variant.runs])),
            "Judge: samples (%)": summarised(variant.scores(ACCURACY), 100),
            "Judge: real (%)": summarised(variant.scores("judge/real_macro_accuracy"), 100),
            "KID": summarised(variant.scores("kid"), digits=3),
            "KID of real": summarised(variant.scores("kid_floor"), digits=3),
            "Coverage": summarised(variant.scores("coverage"), digits=2),
            "Coverage of real": summarised(variant.scores("coverage_floor"), digits=2),
            "Neighbour distance": summarised(variant.scores("neighbour_ratio"), digits=2),
        }
        for variant in generators
    ]
    note = (
        f"Features of {noted(runs, 'extractor')}, {noted(runs, 'fid_kid_count')} images a set, "
        "against real images that the generator never saw; 'of real' is its training images. "
        "Neighbour distance is to the nearest training image at any turn, relative to that of "
        f"unseen real images: near 0 means copying. {SPREAD}"
    )
    return Table("seedlings-diversity", "Accuracy beside diversity and copying", note, rows)


def _classifiers(classifiers: list[Variant]) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            "Classifier": variant.name,
            "Macro accuracy (%)": summarised(variant.scores(ACCURACY), 100),
            "Steps": variant.runs[0].steps,
            "Runs": len(variant.runs),
        }
        for variant in classifiers
    ]
    note = f"On real images that neither classifier nor generator saw. {SPREAD}"
    return Table(
        "seedlings-classifiers", "Classifiers trained with and without samples", note, rows
    )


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
        note = f"One checkpoint, of split {sweep[0].repeat[0]}."
        yield Picture(f"guidance-{number}", "What guidance buys, and costs", note, chart)


def _pictures(variant: Variant, number: int) -> Iterator[Picture]:
    first = variant.runs[0]
    correlations = ", ".join(
        f"{key.split('/')[1]} with {key.split('/')[2]} {Measure(value, digits=2)}"
        for key, value in first.metrics.items()
        if key.startswith("controls/")
    )
    figures = {
        "samples": ("Samples", "Each column has the same noise."),
        "traversal": ("Figure 3. Controls", f"Correlations: {correlations}."),
        "neighbours": (
            "Nearest training images",
            "The lower pair of rows has the closest matches.",
        ),
    }
    for name, (title, note) in figures.items():
        if (file := first.path / "figures" / f"{name}.png").exists():
            note = f"From {first.name}. {note}"
            yield Picture(f"{name}-{number}", f"{title}: {variant.name}", note, read_rgb(file))
    if runs := _judged(variant):
        classes = list(first.results["data"]["classes"])
        tables = [read_csv(run.path / "figures" / "confusion.csv") for run in runs]
        counts = np.sum([[int(cell["count"]) for cell in table] for table in tables], axis=0)
        chart = confusion_chart(counts.reshape(len(classes), -1), classes, "")
        title, note = f"Figure 4. Confusion: {variant.name}", f"Summed over {len(runs)} run(s)."
        yield Picture(f"confusion-{number}", title, note, chart)


def _judged(variant: Variant) -> list[Run]:
    return [run for run in variant.runs if ACCURACY in run.metrics]


def _curve(run: Run) -> Curve:
    rows = read_csv(run.path / "figures" / "filtering.csv")
    return [{name: float(value) for name, value in row.items()} for row in rows]
