"""A small validation part, taken from the training side. It depends on the data and the seed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plantsynth.common.files import text_digest
from plantsynth.data.masks import ROOT
from plantsynth.data.plants import Plants
from plantsynth.data.regions import Region

LEAST_STRIP_ROWS = 32
LEAST, MOST = 0.5, 1.5  # the size of the validation part, as multiples of the share asked for


def split_regions(
    regions: Sequence[Region], share: float, seed: int
) -> tuple[list[Region], list[Region]]:
    """Training and validation regions. Validation takes about `share` of the area, with roots.

    It takes whole groups if they are small enough, else whole images, else strips of rows.
    """
    if not share or not regions:
        return list(regions), []
    by_group = defaultdict(list)
    for region in regions:
        by_group[region.group].append(region)
    wanted = share * _area(regions)

    def shuffled(units: list[list[Region]]) -> list[list[Region]]:
        return sorted(units, key=lambda unit: text_digest("val", seed, unit[0].layer.digest))

    for units in (list(by_group.values()), [[region] for region in regions]):
        val = _fill(shuffled(units), wanted)
        taken = set(val)
        train = [region for region in regions if region not in taken]
        if _area(val) >= LEAST * wanted and any(map(_roots, train)):
            return train, val
    cuts = {region: _cut_strip(region, share) for region in regions}
    val = _fill(shuffled([[strip] for strip, rest in cuts.values() if _roots(rest)]), wanted)
    return [rest if strip in val else region for region, (strip, rest) in cuts.items()], val


def _fill(units: list[list[Region]], wanted: float) -> list[Region]:
    chosen: list[Region] = []
    area = 0
    for unit in units:
        if area >= wanted:
            break
        if area + _area(unit) <= MOST * wanted and (chosen or any(map(_roots, unit))):
            chosen += unit
            area += _area(unit)
    return chosen


def _cut_strip(region: Region, share: float) -> tuple[Region, Region]:
    """The top or bottom rows, whichever hold nearer their share of the roots; and the rest."""
    share = min(0.5, max(share, LEAST_STRIP_ROWS / region.shape[0]))
    depth, roots = share * (region.bottom - region.top), _roots(region)
    low, high = region.bottom - depth, region.top + depth
    options = [
        (replace(region, top=low), replace(region, bottom=low)),
        (replace(region, bottom=high), replace(region, top=high)),
    ]
    return min(options, key=lambda cut: abs(np.log((_roots(cut[0]) + 1) / (share * roots + 1))))


def _area(regions: Sequence[Region]) -> int:
    return sum(region.shape[0] * region.shape[1] for region in regions)


def _roots(region: Region) -> int:
    return int(np.count_nonzero(region.labels() == ROOT))


def split_plants(plants: Plants, share: float) -> tuple[Plants, Plants]:
    """Training and validation plants: the last `share` of each class validate, with their groups.

    Fractions of an image carry over to the next class, so that small classes lose little.
    """
    classes = [members.groups() for members in plants.by_class()]
    counts = np.diff(np.round(share * np.cumsum([0, *map(len, classes)]))).astype(int)
    firsts, last = {groups[0] for groups in classes if groups}, set[str]()
    for groups, count in zip(classes, counts, strict=True):
        sizes = Counter(reversed(groups))
        taken = sum(sizes[group] for group in last)
        for group, size in sizes.items():
            if taken < count and group not in firsts and group not in last:
                last.add(group)
                taken += size
    is_val = np.array([group in last for group in plants.groups()], bool)
    return plants[np.flatnonzero(~is_val)], plants[np.flatnonzero(is_val)]
