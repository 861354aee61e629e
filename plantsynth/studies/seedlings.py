"""`study=seedlings`: the seedling paper, and whether samples help a classifier."""

import math
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.studies.plan import Plan

PARTS = ("judges", "generators", "usefulness", "scarce", "guidance", "sizes")
GENERATORS = ("wacgan", "wacgan_info", "seedling_flow")
SAMPLES_ONLY = {"data.synthetic_share": 1.0}


def plan_seedlings(plan: Plan) -> None:
    study, parts = SeedlingStudy(plan), plan.parts(PARTS)
    useful = plan.study["useful_generator"]
    for name in (*plan.listed("generators"), useful):
        check_choice("study.generators", name, GENERATORS)
    if not study.has_halves and {"usefulness", "scarce", "guidance"} & set(parts):
        raise UserError("study.parts usefulness, scarce and guidance need data.left_out=0.5")
    for split in study.splits:
        if "judges" in parts:
            study.judge(split)
        if "generators" in parts:
            for name in plan.listed("generators"):
                study.generator(name, split)
        if "sizes" in parts:
            study.with_sizes(split)
        if "usefulness" in parts:
            study.classifiers(useful, split, None)
        if "scarce" in parts:
            study.classifiers(useful, split, plan.study["scarce_per_class"])
    if "guidance" in parts:
        for guidance in plan.listed("guidances"):
            study.guided(study.splits[0], guidance)


def count_splits(data: dict[str, Any]) -> int:
    check_count("data.parts", data["parts"], 2, 12)
    check_range("data.left_out", data["left_out"], 0, 1)
    return math.comb(data["parts"], round(data["parts"] * data["left_out"]))


class SeedlingStudy:
    """Adds each kind of job.

    Args:
        plan: Collects them.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.root = plan, Path(plan.config["data"]["root"])
        data = plan.data_of("judge")
        self.split_count, self.has_halves = count_splits(data), data["left_out"] == 0.5
        self.splits = plan.folds("splits", self.split_count)

    def judge(self, split: int, per_class: int | None = None) -> Path:
        name = f"judge/{_name(split, per_class)}"
        return self.plan.add(name, "judge", self._data(split, per_class))

    def generator(self, kind: str, split: int, per_class: int | None = None) -> Path:
        settings = self._data(split, per_class) | {"judge": self.judge(split)}
        return self.plan.add(f"{kind}/{_name(split, per_class)}", kind, settings)

    def with_sizes(self, split: int) -> None:
        """Whether a code comes to mean size, on photos that have lost their true one."""
        settings = self._data(split, None) | {"data.framing": "random_size"}
        self.plan.add(f"sizes/split{split}", "wacgan_info", settings)

    def classifiers(self, kind: str, split: int, per_class: int | None) -> None:
        """On the generator's own real images, with its samples and without."""
        name = _name(split, per_class)
        source = {"checkpoint": self.generator(kind, split, per_class)}
        settings = self._with_samples(f"samples/{name}", source, split, per_class)
        self.plan.add(f"real-and-samples/{name}", "judge", settings)
        if per_class is None:
            self.plan.add(f"samples-only/{name}", "judge", settings | SAMPLES_ONLY)

    def guided(self, split: int, guidance: float) -> None:
        """The flow's scores at this guidance, and what its samples alone teach a classifier."""
        name = f"guidance/{guidance}"
        source = {"checkpoint": self.generator("seedling_flow", split)}
        scoring = {"data.root": self.root, "model.guidance": guidance, "callbacks.traversal": None}
        self.plan.add(f"{name}/scores", "evaluate", source | scoring)
        settings = self._with_samples(f"{name}/samples", source | {"guidance": guidance}, split)
        self.plan.add(f"{name}/classifier", "judge", settings | SAMPLES_ONLY, {"part": "guidance"})

    def _with_samples(
        self, name: str, source: dict[str, Any], split: int, per_class: int | None = None
    ) -> dict[str, Any]:
        """Adds the samples and their control, and returns the settings of a classifier on them."""
        count = {"per_class": self.plan.study["samples_per_class"]}
        samples = self.plan.add(name, "generate", source | count)
        # The splits are listed in an order in which the last is the opposite of the first.
        opposite = self.split_count - 1 - split
        self.judge(opposite, per_class)
        return self._data(opposite, per_class) | {"data.synthetic": samples}

    def _data(self, split: int, per_class: int | None) -> dict[str, Any]:
        limit = {"data.per_class": per_class} if per_class else {}
        return {"data.root": self.root, "split": split} | limit


def _name(split: int, per_class: int | None) -> str:
    return f"split{split}" + (f"-{per_class}-a-class" if per_class else "")
