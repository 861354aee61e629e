"""Each run with synthetic data beside its fair control, with their counts for each group."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plantsynth.metrics.agreement import Lengths
from plantsynth.metrics.paired import Pair
from plantsynth.metrics.pooled import CENTRELINE_F1, DICE, MACRO_ACCURACY, PIXELS, Counts, Score
from plantsynth.report.records import Run
from plantsynth.report.variants import fold_word

# Keys that hold one of these shape only the synthetic data, or the use of unlabelled images.
SYNTHETIC_KEYS = (
    *("synthetic", "data.pretrain_share", "data.fresh.", "data.teacher"),
    *("data.real_only", "data.drawn.", "self_training.", "data.unlabelled", "data.pool_"),
)
# What these led to is compared in their place: the augmentation, the steps and the labels.
CHECKED_KEYS = ("data.augment", "budget.")
LABEL_KEYS = ("data.train_share", "data.per_class", "data.labelled")


class Yardstick(NamedTuple):
    """The score that a verdict is about, and the columns of test_images.csv that it adds up."""

    key: str
    name: str
    score: Score
    columns: Sequence[str] = ()


def yardstick(run: Run) -> Yardstick | None:
    if run.role == "seedling judge":
        return Yardstick("judge/macro_accuracy", "macro accuracy", MACRO_ACCURACY)
    if run.role != "root segmenter":
        return None
    if run.results["data"].get("tracings"):  # they have no width, on which Dice depends
        return Yardstick("centreline_f1", "centreline F1", CENTRELINE_F1, Lengths._fields)
    return Yardstick("root_dice", "root Dice", DICE, PIXELS)


def find_control(run: Run, controls: Sequence[Run]) -> Run | str:
    """The run's fair control, or else what is wrong with the nearest one and how to mend it."""
    alike = [each for each in controls if _shared(each) == _shared(run)]
    alike.sort(key=lambda each: label_settings(each) != label_settings(run))
    faults = [_unfairness(run, each) for each in alike]
    if "" in faults:
        return alike[faults.index("")]
    missing = (
        f"no run without synthetic data has the same {fold_word(run)}, seed and settings. "
        "study=usefulness runs such pairs"
    )
    return faults[0] if faults else missing


def _shared(run: Run) -> dict[str, object]:
    inputs = {f"inputs.{key}": digest for key, digest in run.training["inputs"].items()}
    return {"repeat": run.repeat} | {
        key: value
        for key, value in (run.settings | inputs).items()
        if not any(part in key for part in (*SYNTHETIC_KEYS, *CHECKED_KEYS, *LABEL_KEYS))
    }


def label_settings(run: Run) -> list[object]:
    return [run.settings.get(key) for key in LABEL_KEYS]


def _unfairness(run: Run, control: Run) -> str:
    if run.labels is None or control.labels is None:
        if label_settings(run) != label_settings(control):
            return "its control was given another share of the labels. Give both the same"
    elif run.labels != control.labels:
        return (
            f"it had the labels of {len(run.labels)} images, counting those behind its synthetic "
            f"data, and its control had {len(control.labels)}"
            f"{' others' if len(run.labels) == len(control.labels) else ''}. "
            "Make the synthetic data from the control's labelled images alone"
        )
    if control.training["data"].get("augment", "strong") != "strong":
        return "its control lacks strong augmentation. Train one with data.augment=strong"
    if control.steps != run.steps:
        return (
            f"it and its control trained for different numbers of steps ({run.steps} and "
            f"{control.steps}). Give both the same budget.steps"
        )
    if control.splits.get("test") != run.splits.get("test"):
        return "it and its control were tested on different images. Test both on images new to both"
    return ""


def counted_pairs(pairs: Sequence[tuple[Run, Run]], measure: Yardstick) -> list[Pair] | None:
    """None if a run lacks the records that an interval needs.

    Seeds of one fold share its training images, so with several folds each fold is one repeat.
    """
    has_folds = len({run.fold for run, _ in pairs}) > 1
    counted = []
    for run, control in pairs:
        ours, theirs = _by_group(run, measure), _by_group(control, measure)
        if not ours or ours.keys() != theirs.keys() or None in (run.labels, control.labels):
            return None
        arms = (np.array([counts[group] for group in ours]) for counts in (ours, theirs))
        counted.append(Pair(run.fold if has_folds else run.repeat, list(ours), *arms))
    return counted


def _by_group(run: Run, measure: Yardstick) -> dict[str, Counts]:
    """Empty unless the run's rows add up to the score that it reported."""
    rows = run.table("test_images")
    groups: dict[str, Counts] = {}
    try:
        for row, counts in zip(rows, _counts(rows, measure.columns), strict=True):
            groups[row["group"]] = groups.get(row["group"], 0) + counts
    except (KeyError, ValueError):
        return {}
    with np.errstate(invalid="ignore"):
        total = np.nan_to_num(measure.score.of(np.sum([*groups.values()], 0))) if groups else -1
    return groups if math.isclose(total, run.score(measure.key) or 0, abs_tol=1e-4) else {}


def _counts(rows: list[dict[str, str]], columns: Sequence[str]) -> Counts:
    if columns:
        return np.array([[float(row[column]) for column in columns] for row in rows])
    classes, truths = np.unique([row["truth"] for row in rows], return_inverse=True)
    images = np.eye(len(classes))[truths]
    is_right = np.array([row["truth"] == row["predicted"] for row in rows])
    return np.hstack([images * is_right[:, None], images])
