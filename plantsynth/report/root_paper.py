"""The root paper's Tables 2 and 4 to 8, beside its published values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from plantsynth.data.images import read_rgb
from plantsynth.metrics.intervals import mean_interval
from plantsynth.plots.grids import grid
from plantsynth.report import published, roots
from plantsynth.report.ablation import ablation_exhibits, earlier_weights_changes, with_latest
from plantsynth.report.records import Run
from plantsynth.report.tables import Exhibit, Measure, Picture, Row, Table, summarised
from plantsynth.report.variants import HELD_OUT, SYNTHETIC, Variant, variants

SWITCHES = {"Downsamplings": "downsamplings", "Skip + CBAM": "skips", "Shuffle": "pixel_shuffle"}
SEGMENTATION = {"mIoU": "miou", "F1": "f1", "Accuracy": "accuracy"}
SAME_WEIGHTS = "The same weights: the loss was lowest in the last round"
DISTANCE_NOTE = f"{published.NOTE} They also use another extractor unless it is fid_inception here."


def root_paper_exhibits(runs: Sequence[Run]) -> Iterator[Exhibit]:
    latest = roots.root_generators(runs)
    atrous = [v for v in latest if v.runs[0].training["generator"].get("atrous")]
    plain = [v for v in latest if v not in atrous]
    yield from _generators("roots-table2", "Table 2. Generators", plain)
    yield from _generators("roots-table4", "Table 4. Generators with atrous convolution", atrous)
    yield from ablation_exhibits(latest)
    yield from _separations(_part(runs, "separation"))
    best = variants(run for run in runs if run.role == "root generator" and not run.is_latest)
    yield from _lowest_loss(best, latest)
    yield from _training_sets([r for r in runs if r.role == "root segmenter" and r.task == "train"])
    yield from _segmentation(runs)
    yield from _shadows(_part(runs, "shadows"))
    yield from roots.generator_pictures(latest)


def _part(runs: Sequence[Run], part: str) -> list[Run]:
    return [r for r in runs if r.task == "expand" and r.config["labels"].get("part") == part]


def _generators(name: str, title: str, generators: list[Variant]) -> Iterator[Table]:
    rows = []
    for variant in generators:
        row: Row = {"Generator": variant.name}
        for heading, key in SWITCHES.items():
            value = variant.runs[0].training["generator"].get(key)
            row[heading] = ("yes" if value else "no") if isinstance(value, bool) else value
        rows.append(row | roots.generator_row(variant) | _published(published.LATEST, variant))
    if rows:
        note = f"{roots.distance_note(generators)} {DISTANCE_NOTE}"
        yield Table(name, title, note, [*rows, *roots.control_rows(generators)])


def _lowest_loss(best: list[Variant], latest: list[Variant]) -> Iterator[Table]:
    rows = []
    changes: list[float] = []
    trainings = [run for variant in latest for run in variant.runs]
    for variant in best:
        pairs = with_latest(variant.runs, trainings)
        steps = ", ".join(str(run.steps) for run in variant.runs)
        row: Row = {"Generator": variant.name, "Lowest loss at step": steps}
        twins = Variant("", [twin for _, twin in pairs])
        for key in ("fid", "kid"):
            row[f"{key.upper()}, lowest loss"] = roots.distance(variant, key)
            row[f"{key.upper()}, latest"] = roots.distance(twins, key)
        is_same = pairs and all(run.steps == twin.steps for run, twin in pairs)
        row["Caution"] = SAME_WEIGHTS if is_same else roots.caution(variant)
        rows.append(row | _published(published.LOWEST_LOSS, variant))
        changes += earlier_weights_changes(pairs)
    if rows:
        note = f"{roots.distance_note(best)} {DISTANCE_NOTE}"
        if len(changes) > 1:
            note = (
                f"Over the {len(changes)} trainings whose loss was lowest before the end, KID then "
                f"less KID at the end is {Measure(*mean_interval(changes), 4)} (95%). {note}"
            )
        yield Table("roots-table6", "Table 6. Lowest-loss weights against the latest", note, rows)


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


def _training_sets(runs: list[Run]) -> Iterator[Table]:
    rows: list[Row] = []
    for variant in variants(runs):
        data = variant.runs[0].trained_on
        rows.append(
            {
                "Weights": variant.name,
                "Real tiles": round(fmean(run.trained_on["train_tiles"] for run in variant.runs)),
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
            "and Wgs are CycleGAN's tiles, made from all of Wn's labels. So the fair control of "
            "Ws + Wgs is Wn. The tiles are only as good as their generator: one that is no "
            f"better than flat colour has not trained long enough. {published.NOTE}"
        )
        yield Table("roots-table7", "Table 7. What each segmenter trained on", note, rows)


def _segmentation(runs: Sequence[Run]) -> Iterator[Table]:
    theirs = {HELD_OUT: published.REAL_TEST, SYNTHETIC: published.SYNTHETIC_TEST}
    rows = []
    for test_set, variant, row in roots.segmenter_rows(runs, roots.ROOT_SCORES | SEGMENTATION, 2):
        values = theirs.get(test_set, {}).get(variant.runs[0].training["labels"].get("arm"), ())
        for heading, value in zip(SEGMENTATION, values, strict=False):
            row[f"Published {heading}"] = Measure(value, digits=2)
        rows.append({"Weights" if name == "Segmenter" else name: row[name] for name in row})
    if rows:
        note = (
            f"mIoU and F1 average root and soil. {roots.SPREAD} The synthetic images are the "
            "paper's generalisation set, and a gain on them is no evidence of one on real images. "
            f"{published.NOTE}"
        )
        yield Table("roots-table8", "Table 8. Segmentation (%)", note, rows)


def _shadows(runs: list[Run]) -> Iterator[Picture]:
    tiles = {
        r.config["composite"]["shadow_opacity"]: sorted(r.path.glob("images/*.png")) for r in runs
    }
    rows = {
        f"{key:.0%}": list(map(read_rgb, tiles[key][:8])) for key in sorted(tiles) if tiles[key]
    }
    if rows:
        sheet = grid(list(rows.values()), list(rows))
        yield Picture("shadows", "Shadow opacity", "The paper chose 75%.", sheet)


def _published(table: dict[str, tuple[float, float]], variant: Variant) -> Row:
    if (values := table.get(variant.runs[0].training["labels"].get("generator"))) is None:
        return {}
    return {
        "Published FID": Measure(values[0], digits=2),
        "Published KID": Measure(values[1], digits=3),
    }
