"""Did synthetic data help? Only a fair, paired comparison on real images may answer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from plantsynth.metrics.paired import Difference, paired_difference
from plantsynth.report.pairing import (
    Yardstick,
    counted_pairs,
    find_control,
    label_settings,
    yardstick,
)
from plantsynth.report.records import Run
from plantsynth.report.tables import Measure, Row, Table
from plantsynth.report.variants import SYNTHETIC, Variant, by_test_set, fold_word, variants

HELPED, HURT, CANNOT_TELL = "helped", "hurt", "cannot tell"
TAUGHT = "real and model-labelled photos"
SMALLEST_GAIN = 0.01  # advice is for the difference that was found, or for this if it is larger
MOST_SEEDS, MOST_GROWTH = 100, 50
UNRECORDED = (
    "These runs do not record each test image's result and which labels they had, so there is no "
    "interval. Train the pairs again with study=usefulness."
)


@dataclass(frozen=True)
class Finding:
    """One way of adding synthetic data, on one test set.

    Args:
        variant: The name of the runs that had synthetic data, and of their control if it had a
            teacher.
        test_set: The name of the images that they were tested on.
        yardstick: The score that is compared.
        pairs: Each of those runs that has a fair control, with that control.
        obstacles: Why each of the other runs has none.
        difference: None without pairs, or if they lack the records for an interval.
    """

    variant: str
    test_set: str
    yardstick: Yardstick
    pairs: list[tuple[Run, Run]]
    obstacles: list[str]
    difference: Difference | None

    @property
    def means(self) -> tuple[float, float]:
        """With synthetic data, and without."""
        arms = zip(*self.pairs, strict=True)
        treated, control = (fmean(r.score(self.yardstick.key) or 0 for r in arm) for arm in arms)
        return treated, control

    @property
    def interval(self) -> tuple[float, float] | None:
        has_one = self.difference and math.isfinite(self.difference.margin())
        return self.difference.interval if self.difference and has_one else None

    @property
    def verdict(self) -> str:
        if self.difference is None or not self.difference.is_clear:
            return CANNOT_TELL
        return HELPED if self.difference.value > 0 else HURT

    @property
    def reason(self) -> str:
        if not self.pairs:
            return f"{self.obstacles[0]}."
        (treated, control), (run, its_control) = self.means, self.pairs[0]
        basis = _counted(len(self.pairs), "pair")
        if self.difference:
            basis += f", {_counted(self.difference.groups, _group_word(run))}"
        if self.interval:
            basis = f"95% interval {' to '.join(map(_points, self.interval))}; {basis}"
        sentences = [
            f"{self.yardstick.name} {100 * treated:.1f} against {100 * control:.1f}, "
            f"{_points(treated - control)} points ({basis})."
        ]
        if self.verdict == CANNOT_TELL:
            sentences.append(self._advice(self.difference) if self.difference else UNRECORDED)
        if label_settings(run) != label_settings(its_control):
            sentences.append(f"Its control is {its_control.name}, which had the same labels.")
        if its_control.training["data"].get("real_only") and run.trained_on.get("pool_regions"):
            sentences.append("It also learned from unlabelled images, and its control did not.")
        if self.obstacles:
            sentences.append(
                f"Left out {_counted(len(self.obstacles), 'run')}: {self.obstacles[0]}."
            )
        return " ".join(sentences)

    def _advice(self, found: Difference) -> str:
        """What would settle it, if further runs and test groups spread as these did."""
        run = self.pairs[0][0]
        group, fold = _group_word(run), fold_word(run)
        if found.groups < 2:
            return f"One {group} cannot show how others would score. Test on five or more."
        if found.repeats < 2:
            return f"One pair cannot show how trainings vary. Run more {fold}s or seeds."
        gain = max(abs(found.value), SMALLEST_GAIN)
        goal = "this size" if gain > SMALLEST_GAIN else "one point"
        if found.margin() < gain:
            return "Any difference is too small to matter."
        has_folds = len({run.fold for run, _ in self.pairs}) > 1
        unit = fold if has_folds else "seed"
        if has_folds and found.repeats < (folds := run.training["data"].get("folds", 0)):
            return f"Only {found.repeats} of the {folds} folds have a pair. Run the others."
        for repeats, groups in _larger_designs(found, has_folds):
            if found.margin(repeats, groups) < gain:
                more = f" and {_counted(groups, group)} in all" if groups > found.groups else ""
                return f"About {_counted(repeats, unit)}{more} would settle a difference of {goal}."
        return f"A difference of {goal} would need over {MOST_GROWTH} times as much evidence."


def _larger_designs(found: Difference, has_folds: bool) -> Iterator[tuple[int, int]]:
    """Numbers of repeats and of groups, cheapest first. Further folds need further groups."""
    if has_folds:
        for folds in range(found.repeats + 1, MOST_GROWTH * found.repeats):
            yield folds, math.ceil(found.groups * folds / found.repeats)
        return
    for seeds in range(found.repeats + 1, MOST_SEEDS + 1):
        yield seeds, found.groups
    for tenths in range(11, 10 * MOST_GROWTH):
        groups = math.ceil(found.groups * tenths / 10)
        yield max(found.repeats, min(MOST_SEEDS, tenths // 2)), groups


def findings(runs: Sequence[Run]) -> list[Finding]:
    found = []
    scored = [r for r in runs if r.is_latest and (y := yardstick(r)) and r.score(y.key) is not None]
    for test_set, tested in by_test_set(scored).items():
        controls = [run for run in tested if not run.synthetic and not run.has_teacher]
        taught = [run for run in tested if not run.synthetic and run.has_teacher]
        for variant in variants(run for run in tested if run.synthetic and test_set != SYNTHETIC):
            found.append(_finding(variant, test_set, controls))
            # The second control: would the teacher's labels have done as much without samples?
            second = Variant(f"{variant.name}, against {TAUGHT}", variant.runs)
            if (finding := _finding(second, test_set, taught)).pairs:
                found.append(finding)
    return found


def _finding(variant: Variant, test_set: str, controls: Sequence[Run]) -> Finding:
    measure = yardstick(variant.runs[0])
    assert measure is not None
    matches = {run: find_control(run, controls) for run in variant.runs}
    pairs = [(run, match) for run, match in matches.items() if isinstance(match, Run)]
    obstacles = [match for match in matches.values() if isinstance(match, str)]
    counted = counted_pairs(pairs, measure)
    difference = paired_difference(counted, measure.score) if counted else None
    return Finding(variant.name, test_set, measure, pairs, obstacles, difference)


def headline(found: Sequence[Finding]) -> str:
    verdicts = [finding.verdict for finding in found]
    if not found:
        return "Cannot tell: nothing here trained on synthetic data and was tested on real images."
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
    title = "Synthetic data against real data alone"
    note = "Scores in percent, over the same pairs."
    return Table("verdict", title, note, [_row(finding) for finding in found])


def _row(finding: Finding) -> Row:
    treated, control = finding.means if finding.pairs else (None, None)
    low, high = finding.interval or (None, None)
    scores = {
        "Real alone": control,
        "With synthetic": treated,
        "Difference": None if treated is None or control is None else treated - control,
        "95% interval from": low,
        "95% interval to": high,
    }
    return {
        "Training data": finding.variant,
        "Tested on": finding.test_set,
        "Score": finding.yardstick.name,
        **{name: None if x is None else Measure(100 * x) for name, x in scores.items()},
        "Pairs": len(finding.pairs),
        "Test groups": finding.difference.groups if finding.difference else None,
        "Verdict": finding.verdict,
    }


def _group_word(run: Run) -> str:
    is_single = run.results["data"].get("grouped_by", "image") == "image"
    return "test image" if is_single else "test group"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")
