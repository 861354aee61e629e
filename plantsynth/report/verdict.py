"""Did synthetic data help? Only a fair, paired comparison on real images may answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from plantsynth.common.files import read_json
from plantsynth.metrics.intervals import Estimate, mean_interval
from plantsynth.report.records import SYNTHETIC, Run, Variant, once_each, variants
from plantsynth.report.tables import Measure, Table

HELPED, HURT, CANNOT_TELL = "helped", "hurt", "cannot tell"
SCORES = {
    "root segmenter": ("root_dice", "root Dice"),
    "seedling judge": ("judge/macro_accuracy", "macro accuracy"),
}
SYNTHETIC_SETTINGS = ("synthetic", "data.synthetic_share", "data.pretrain_share", "data.fresh.")


@dataclass(frozen=True)
class Finding:
    variant: str
    test_set: str
    score: str
    pairs: list[tuple[float, float]]  # with synthetic data, and without
    obstacle: str = ""

    @property
    def difference(self) -> Estimate:
        return mean_interval([100 * (treated - control) for treated, control in self.pairs])

    @property
    def verdict(self) -> str:
        if self.obstacle:
            return CANNOT_TELL
        value, margin = self.difference
        return HELPED if value > margin else HURT if value < -margin else CANNOT_TELL

    @property
    def reason(self) -> str:
        if self.obstacle:
            return self.obstacle
        value, margin = self.difference
        change = f"{self.score} {value:+.1f} points".replace("-", "−")
        if len(self.pairs) == 1:
            return f"{change} in a single pair of runs; an interval needs more splits or seeds"
        bounds = f"{value - margin:+.1f} to {value + margin:+.1f}".replace("-", "−")
        return f"{change} (95% interval {bounds}, {len(self.pairs)} pairs)"


def findings(runs: Sequence[Run]) -> list[Finding]:
    found = []
    for role, (key, score) in SCORES.items():
        scored = once_each(run for run in runs if run.role == role and run.is_latest)
        for test_set in sorted({run.test_set for run in scored} - {SYNTHETIC}):
            here = [r for r in scored if r.test_set == test_set and r.score(key) is not None]
            controls = [run for run in here if not run.settings["synthetic"]]
            treated = [run for run in here if run.settings["synthetic"]]
            for variant in variants(treated):
                found.append(
                    Finding(variant.name, test_set, score, *_pairs(variant, controls, key))
                )
    return found


def _pairs(
    variant: Variant, controls: list[Run], key: str
) -> tuple[list[tuple[float, float]], str]:
    """The scores of each run and of its control, or what stands in the way."""
    if variant.runs[0].training["data"].get("train_share", 1) < 1:
        return [], "its synthetic data was made from more labelled images than its control has"
    pairs, obstacle = [], "no run without synthetic data has the same split, seed and settings"
    for run in variant.runs:
        for control in controls:
            if control.repeat != run.repeat or _shared(control) != _shared(run):
                continue
            if control.training["data"]["augment"] != "strong":
                obstacle = "its control lacks strong augmentation (data.augment=strong)"
            elif control.steps != run.steps:
                obstacle = "it and its control trained for different numbers of steps"
            elif _test_images(control) != _test_images(run):
                obstacle = "it and its control were tested on different images"
            else:
                pairs.append((run.score(key) or 0.0, control.score(key) or 0.0))
                break
    return pairs, "" if pairs else obstacle


def _shared(run: Run) -> dict[str, object]:
    apart = (*SYNTHETIC_SETTINGS, "data.augment", "budget.")
    return {key: value for key, value in run.settings.items() if not key.startswith(apart)}


def _test_images(run: Run) -> object:
    return read_json(run.path / "splits.json")["test"], run.config["data"].get("scale")


def headline(found: Sequence[Finding]) -> str:
    verdicts = [finding.verdict for finding in found]
    if not found:
        return "Cannot tell: no classifier or segmenter here trained on synthetic data."
    if set(verdicts) == {CANNOT_TELL}:
        return "Cannot tell whether synthetic data helped on real images."
    if len(set(verdicts)) == 1:
        return f"Synthetic data {verdicts[0]} on real images."
    counts = [f"{v} in {verdicts.count(v)}" for v in (HELPED, HURT) if v in verdicts]
    rest = "; for the rest we cannot tell" if CANNOT_TELL in verdicts else ""
    return (
        f"Synthetic data {' and '.join(counts)} of {len(found)} comparisons on real images{rest}."
    )


def verdict_table(found: Sequence[Finding]) -> Table:
    def mean(finding: Finding, side: int) -> Measure | None:
        scores = [pair[side] for pair in finding.pairs]
        return Measure(100 * sum(scores) / len(scores)) if scores else None

    return Table(
        "verdict",
        "Synthetic data against real data alone",
        "Scores in percent. ± is half of the 95% interval of the paired difference.",
        [
            {
                "Training data": finding.variant,
                "Tested on": finding.test_set,
                "Score": finding.score,
                "Real alone": mean(finding, 1),
                "With synthetic": mean(finding, 0),
                "Difference": Measure(*finding.difference) if finding.pairs else None,
                "Pairs": len(finding.pairs),
                "Verdict": finding.verdict,
            }
            for finding in found
        ],
    )
