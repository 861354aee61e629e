"""Means with their uncertainty."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy import stats


class Estimate(NamedTuple):
    value: float
    margin: float  # half the width of a 95% interval


def mean_interval(values: Sequence[float]) -> Estimate:
    """Student's interval. One value alone says nothing about spread, so its margin is infinite."""
    if len(values) < 2:
        return Estimate(values[0], math.inf)
    error = statistics.stdev(values) / math.sqrt(len(values))
    return Estimate(statistics.fmean(values), error * float(stats.t.ppf(0.975, len(values) - 1)))


def pooled_intervals(groups: Sequence[Sequence[float]]) -> list[Estimate]:
    """Each group's mean, if all of them spread alike. Two or three values alone show little."""
    freedom = sum(len(group) - 1 for group in groups)
    margin = math.inf  # of one value
    if freedom:
        squares = sum(len(group) * statistics.pvariance(group) for group in groups)
        margin = math.sqrt(squares / freedom) * float(stats.t.ppf(0.975, freedom))
    return [Estimate(statistics.fmean(group), margin / math.sqrt(len(group))) for group in groups]
