"""`study=roots`: the root paper, and the recipes that it is compared with."""

from itertools import product
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError, check_count
from plantsynth.data.inventory import sort_out
from plantsynth.data.provenance import ImageSet
from plantsynth.studies.plan import Plan

PARTS = ("ablation", "weights", "separation", "shadows", "augmentation", "recipe", "segmenter")
PAPER_GENERATOR = "model1"
PAPER_SYNTHETIC_SHARE = round(10 / 13, 3)  # 22,000 generated tiles to 6,600 real ones
SMALL_SHARE = round(1 / 3, 3)
TIMING_REPEATS = 3


def plan_roots(plan: Plan) -> None:
    study, parts = RootStudy(plan), plan.parts(PARTS)
    folds = plan.folds("folds", plan.data_of("unet")["folds"])
    first_fold = folds[0]
    if "ablation" in parts or "weights" in parts:
        check_count("study.seeds", plan.study["seeds"])
        for repeat, name in product(range(plan.study["seeds"]), plan.listed("generators")):
            run = study.cyclegan(name, first_fold, repeat)
            if "weights" in parts:
                best = {"checkpoint": run / "checkpoints" / "best.ckpt", "data.root": study.root}
                plan.add(f"weights/{_repeated(name, repeat)}", "evaluate", best)
    if "separation" in parts:
        for method in ("threshold", "spatial"):
            for repeat in range(TIMING_REPEATS):
                options = {"composite.separation": method, "count": plan.study["test_tiles"]}
                study.pasted(f"separation/{method}-{repeat}", first_fold, options, "separation")
    if "shadows" in parts:
        for opacity in plan.listed("opacities"):
            options = {"composite.shadow_opacity": opacity, "count": 10}
            study.pasted(f"shadows/{opacity}", first_fold, options, "shadows")
    for fold in folds:
        arms = study.paper_arms(fold) if "augmentation" in parts else {}
        tests = study.tests(fold, with_synthetic=bool(arms))
        if arms or "recipe" in parts:
            for arm, settings in (arms | study.other_arms(fold, "recipe" in parts)).items():
                study.segmenter("unet", arm, fold, settings, tests)
        if "segmenter" in parts:
            study.segmenter("root_segmenter", "root_segmenter", fold, {}, tests)


class RootStudy:
    """Adds each kind of job.

    Args:
        plan: Collects them.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.root, self.soils = Path(plan.config["data"]["root"]), Path(plan.config["soils"])
        self.test = Path(plan.config["test"]) if plan.config["test"] else None
        if self.test and _images(self.soils, self.root).touches(_images(self.test), places=False):
            raise UserError("test= shares images with soils= or data.root=; it must be new to both")

    def cyclegan(self, generator: str, fold: int, repeat: int = 0) -> Path:
        seed = self.plan.config["seed"] + repeat
        settings = {"data.root": self.root, "generator": generator, "fold": fold, "seed": seed}
        return self.plan.add(
            f"cyclegan/{_repeated(generator, repeat)}-fold{fold}", "cyclegan", settings
        )

    def pasted(self, name: str, fold: int, options: dict[str, Any], part: str = "data") -> Path:
        """Tiles made the paper's way, with that fold's own generator."""
        settings = {
            "checkpoint": self.cyclegan(PAPER_GENERATOR, fold),
            "composite": "paste",
            "masks": self.root,
            "soils": self.soils,
            "soil_scale": self.plan.study["soil_scale"],
        }
        return self.plan.add(name, "expand", settings | options, {"part": part})

    def paper_arms(self, fold: int) -> dict[str, dict[str, Any]]:
        count = self.plan.study["synthetic_tiles"]
        made = {
            size: {
                "data.synthetic": self.pasted(f"tiles/{size}-fold{fold}", fold, {"count": tiles}),
                "data.synthetic_share": PAPER_SYNTHETIC_SHARE,
            }
            for size, tiles in (("Wgs", round(count * SMALL_SHARE)), ("Wgn", count))
        }
        small = {"data.train_share": SMALL_SHARE}
        return {"Ws": small, "Ws + Wgs": small | made["Wgs"], "Wn + Wgn": made["Wgn"]}

    def other_arms(self, fold: int, with_recipe: bool) -> dict[str, dict[str, Any]]:
        """The two controls, which every study has, and the recommended recipe."""
        soil_scale = self.plan.study["soil_scale"]
        fresh = {"data.fresh.soils": self.soils, "data.fresh.soil_scale": soil_scale}
        arms: dict[str, dict[str, Any]] = {"Wn": {}, "Wn + cut-outs": fresh}
        if with_recipe:
            settings = {"data.root": self.root, "fold": fold}
            paired = self.plan.add(f"root_paired/fold{fold}", "root_paired", settings)
            arms["Wn + paired"] = fresh | {"data.fresh.checkpoint": paired}
        return arms

    def tests(self, fold: int, with_synthetic: bool) -> dict[str, dict[str, Any]]:
        """The test sets beside the held-out images."""
        tests: dict[str, dict[str, Any]] = {}
        if with_synthetic:
            options = {"part": "test", "count": self.plan.study["test_tiles"]}
            tiles = self.pasted(f"tiles/test-fold{fold}", fold, options)
            tests["synthetic"] = {"data.root": tiles, "data.scale": 1.0}  # drawn at scale already
        if self.test:
            scale = self.plan.study["test_scale"]
            tests["other-soil"] = {"data.root": self.test} | (
                {"data.scale": scale} if scale else {}
            )
        return tests

    def segmenter(
        self, kind: str, arm: str, fold: int, settings: dict[str, Any], tests: dict[str, Any]
    ) -> None:
        name = f"{arm.replace(' + ', '-')}-fold{fold}"
        settings = {"data.root": self.root, "fold": fold} | settings
        run = self.plan.add(f"{kind}/{name}", kind, settings, {"arm": arm})
        for test, data in tests.items():
            self.plan.add(f"{test}/{name}", "evaluate", {"checkpoint": run} | data)


def _repeated(name: str, repeat: int) -> str:
    return f"{name}-repeat{repeat}" if repeat else name


def _images(*folders: Path) -> ImageSet:
    found = map(sort_out, folders)
    return ImageSet(span for each in found for image in each.images for span in each.spans(image))
