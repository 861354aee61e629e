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
