"""`study=demo`: both pipelines on drawn pictures, with no data and no downloads."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.studies.plan import Plan
from plantsynth.synthesis.drawn_roots import write_root_set, write_soil_set
from plantsynth.synthesis.drawn_seedlings import write_seedling_set

SEEDS = (0, 1, 2)
MARK = ".drawn"


def plan_demo(plan: Plan) -> None:
    data = plan.command.out / "data"
    if not (data / MARK).exists():
        _draw(data)
    _roots(plan, data)
    _seedlings(plan, data / "seedlings")


def _draw(data: Path) -> None:
    """All of it or nothing, and never over other files."""
    if data.exists():
        raise UserError(f"{data} holds other files; set out= to a new or empty folder")
    data.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=data.parent) as temporary:
        drawn = Path(temporary, "data")
        _write_sets(drawn)
        (drawn / MARK).touch()
        drawn.rename(data)


def _write_sets(data: Path) -> None:
    write_root_set(data / "loam", 10, 320, "loam")
    write_root_set(data / "sand", 3, 320, "sand")
    write_soil_set(data / "bare-sand", 4, 320, "sand")
    write_seedling_set(data / "seedlings", 60)


def _roots(plan: Plan, data: Path) -> None:
    """Labelled roots in loam, pictures of bare sand, and the wish to segment roots in sand."""
    labelled: dict[str, Any] = {"data.root": data / "loam"}
    generator = plan.add("root_paired", "root_paired", labelled)
    sources = {"checkpoint": generator, "masks": data / "loam", "soils": data / "bare-sand"}
    tiles = plan.add("tiles", "expand", sources | {"count": 400})
    rendered = plan.add("rendered", "render", sources | {"masks": data / "sand"})
    for seed in SEEDS:
        for arm, extra in (("real", {}), ("real-and-synthetic", {"data.synthetic": tiles})):
            run = plan.add(f"unet/{arm}-{seed}", "unet", labelled | extra | {"seed": seed})
            test = {"checkpoint": run, "data.root": data / "sand"}
            scored = plan.add(f"in-sand/{arm}-{seed}", "evaluate", test)
    plan.add("segmented", "segment", {"checkpoint": run, "images": data / "sand"})
    plan.worth_opening |= {
        generator / "figures/samples.png": "roots painted onto held-out masks",
        tiles / "figures/samples.png": "labelled tiles on the new soil",
        rendered / "masks/sand00-grs.jpg": "a whole mask, rendered",
        scored / "figures/predictions.png": "what the segmenter finds in the new soil",
    }


def _seedlings(plan: Plan, photos: Path) -> None:
    judge = plan.add("judge", "judge", {"data.root": photos})
    flow = plan.add("seedling_flow", "seedling_flow", {"data.root": photos, "judge": judge})
    samples = plan.add("seedlings", "generate", {"checkpoint": flow, "per_class": 48})
    plan.worth_opening |= {
        judge / "figures/cutouts.png": "seedlings cut out of their photos",
        samples / "samples.png": "generated seedlings",
        flow / "figures/traversal.png": "one of them, turned and resized",
    }
