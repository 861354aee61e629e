"""`task=scenes`: field pictures with several plants each, and their COCO and YOLO labels."""

import json
import math
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from hydra.utils import instantiate
from omegaconf import DictConfig

from plantsynth.common.errors import UserError, check_count
from plantsynth.common.files import Row, atomic, read_json, write_csv
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar, say, threaded
from plantsynth.data.detection import coco_annotation, write_coco, write_yolo_dataset, yolo_lines
from plantsynth.data.images import Pixels, write_image
from plantsynth.data.origins import MANIFEST, PROVENANCE, Origin, method_of, provenance_record
from plantsynth.data.provenance import ImageSet
from plantsynth.inference.roles import SeedlingGeneratorModel
from plantsynth.inference.sampling import class_plants
from plantsynth.inference.staging import SceneMaker, open_soils
from plantsynth.plots.scenes import scene_sheet
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.composer import Composer
from plantsynth.runs.folder import PROGRESS, RunFolder
from plantsynth.runs.inputs import flatten
from plantsynth.synthesis.scenes import Layout

SHOWN = 6


class Stock(NamedTuple):
    """Where the plants come from. The rows of `pixels` that are of each class are in `rows`."""

    classes: list[str]
    pixels: Pixels
    rows: list[Sequence[int]]


def scenes(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    with scene_maker(config) as (maker, classes, provenance):
        run.begin()
        run.write_json(PROVENANCE, provenance)
        threaded("laying out", lambda n: _write(maker, n, run.path), range(config.count))
        shown = [maker.scene(number)[1] for number in range(min(SHOWN, config.count))]
    write_image(run.figures / "scenes.png", scene_sheet(shown, classes))

    rows: list[Row] = []

    def annotations() -> Iterator[dict[str, Any]]:
        for number in range(config.count):
            note = read_json(_note(run.path, number))
            for each in note["annotations"]:
                box = dict(zip(("x", "y", "width", "height"), each["bbox"], strict=True))
                plant = {"image": _image(number), "class": classes[each["category_id"] - 1]}
                rows.append(plant | box | {"background": "soil", "soil": note["soil"]})
                yield each

    sides = {"width": config.size, "height": config.size}
    images = [{"id": n + 1, "file_name": Path(_image(n)).name} | sides for n in range(config.count)]
    write_coco(run.path / "annotations.json", classes, images, annotations())
    if not rows:
        raise UserError("no plant was laid in any picture; raise count, plants or plant_size")
    write_yolo_dataset(run.path / "data.yaml", classes)
    write_csv(run.path / MANIFEST, rows)
    shutil.rmtree(run.path / PROGRESS)
    say(f"{len(rows)} plants in {config.count} pictures. Look at {run.figures / 'scenes.png'}")
    counts = Counter(row["class"] for row in rows)
    by_class = {name: counts[name] for name in classes}
    return {"data": {"images": config.count, "plants": len(rows), "classes": by_class}}


@contextmanager
def scene_maker(config: DictConfig) -> Iterator[tuple[SceneMaker, list[str], dict[str, Any]]]:
    """The source of the scenes, their classes, and the record of what they are made from."""
    check_count("count", config.count)
    check_count("size", config.size, 32, 4096)
    check_count("per_class", config.per_class)
    layout = Layout(config.plants, config.plant_size, config.overlap)
    _check_one_source(config)
    checkpoint = read_checkpoint(config.checkpoint) if config.checkpoint else None
    if checkpoint:
        device = pick_device(config.trainer.accelerator)
        model = restore_model(checkpoint, SeedlingGeneratorModel, device)
        seen, held_out = ImageSet(checkpoint["seen"]), ImageSet(checkpoint["held_out"])
    else:
        data = instantiate(config.data, _convert_="all")
        data.setup("fit")
        seen, held_out = data.seen(), data.held_out()
    with open_soils(Path(config.soils), config.size, held_out) as soils:
        if checkpoint:
            stock = _generated(model, config)
        else:
            rows = [plants.chosen.tolist() for plants in data.train.by_class()]
            stock = Stock(data.train.classes, data.train.pixels, rows)
        method = f"{method_of(checkpoint)}, scenes"
        provenance = provenance_record("scenes", method, seen | soils.seen)
        maker = SceneMaker(stock.pixels, stock.rows, soils, layout, config.seed)
        yield maker, stock.classes, provenance


def _check_one_source(config: DictConfig) -> None:
    if not config.checkpoint and not config.data.root:
        raise UserError(
            "give checkpoint=RUN for generated plants, or data.root=PHOTOS for real ones"
        )
    if config.data.background != "remove":
        raise UserError("scenes are made of cut-outs, so data.background must be remove")
    given = flatten(config)
    defaults = flatten(Composer().resolve(["task=scenes", f"seed={config.seed}"]))
    unused = ("data.", "split") if config.checkpoint else ("per_class",)
    if keys := [k for k in defaults if k.startswith(unused) and given[k] != defaults[k]]:
        source = "checkpoint" if config.checkpoint else "data.root"
        raise UserError(f"{keys[0]} has no use when the plants come from {source}=")


def _generated(model: SeedlingGeneratorModel, config: DictConfig) -> Stock:
    count = len(model.classes)
    each = min(config.per_class, math.ceil(config.count * config.plants[1] / count))
    plants = [
        class_plants(model, n, each, config.seed, {}) for n in bar("generating", range(count))
    ]
    rows: list[Sequence[int]] = [range(n * each, (n + 1) * each) for n in range(count)]
    return Stock(model.classes, np.concatenate(plants), rows)


def _write(maker: SceneMaker, number: int, out: Path) -> None:
    """The note comes last, and lets a resumed job skip the scene."""
    if _note(out, number).exists():
        return
    soil, scene = maker.scene(number)
    labels, boxes = scene.labels.tolist(), scene.boxes.tolist()
    Origin("scenes").write(out / _image(number), scene.image)
    plants = zip(labels, boxes, scene.masks, strict=True)
    note = {"soil": soil, "annotations": [coco_annotation(number + 1, *each) for each in plants]}
    for path, text in (
        (out / f"labels/{number:06}.txt", yolo_lines(labels, boxes, len(scene.image))),
        (_note(out, number), json.dumps(note)),
    ):
        with atomic(path, durable=False) as file:
            file.write(text.encode())


def _image(number: int) -> str:
    return f"images/{number:06}.jpg"


def _note(out: Path, number: int) -> Path:
    return out / PROGRESS / f"{number}.json"
