"""The root paper's Tables 2 and 4 to 8."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from plantsynth.data.images import read_rgb
from plantsynth.plots.grids import grid
from plantsynth.report import published
from plantsynth.report.records import HELD_OUT, SYNTHETIC, Run, Variant, noted, once_each, variants
from plantsynth.report.tables import Cell, Exhibit, Measure, Picture, Table, summarised

SWITCHES = {"Downsamplings": "downsamplings", "Skip + CBAM": "skips", "Shuffle": "pixel_shuffle"}
SEGMENTATION = {"mIoU": "miou", "F1": "f1", "Accuracy": "accuracy"}
ROOT_ONLY = {"Root Dice": "root_dice", "Root IoU": "root_iou"}
Row = dict[str, Cell]


def root_exhibits(runs: Sequence[Run]) -> Iterator[Exhibit]:
    painters = [r for r in runs if r.role == "root generator" and r.test_set == HELD_OUT]
    latest = variants(run for run in painters if run.task == "train")
    atrous = [v for v in latest if v.runs[0].training["generator"].get("atrous")]
    plain = [v for v in latest if v not in atrous]
    yield from _generators("roots-table2", "Table 2. Generators", plain)
    yield from _generators("roots-table4", "Table 4. Generators with atrous convolution", atrous)
    expansions = [run for run in runs if run.task == "expand"]
    yield from _separations(
        [r for r in expansions if r.config["labels"].get("part") == "separation"]
    )
    yield from _lowest_loss([run for run in painters if not run.is_latest], latest)
    yield from _segmenters(once_each(r for r in runs if r.role == "root segmenter" and r.is_latest))
    yield from _shadows(
        [run for run in expansions if run.config["labels"].get("part") == "shadows"]
    )
    for number, variant in enumerate(sorted(latest, key=_kid)[:2]):
        if (file := variant.runs[0].path / "figures" / "samples.png").exists():
            note = f"From {variant.runs[0].name}; the two with the lowest KID are shown."
            yield Picture(
                f"roots-{number}", f"Held-out masks: {variant.name}", note, read_rgb(file)
            )


def _generators(name: str, title: str, generators: list[Variant]) -> Iterator[Table]:
    rows = []
    for variant in generators:
        run = variant.runs[0]
        row: Row = {"Generator": variant.name}
        for heading, key in SWITCHES.items():
            value = run.training["generator"].get(key)
            row[heading] = ("yes" if value else "no") if isinstance(value, bool) else value
        row |= {"Size (MiB)": Measure(4 * run.results["parameters"]["generator"] / 2**20, digits=2)}
        row |= {"Steps": run.steps, "Runs": len(variant.runs)}
        row |= {"FID": _distance(variant, "fid"), "KID": _distance(variant, "kid")}
        row |= {"KID, raw": _distance(variant, "kid_raw")}
        rows.append(row | _published(published.LATEST, run))
    runs = [run for variant in generators for run in variant.runs]
    for kind, meaning in (("floor", "Real training roots"), ("flat", "Masks in one flat colour")):
        by_repeat = {run.repeat: run for run in runs}  # the same for every generator of a fold
        if len({run.settings["data"] for run in runs}) == 1:
            pool = Variant(meaning, list(by_repeat.values()))
            scores = {key.upper(): _distance(pool, f"{key}_{kind}") for key in ("fid", "kid")}
            rows.append({"Generator": meaning, "Runs": len(pool.runs), **scores})
    if generators:
        yield Table(name, title, _distance_note(runs), rows)


def _lowest_loss(runs: list[Run], latest: list[Variant]) -> Iterator[Table]:
    rows = []
    for variant in variants(runs):
        keys = [(run.settings, run.repeat) for run in variant.runs]
        twins = Variant("", [r for v in latest for r in v.runs if (r.settings, r.repeat) in keys])
        row: Row = {"Generator": variant.name, "Lowest loss at step": variant.runs[0].steps}
        for key in ("fid", "kid"):
            row[f"{key.upper()}, lowest loss"] = _distance(variant, key)
            row[f"{key.upper()}, latest"] = _distance(twins, key)
        rows.append(row | _published(published.LOWEST_LOSS, variant.runs[0]))
    if rows:
        title = "Table 6. Lowest-loss weights against the latest"
        yield Table("roots-table6", title, _distance_note(runs), rows)


def _separations(runs: list[Run]) -> Iterator[Table]:
    seconds = defaultdict(list)
    for run in runs:
        if (each := run.metrics.get("seconds_per_tile/composite")) is not None:
            seconds[run.config["composite"]["separation"]].append(each)
    rows: list[Row] = [
        {
            "Separation": method,
            "Runs": len(times),
            "Milliseconds a tile": summarised(times, 1000, 2),
            "Minutes for 2,227 tiles": summarised(times, published.SEPARATION_TILES / 60, 3),
            "Published minutes": Measure(published.SEPARATION_MINUTES[method], digits=3),
        }
        for method, times in seconds.items()
    ]
    if rows:
        note = (
            "To separate, shade, lay on soil and save; scaled from "
            f"{runs[0].config['count']} tiles. The published times are from another machine."
        )
        yield Table("roots-table5", "Table 5. Time of the two separations", note, rows)


def _segmenters(runs: list[Run]) -> Iterator[Table]:
    rows: list[Row] = []
    for variant in variants(run for run in runs if run.task == "train"):
        data = variant.runs[0].trained_on
        rows.append(
            {
                "Weights": variant.name,
                "Real tiles": round(
                    np.mean([run.trained_on["train_tiles"] for run in variant.runs])
                ),
                "Synthetic source": data["synthetic"],
                "Synthetic tiles": data["synthetic_tiles"],
                "Synthetic share (%)": Measure(100 * data["synthetic_share"], digits=0),
                "Steps": variant.runs[0].steps,
                "Published tiles": published.TILES.get(variant.name),
            }
        )
    if rows:
        note = (
            "In the paper's names, Wn is all the real training images and Ws a third of them; Wgn "
            "and Wgs are CycleGAN's tiles. These are only as good as their generator: one that "
            f"scores worse than flat colour has not trained long enough. {published.NOTE}"
        )
        yield Table("roots-table7", "Table 7. What each segmenter trained on", note, rows)

    rows = []
    for test_set in sorted(
        {run.test_set for run in runs}, key=lambda name: (name != HELD_OUT, name)
    ):
        theirs = {HELD_OUT: published.REAL_TEST, SYNTHETIC: published.SYNTHETIC_TEST}.get(
            test_set, {}
        )
        for variant in variants(run for run in runs if run.test_set == test_set):
            row: Row = {"Tested on": test_set, "Weights": variant.name, "Runs": len(variant.runs)}
            for heading, key in (ROOT_ONLY | SEGMENTATION).items():
                row[heading] = summarised(variant.scores(key), 100, 2)
            for heading, value in zip(SEGMENTATION, theirs.get(variant.name, ()), strict=False):
                row[f"Published {heading}"] = Measure(value, digits=2)
            rows.append(row)
    if rows:
        note = (
            "mIoU and F1 average root and soil. ± is the standard deviation over folds and seeds. "
            f"A gain on synthetic images is no evidence of one on real images. {published.NOTE}"
        )
        yield Table("roots-table8", "Table 8. Segmentation (%)", note, rows)


def _shadows(runs: list[Run]) -> Iterator[Picture]:
    runs = sorted(runs, key=lambda run: run.config["composite"]["shadow_opacity"])
    rows = [[read_rgb(file) for file in sorted(run.path.glob("images/*.png"))[:8]] for run in runs]
    names = [f"{run.config['composite']['shadow_opacity']:.0%}" for run in runs]
    if rows:
        yield Picture("shadows", "Shadow opacity", "The paper chose 75%.", grid(rows, names))


def _distance(variant: Variant, key: str) -> Measure | None:
    digits = 1 if key.startswith("fid") else 4
    values = variant.scores(key)
    if len(values) == 1:
        return Measure(values[0], variant.scores(f"{key}_margin")[0], digits)
    return summarised(values, digits=digits)


def _distance_note(runs: Sequence[Run]) -> str:
    return (
        f"Features of {noted(runs, 'extractor')}, {noted(runs, 'fid_kid_count')} tiles a set, "
        "against held-out real roots. Generated roots are cut out at the mask, except in 'raw'. "
        "± is half of a 95% interval for one run, and the standard deviation for several. "
        f"{published.NOTE} They also use another extractor unless it is fid_inception here."
    )


def _published(table: dict[str, tuple[float, float]], run: Run) -> Row:
    if (values := table.get(run.training["labels"]["generator"])) is None:
        return {}
    return {
        "Published FID": Measure(values[0], digits=2),
        "Published KID": Measure(values[1], digits=3),
    }


def _kid(variant: Variant) -> float:
    return float(np.mean(variant.scores("kid") or [np.inf]))
