"""The difference between two arms, with an interval over both the trainings and the test groups.

A two-way cluster jackknife: one variance comes from leaving out each repeat (a fold or a seed), and
one from leaving out each test group wherever it was tested. Each takes its own Student quantile.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from plantsynth.metrics.pooled import Counts, Score

# A little over 0.975, so that the interval still covers 95% when the spreads are not normal.
QUANTILE = 0.98


class Pair(NamedTuple):
    """Two trainings that were tested on the same groups. Counts have a row for each group."""

    repeat: Hashable  # pairs that share it are not independent, as with the seeds of one fold
    groups: Sequence[Hashable]
    treated: Counts
    control: Counts


@dataclass(frozen=True)
class Difference:
    """Treated minus control, as the mean over the pairs.

    Args:
        value: The difference, from −1 to 1.
        repeats: The number of independent folds or seeds.
        groups: The number of different test groups.
        evenness: Satterthwaite's share of the groups' degrees of freedom. It is 1 if all groups
            weigh the same, and less if a few hold most of the roots.
        repeat_variance: The variance of `value`, as the spread between repeats shows it.
        group_variance: The same, as the spread between test groups shows it.
        shared_variance: The part of the last that the repeats cannot show, because they were
            tested on the same groups.
    """

    value: float
    repeats: int
    groups: int
    evenness: float
    repeat_variance: float
    group_variance: float
    shared_variance: float

    def margin(self, repeats: int | None = None, groups: int | None = None) -> float:
        """Half of the 95% interval, or what it would be with other numbers and the same spread."""
        repeats, groups = repeats or self.repeats, groups or self.groups
        if min(self.repeats, self.groups) < 2:
            return math.inf
        for_repeats = _student(repeats - 1) ** 2 * self.repeats / repeats
        for_groups = _student(self.evenness * (groups - 1)) ** 2 * self.groups / groups
        both = for_repeats * self.repeat_variance + for_groups * self.shared_variance
        return math.sqrt(max(both, for_groups * self.group_variance))

    @property
    def interval(self) -> tuple[float, float]:
        return max(-1.0, self.value - self.margin()), min(1.0, self.value + self.margin())

    @property
    def is_clear(self) -> bool:
        return abs(self.value) > self.margin()


def paired_difference(pairs: Sequence[Pair], score: Score) -> Difference:
    repeats = _numbered(pair.repeat for pair in pairs)
    groups = _numbered(group for pair in pairs for group in pair.groups)
    totals, sizes = np.zeros((2, len(repeats)))
    shifts = np.zeros((len(repeats), len(groups)))  # of the mean, if a repeat loses a group
    weights = np.zeros(len(groups))
    for pair in pairs:
        whole, without = _left_out(pair, score)
        row, columns = repeats[pair.repeat], [groups[group] for group in pair.groups]
        totals[row] += whole
        sizes[row] += 1
        shifts[row, columns] += (without - whole) / len(pairs)
        weights[columns] += _shares(score.weights(pair.treated + pair.control))

    group_variance = _jackknife(shifts.sum(0))
    # A few answers that all changed one way show no spread, so one more is assumed each way.
    tested_share = np.mean([len(pair.groups) for pair in pairs]) / len(groups)
    step = tested_share * max(score.step(pair.control.sum(0)) for pair in pairs)
    return Difference(
        value=float(totals.sum() / len(pairs)),
        repeats=len(repeats),
        groups=len(groups),
        evenness=float(1 / (len(groups) * np.square(_shares(weights**2)).sum())),
        repeat_variance=_jackknife((totals.sum() - totals) / (len(pairs) - sizes).clip(1)),
        group_variance=group_variance + 2 * float(step) ** 2,
        shared_variance=max(0.0, group_variance - _jackknife(shifts)),
    )


def _left_out(pair: Pair, score: Score) -> tuple[float, Counts]:
    """The pair's difference, and what it is without each group."""
    arms = np.stack([pair.treated, pair.control])
    totals = arms.sum(1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        treated, control = np.nan_to_num(score.of(np.concatenate([totals, totals - arms], 1)))
    return float(treated[0] - control[0]), (treated - control)[1:]


def _jackknife(estimates: Counts) -> float:
    """The variance that leave-one-out estimates imply, summed over their rows."""
    return float((estimates.shape[-1] - 1) * estimates.var(-1).sum())


def _shares(weights: Counts) -> Counts:
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def _numbered(names: Iterable[Hashable]) -> dict[Hashable, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _student(freedom: float) -> float:
    return float(special.stdtrit(max(1, freedom), QUANTILE))
