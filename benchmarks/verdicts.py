"""How often the verdict is wrong, and how often it finds a gain: `python -m benchmarks.verdicts`.

A run's quality on a test group is a sum of normal effects: of the group, of the arm on that group,
of the training, and of that training on that group.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from plantsynth.metrics.paired import Pair, paired_difference
from plantsynth.metrics.pooled import DICE, MACRO_ACCURACY, Counts, Score

TRIALS, GAIN, CLASSES = 4000, 0.05, 3
BASE_SCORE = 0.7


class Noise(NamedTuple):
    """Standard deviations, in probits: 0.1 is about three points of score."""

    arm_on_group: float
    training: float
    training_on_group: float


class Design(NamedTuple):
    pairs: int
    groups: int  # in each test set; a classifier's group is one image
    shared: bool  # all pairs are tested on the same groups, or each on its own


# The first of each is the mixed case. The others have one kind of chance alone, or nearly.
NOISES = {
    DICE: (Noise(0.07, 0.03, 0.07), Noise(0.15, 0, 0), Noise(0, 0.1, 0.01), Noise(0, 0, 0.15)),
    MACRO_ACCURACY: (Noise(0.3, 0.03, 0.3), Noise(0.8, 0, 0), Noise(0, 0.3, 0), Noise(0, 0, 0.8)),
}
GROUP_SPREAD = {DICE: 0.3, MACRO_ACCURACY: 1.0}
SIZES = {DICE: (3, 8, 30), MACRO_ACCURACY: (6, 30, 300)}


def simulate(
    score: Score, design: Design, noise: Noise, gain: float, rng: np.random.Generator
) -> list[Pair]:
    """Pairs whose arms differ by `gain`, on average over all groups and trainings."""
    pairs, size, shared = design
    sets = 1 if shared else pairs
    # E[Φ(m + noise)] = Φ(m / √(1 + variance)). A right answer is a step in place of Φ.
    variance = GROUP_SPREAD[score] ** 2 + sum(each**2 for each in noise) + (score is DICE)
    quality = np.sqrt(variance) * special.ndtri([BASE_SCORE + gain, BASE_SCORE])[:, None]
    quality = quality + rng.normal(0, GROUP_SPREAD[score], (sets, 1, size))
    quality = quality + rng.normal(0, noise.arm_on_group, (sets, 2, size))
    quality = quality + rng.normal(0, noise.training, (pairs, 2, 1))
    quality = quality + rng.normal(0, noise.training_on_group, (pairs, 2, size))
    areas = rng.lognormal(0, 1, (sets, 1, size))
    counts = _pixels(quality, areas) if score is DICE else _answers(quality)
    return [
        Pair(number, [(number % sets, group) for group in range(size)], *arms)
        for number, arms in enumerate(counts)
    ]


def _pixels(quality: Counts, areas: Counts) -> Counts:
    found = special.ndtr(quality) * areas
    return np.stack([0 * found, areas - found, areas - found, found], -1)


def _answers(quality: Counts) -> Counts:
    classes = np.eye(CLASSES)[np.arange(quality.shape[-1]) % CLASSES]
    right = (quality > 0)[..., None] * classes
    return np.concatenate([right, np.broadcast_to(classes, right.shape)], -1)


def called(score: Score, design: Design, noise: Noise, gain: float, trials: int) -> float:
    """The share of verdicts that are "helped" if there is a gain, or else "helped" or "hurt"."""
    rng = np.random.default_rng(0)
    found = (
        paired_difference(simulate(score, design, noise, gain, rng), score) for _ in range(trials)
    )
    return sum(each.is_clear and each.value * gain >= 0 for each in found) / trials


def main() -> None:
    print("| Score | Groups in a test set | Test sets | 2 pairs | 3 pairs | 5 pairs | 10 pairs |")
    print("|---|---|---|---|---|---|---|")
    for score, name in ((DICE, "Dice"), (MACRO_ACCURACY, "Macro accuracy")):
        for size in SIZES[score]:
            for shared in (True, False):
                cells = []
                for design in (Design(pairs, size, shared) for pairs in (2, 3, 5, 10)):
                    wrong = max(called(score, design, each, 0, TRIALS) for each in NOISES[score])
                    found = called(score, design, NOISES[score][0], GAIN, TRIALS)
                    cells.append(f"{wrong:.1%} / {found:.0%}")
                sets = "shared" if shared else "disjoint"
                print(f"| {name} | {size} | {sets} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
