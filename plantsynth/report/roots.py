"""Root generators and segmenters, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from plantsynth.report.records import Run, noted
from plantsynth.report.tables import Exhibit, Measure, Picture, Row, Table, summarised
from plantsynth.report.variants import HELD_OUT, Variant, by_test_set, like_for_like, variants

ROOT_SCORES = {
    "Root Dice": "root_dice",
    "Root IoU": "root_iou",
    "Centreline F1": "centreline_f1",
    "Length bias": "length_bias",
}
CONTROLS = {"floor": "Real training roots", "flat": "Masks in one flat colour"}
SPREAD = "± is the standard deviation over folds and seeds."
SHOWN_RUNS = 2


def root_exhibits(runs: Sequence[Run]) -> Iterator[Exhibit]:
    rows = [row for _, _, row in segmenter_rows(runs, ROOT_SCORES)]
    if rows := [*rows, *_untested_rows(runs)]:
        note = (
            "Dice and IoU measure the overlap with the labelled roots, and centreline F1 whether "
            f"roots run in the same places. A length bias of 5 means 5% too much length. {SPREAD}"
        )
        yield Table("root-segmenters", "How well roots are found (%)", note, rows)
    yield from segmenter_pictures(runs)
    if generators := root_generators(runs):
        rows = [*map(generator_row, generators), *control_rows(generators)]
        title = "How close generated roots are to real ones"
        yield Table("root-generators", title, distance_note(generators), rows)
    yield from generator_pictures(generators)


def _untested_rows(runs: Sequence[Run]) -> Iterator[Row]:
    """Segmenters that held out no labelled image, and that no evaluation here has scored."""
    trained = [run for run in runs if run.role == "root segmenter"]
    scored = [(run.settings, run.repeat) for run in trained if run.score("root_dice") is not None]
    for variant in variants(run for run in trained if (run.settings, run.repeat) not in scored):
        caution = "Not tested on labelled images. task=suggest picks crops to label"
        yield {"Segmenter": variant.name, "Runs": len(variant.runs), "Caution": caution}


def root_generators(runs: Sequence[Run]) -> list[Variant]:
    return variants(run for run in runs if run.role == "root generator" and run.task == "train")


def generator_row(variant: Variant) -> Row:
    run = variant.runs[0]
    return {
        "Generator": variant.name,
        "Size (MiB)": Measure(4 * run.results["parameters"]["generator"] / 2**20, digits=2),
        "Steps": run.steps,
        "Runs": len(variant.runs),
        "FID": distance(variant, "fid"),
        "KID": distance(variant, "kid"),
        "KID, raw": distance(variant, "kid_raw"),
        "Caution": caution(variant),
    }


def caution(variant: Variant) -> str | None:
    """A distance can be trusted only if it puts real roots nearer than flat colour."""

    def mean(key: str) -> float:
        return float(np.mean(variant.scores(key) or [np.nan]))

    if wrong := [k.upper() for k in ("fid", "kid") if mean(f"{k}_flat") <= mean(f"{k}_floor")]:
        return f"{' and '.join(wrong)} unreliable: flat colour scores as well as real roots"
    return "No better than flat colour" if mean("kid") >= mean("kid_flat") else None


def control_rows(generators: Sequence[Variant]) -> Iterator[Row]:
    """The controls are the same for every generator of one dataset and fold."""
    runs = [run for variant in generators for run in variant.runs]
    if len({run.settings["data"] for run in runs}) == 1:
        for kind, name in CONTROLS.items():
            pool = Variant(name, list({run.fold: run for run in runs}.values()))
            scores = {key.upper(): distance(pool, f"{key}_{kind}") for key in ("fid", "kid")}
            yield {"Generator": name, "Runs": len(pool.runs), **scores}


def distance(variant: Variant, key: str) -> Measure | None:
    digits = 1 if key.startswith("fid") else 4
    values = variant.scores(key)
    if len(values) == 1:
        return Measure(values[0], next(iter(variant.scores(f"{key}_margin")), None), digits)
    return summarised(values, digits=digits)


def distance_note(generators: Sequence[Variant]) -> str:
    runs = [run for variant in generators for run in variant.runs]
    return (
        "FID and KID are distances to held-out real roots, so lower is better. They use features "
        f"of {noted(runs, 'extractor')}, and {noted(runs, 'fid_kid_count')} tiles a set. "
        "Generated roots are cut out at the mask, except in 'raw'. "
        "± is half of a 95% interval for one run, and the standard deviation for several."
    )


def generator_pictures(generators: Sequence[Variant]) -> Iterator[Picture]:
    ranked = sorted(generators, key=lambda variant: np.mean(variant.scores("kid") or [np.inf]))
    for number, variant in enumerate(ranked[:SHOWN_RUNS]):
        if (pixels := variant.runs[0].picture("samples")) is not None:
            title = f"Roots painted onto held-out masks: {variant.name}"
            yield Picture(f"roots-{number}", title, f"From {variant.runs[0].name}.", pixels)


def segmenters(runs: Sequence[Run]) -> dict[str, list[Variant]]:
    """By test set. Real-only runs are averaged over the folds and seeds of those they face."""
    scored = (
        r
        for r in runs
        if r.role == "root segmenter" and r.is_latest and r.score("root_dice") is not None
    )
    found = {}
    for test_set, tested in by_test_set(scored).items():
        treated = variants(run for run in tested if run.synthetic)
        controls = variants(run for run in tested if not run.synthetic)
        found[test_set] = sorted(
            [*like_for_like(controls, treated), *treated], key=lambda v: v.name
        )
    return found


def segmenter_rows(
    runs: Sequence[Run], scores: dict[str, str], digits: int = 1
) -> Iterator[tuple[str, Variant, Row]]:
    for test_set, tested in segmenters(runs).items():
        for variant in tested:
            row: Row = {"Tested on": test_set, "Segmenter": variant.name, "Runs": len(variant.runs)}
            row |= {name: summarised(variant.scores(k), 100, digits) for name, k in scores.items()}
            row["Length correlation (r)"] = summarised(variant.scores("length_correlation"), 1, 3)
            if variant.runs[0].results["data"].get("tracings"):
                row["Caution"] = "Tracings have no width: read centreline F1, not Dice or IoU"
            yield test_set, variant, row


def segmenter_pictures(runs: Sequence[Run]) -> Iterator[Picture]:
    figures = {"predictions": "What is found", "lengths": "Root length in each image"}
    for number, variant in enumerate(segmenters(runs).get(HELD_OUT, [])[:SHOWN_RUNS]):
        run = variant.runs[0]
        for name, title in figures.items():
            if (pixels := run.picture(name)) is not None:
                note = f"Held-out images of {run.name}."
                yield Picture(f"{name}-{number}", f"{title}: {variant.name}", note, pixels)
