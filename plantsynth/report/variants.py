"""Which runs are repeats of one another, what they were tested on, and what to call them."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plantsynth.report.records import Run, data_folders
from plantsynth.runs.inputs import data_digests, flatten

HELD_OUT, SYNTHETIC = "real held-out images", "synthetic images"
# Inputs that may differ between repeats, as when each fold has a generator of its own.
SOURCE_KEYS = (
    "data.synthetic",
    "data.fresh.checkpoint",
    "data.fresh.soils",
    "data.teacher",
    "init",
)
# Ever less of a source's path is ignored: all of it, its numbers, its last number, nothing.
SOURCE_MASKS = (r".*", r"\d+", r"\d+(?=\D*$)", r"$")
SHOWN_DIFFERENCES = 3


@dataclass(frozen=True)
class Variant:
    """Runs with the same settings, on different folds or seeds.

    Args:
        name: What tells it from the other variants of a report.
        runs: At most one for each fold and seed.
    """

    name: str
    runs: list[Run]

    def scores(self, name: str) -> list[float]:
        return [score for run in self.runs if (score := run.score(name)) is not None]

    @property
    def repeats(self) -> frozenset[tuple[int | str, int]]:
        return frozenset(run.repeat for run in self.runs)


def by_test_set(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """Held-out images come first. A second look at one model on one test set is left out."""
    sets = _grouped(sorted(runs, key=lambda run: run.task != "train"), _test_set)
    others = {key: group[0].config for key, group in sets.items() if not isinstance(key, str)}
    paths = _shortest([data_folders(config)[0] for config in others.values()])
    names: dict[Hashable, str] = {HELD_OUT: HELD_OUT, SYNTHETIC: SYNTHETIC}
    for (key, config), path in zip(others.items(), paths, strict=True):
        changes = ", ".join(_test_changes(config))
        name = f"real images in {path}" + (f" ({changes})" if changes else "")
        names[key] = f"{name} [{sets[key][0].name}]" if name in names.values() else name
    return {
        names[key]: [same[0] for same in _grouped(sets[key], _model).values()]
        for key in sorted(sets, key=lambda key: (key != HELD_OUT, names[key]))
    }


def _test_set(run: Run) -> Hashable:
    if any(name.startswith("synthetic_test/") for name in run.metrics):
        return SYNTHETIC
    changes = () if run.task == "train" else _test_changes(run.config)
    if data_digests(run.config) == data_digests(run.training) and not changes:
        return HELD_OUT
    return data_digests(run.config), changes


def _test_changes(evaluation: dict[str, Any]) -> tuple[str, ...]:
    changes = flatten(evaluation["data"], "data.").items()
    return tuple(f"{key}={value}" for key, value in changes if key != "data.root")


def _model(run: Run) -> str:
    return repr((sorted(run.settings.items()), run.repeat, run.training["inputs"], run.steps))


def variants(runs: Iterable[Run]) -> list[Variant]:
    alike = _grouped(runs, lambda run: repr(sorted(run.settings.items()))).values()
    groups = [series for group in alike for series in _by_source(group)]
    found = []
    for base, namesakes in _grouped(groups, lambda group: _base_name(group[0])).items():
        firsts = [group[0] for group in namesakes]
        names = [base + _differences(first, firsts) for first in firsts]
        for name, group in zip(names, namesakes, strict=True):
            is_clear = names.count(name) == 1
            found.append(Variant(name if is_clear else f"{name} [{group[0].name}]", group))
    return sorted(found, key=lambda variant: variant.name)


def _by_source(runs: list[Run]) -> list[list[Run]]:
    """Two runs of one fold and seed are of two series, such as two synthetic folders."""
    for mask in SOURCE_MASKS:
        keys = {run: tuple(re.sub(mask, "", path) for path in _sources(run)) for run in runs}
        series = list(_grouped(runs, keys.get).values())
        if all(len({run.repeat for run in each}) == len(each) for each in series):
            return series
    return [[run] for run in runs]


def _sources(run: Run) -> list[str]:
    config = flatten(run.training)
    return [str(config.get(key) or "") for key in SOURCE_KEYS]


def like_for_like(found: Sequence[Variant], others: Sequence[Variant]) -> list[Variant]:
    """Cuts each variant to the folds and seeds of each of `others`, so that their means compare.

    Runs that match none of the others stay together.
    """
    pieces = []
    for variant in found:
        shared = [variant.repeats & other.repeats for other in others]
        parts = list(filter(None, dict.fromkeys([*shared, variant.repeats.difference(*shared)])))
        for part in parts:
            runs = [run for run in variant.runs if run.repeat in part]
            suffix = f" ({describe_repeats(runs)})" if len(parts) > 1 else ""
            pieces.append(Variant(variant.name + suffix, runs))
    return pieces


def describe_repeats(runs: Sequence[Run]) -> str:
    """Such as `folds 0, 1; seed 0`."""
    folds, seeds = (
        sorted(set(each), key=str) for each in zip(*(r.repeat for r in runs), strict=True)
    )
    named = {fold_word(runs[0]): folds, "seed": seeds}
    return "; ".join(
        f"{word}{'s' * (len(values) > 1)} {', '.join(map(str, values))}"
        for word, values in named.items()
    )


def fold_word(run: Run) -> str:
    return "split" if "split" in run.trained_on else "fold"


def _base_name(run: Run) -> str:
    labels, data = run.training["labels"], run.training["data"]
    if "arm" in labels and run.is_paper:
        return str(labels["arm"])
    name = labels["experiment"]
    if name == "cyclegan":
        name = labels["generator"] if run.is_paper else f"{name} {labels['generator']}"
    if run.has_teacher:
        name += " + teacher"
    if run.synthetic:
        name += f" {'on' if data.get('synthetic_share') == 1 else '+'} synthetic ({run.synthetic})"
    return name + (f", {data['per_class']} real a class" if data.get("per_class") else "")


def _differences(run: Run, namesakes: Sequence[Run]) -> str:
    keys = [k for k, v in run.settings.items() if any(o.settings.get(k) != v for o in namesakes)]
    folders = _shortest([data_folders(each.training)[0] for each in namesakes])
    readable = run.settings | {"data": folders[namesakes.index(run)]}
    shown = [f"{key}={readable[key]}" for key in keys]
    twins = [each for each in namesakes if each.settings == run.settings]
    for key, paths in zip(SOURCE_KEYS, zip(*map(_sources, twins), strict=True), strict=True):
        if len(set(paths)) > 1:
            shown.append(f"{key}={_shortest(list(map(Path, paths)))[twins.index(run)]}")
    return f" ({', '.join(shown[:SHOWN_DIFFERENCES])})" if shown else ""


def _shortest(paths: Sequence[Path]) -> list[str]:
    """The last parts of each path, as many as tell it from the others."""

    def shortened(path: Path) -> Path:
        for count in range(1, len(path.parts)):
            if all(other == path or other.parts[-count:] != path.parts[-count:] for other in paths):
                return Path(*path.parts[-count:])
        return path

    return [shortened(path).as_posix() for path in paths]


def _grouped[Key: Hashable](
    items: Iterable[Any], key: Callable[[Any], Key]
) -> dict[Key, list[Any]]:
    groups: dict[Key, list[Any]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
