"""`study=demo`: from unlabelled images to root traits, and a verdict, on drawn pictures."""

from pathlib import Path
from tempfile import TemporaryDirectory

from plantsynth.common.errors import UserError
from plantsynth.studies.plan import Plan
from plantsynth.synthesis.demo_roots import write_root_set
from plantsynth.synthesis.demo_seedlings import write_seedling_set

MARK = ".drawn"
DPI, SEEDS = 600, 5


def plan_demo(plan: Plan) -> None:
    data = plan.command.out / "data"
    if not (data / MARK).exists():
        _draw(data)
    _traits(plan, data / "sand" / "images")
    _verdict(plan, data)
    _seedlings(plan, data / "seedlings")


def _draw(data: Path) -> None:
    """All of it or nothing, and never over other files."""
    if data.exists():
        raise UserError(f"{data} holds other files; set out= to a new or empty folder")
    data.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=data.parent) as temporary:
        drawn = Path(temporary, "data")
        write_root_set(drawn / "sand", 10, 256, "sand")
        write_root_set(drawn / "loam", 1, 192, "loam")
        write_root_set(drawn / "gravel", 10, 256, "gravel")
        write_root_set(drawn / "gravel-test", 20, 128, "gravel", seed=1)
        write_seedling_set(drawn / "seedlings", 60)
        (drawn / MARK).touch()
        drawn.rename(data)


def _traits(plan: Plan, images: Path) -> None:
    """The segmenter gets no mask. The drawn masks are measured apart, to compare with."""
    segmenter = plan.add("segmenter", "root_segmenter", {"data.root": images, "fold": "all"})
    source = {"checkpoint": segmenter, "images": images}
    found = plan.add("found", "segment", source | {"dpi": DPI})
    true = plan.add("true", "measure", {"masks": images.parent / "masks", "dpi": DPI})
    plan.worth_opening |= {
        segmenter / "figures/batch.png": "the labelled data that it drew for itself",
        found / "overlays": "the roots that it found, with no labels",
        found / "traits.csv": "their lengths and diameters",
        true / "traits.csv": "the true ones",
    }


def _verdict(plan: Plan, data: Path) -> None:
    """With one labelled image of loam, do drawn roots and unlabelled gravel help in gravel?"""
    shared = {"data.root": [data / "loam", data / "gravel" / "images"], "fold": "all"}
    for seed in range(plan.config["seed"], plan.config["seed"] + SEEDS):
        for arm, real_only in (("real", True), ("with-synthetic", False)):
            name, settings = f"{arm}/seed{seed}", {"seed": seed, "data.real_only": real_only}
            run = plan.add(name, "root_segmenter", shared | settings)
            plan.add(
                f"tested/{name}", "evaluate", {"checkpoint": run, "data.root": data / "gravel-test"}
            )


def _seedlings(plan: Plan, photos: Path) -> None:
    flow = plan.add("seedling_flow", "seedling_flow", {"data.root": photos})
    samples = plan.add("seedlings", "generate", {"checkpoint": flow, "per_class": 16})
    plan.worth_opening[samples / "samples.png"] = "generated seedlings"
