"""`task=generate`: class folders of synthetic seedlings."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig

from plantsynth.common.errors import UserError, check_count, check_range
from plantsynth.common.files import Row, read_json, write_csv, write_json
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar
from plantsynth.data.images import Pixels, read_rgb, write_image
from plantsynth.data.origins import MANIFEST, PROVENANCE, Origin, method_of, provenance_record
from plantsynth.data.provenance import ImageSet
from plantsynth.data.tensors import to_bytes, to_signed
from plantsynth.inference.roles import SeedlingGeneratorModel
from plantsynth.inference.sampling import (
    BATCH_SIZE,
    class_batch,
    confidence,
    control_columns,
    on_background,
    typical_plants,
)
from plantsynth.inference.staging import open_soils
from plantsynth.plots.grids import grid
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import PROGRESS, RunFolder
from plantsynth.runs.inputs import PLAIN_BACKGROUNDS, soil_folder
from plantsynth.synthesis.scenes import leaf_level

GIVE_UP_AFTER, LEAST_SHARE_KEPT = 1000, 0.005

# From a plant on black, its label and the number of its draw, to a picture and manifest columns.
Backdrop = Callable[[Pixels, int, int], tuple[Pixels, Row]]


def generate(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_count("per_class", config.per_class)
    check_range("min_confidence", config.min_confidence, 0, 1)
    checkpoint = read_checkpoint(config.checkpoint)
    if config.guidance is not None:
        if "guidance" not in checkpoint["config"]["model"]:
            raise UserError("guidance= applies to seedling_flow checkpoints only")
        checkpoint["config"]["model"]["guidance"] = config.guidance
    model = restore_model(
        checkpoint, SeedlingGeneratorModel, pick_device(config.trainer.accelerator)
    )
    control_columns(model, config.controls)
    method, seen = method_of(checkpoint), ImageSet(checkpoint["seen"])
    method += "" if config.guidance is None else f", guidance {config.guidance:g}"
    held_out = ImageSet(checkpoint["held_out"])
    backdrop, soils_seen = run.on_exit.enter_context(
        open_backdrop(model, config.background, held_out, config.seed)
    )
    method += ", on soil" if soils_seen else ""

    run.begin()
    run.write_json(PROVENANCE, provenance_record("generate", method, seen | soils_seen))
    rows: list[Row] = []
    drawn = 0
    with bar("generating", total=config.per_class * len(model.classes)) as progress:
        for label in range(len(model.classes)):
            kept = 0
            for batch in count():
                batch_rows = _batch(model, config, backdrop, run.path, label, batch, kept)
                rows += batch_rows
                kept += len(batch_rows)
                progress.update(len(batch_rows))
                if kept == config.per_class:
                    drawn += batch_rows[-1]["draw"] + 1
                    break
                tried = (batch + 1) * BATCH_SIZE
                if tried >= GIVE_UP_AFTER and kept < LEAST_SHARE_KEPT * tried:
                    raise UserError(
                        f"only {kept} of {tried} samples of {model.classes[label]} reach "
                        f"min_confidence={config.min_confidence}; lower it, with another out="
                    )
    write_csv(run.path / MANIFEST, rows)
    shutil.rmtree(run.path / PROGRESS)

    shown = [[r for r in rows if r["class"] == name][:12] for name in model.classes[:40]]
    pictures = [[read_rgb(run.path / row["image"]) for row in each] for each in shown]
    write_image(run.path / "samples.png", grid(pictures, model.classes[:40]))
    classes = dict.fromkeys(model.classes, config.per_class)
    metrics = {"generate/share_kept": len(rows) / drawn}
    return {"metrics": metrics, "data": {"images": len(rows), "classes": classes}}


@contextmanager
def open_backdrop(
    model: SeedlingGeneratorModel, background: str, held_out: ImageSet, seed: int
) -> Iterator[tuple[Backdrop, ImageSet]]:
    """What puts the model's plants on a background, and the photos that it uses."""
    if background in PLAIN_BACKGROUNDS:
        columns = {"background": background}
        yield lambda plant, *_: (on_background(plant, background), columns), ImageSet()
        return
    with open_soils(soil_folder(background), model.size, held_out) as soils:
        level = leaf_level(typical_plants(model))

        def on_soil(plant: Pixels, label: int, draw: int) -> tuple[Pixels, Row]:
            name, picture = soils.behind(plant, level, seed, label, draw)
            return picture, {"background": "soil", "soil": name}

        yield on_soil, soils.seen


def _batch(
    model: SeedlingGeneratorModel,
    config: DictConfig,
    backdrop: Backdrop,
    out: Path,
    label: int,
    batch: int,
    kept: int,
) -> list[Row]:
    """Writes the samples of one batch that pass. A note of them lets a resumed job skip it."""
    note = out / PROGRESS / f"{label}-{batch}.json"
    if note.exists():
        return read_json(note)
    samples = class_batch(model, label, batch, config.seed, config.controls)
    pixels = to_bytes(samples.images).cpu()
    scores = confidence(model, to_signed(pixels), samples.labels)
    passed = torch.nonzero(scores >= config.min_confidence).flatten().tolist()
    name, rows = model.classes[label], []
    for number, index in enumerate(passed[: config.per_class - kept], start=kept):
        file = f"{name}/{number:06}.png"
        if (out / file).resolve().parent.parent != out.resolve():
            raise UserError(f"the checkpoint's class {name} cannot be a folder's name")
        picture, columns = backdrop(pixels[index].numpy(), label, batch * BATCH_SIZE + index)
        Origin("generate").write(out / file, picture)
        controls = zip(model.controls, samples.controls[index].tolist(), strict=True)
        rows.append(
            {
                "image": file,
                "class": name,
                "confidence": round(scores[index].item(), 6),
                **{control.name: round(value, 4) for control, value in controls},
                "draw": batch * BATCH_SIZE + index,
                **columns,
            }
        )
    write_json(note, rows)
    return list(rows)
