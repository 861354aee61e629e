"""`task=expand`: a labelled dataset of roots on new soils."""

import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from hydra.utils import instantiate
from omegaconf import DictConfig

from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.common.files import Row, write_csv
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar, threaded
from plantsynth.common.ranks import batches
from plantsynth.data.images import check_scale, read_rgb, write_image
from plantsynth.data.listing import name_in
from plantsynth.data.masks import mask_picture
from plantsynth.data.origins import MANIFEST, PROVENANCE, Origin, method_of, provenance_record
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import Region
from plantsynth.data.root_folds import images_of
from plantsynth.data.scans import load_labelled, load_masks, load_pictures, models_behind
from plantsynth.data.tiles import Tile, rooted_tiles
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.root_pairs import DrawnPairs, Pair, PairMaker, Pairs, Sources
from plantsynth.inference.scanning import batch_size
from plantsynth.plots.grids import grid
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder
from plantsynth.synthesis.looks import measure_looks
from plantsynth.synthesis.root_drawing import RootDrawing
from plantsynth.synthesis.soils import SearchedTile, fitting_tile

TILE, CHUNK = 256, 128


def expand(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_count("count", config.count)
    device = pick_device(config.trainer.accelerator)
    maker, provenance = pair_maker(config, device)

    run.begin()
    run.write_json(PROVENANCE, provenance)
    rows, times = _write(maker, config, run.path, batch_size(device, maker.tile))
    write_csv(run.path / MANIFEST, rows)
    shown = [[read_rgb(run.path / row[key]) for row in rows[:10]] for key in ("image", "mask")]
    write_image(run.figures / "samples.png", grid(shown, ["image", "mask"]))
    return {"metrics": times, "data": {"images": config.count}}


def pair_maker(config: DictConfig, device: torch.device) -> tuple[Pairs, dict[str, Any]]:
    """The source of the pairs, and the record of what it was made from."""
    check_choice("part", config.part, ("train", "test", "all"))
    for key in ("scale", "soil_scale"):
        check_scale(key, config[key])
    if config.tile is not None:
        check_count("tile", config.tile, 32, 4096)
    if not config.masks:
        return _drawn_pairs(config)
    checkpoint, generator, seen, held_out = None, None, ImageSet(), ImageSet()
    tile, scale = config.tile or TILE, config.scale or 1.0
    if config.checkpoint:
        checkpoint = read_checkpoint(config.checkpoint)
        generator = restore_model(checkpoint, RootGeneratorModel, device)
        seen, held_out = ImageSet(checkpoint["seen"]), ImageSet(checkpoint["held_out"])
        tile, scale = config.tile or generator.tile, config.scale or generator.scale
    compositor = instantiate(config.composite, _convert_="all")
    load = load_masks if generator else load_labelled
    colours = config.root_colour, config.ignore_colour
    masks = _part(load(Path(config.masks), scale, *colours), held_out, config.part)
    soils = load_pictures(Path(config.soils), config.soil_scale or scale, *colours)
    soils = _part(soils, held_out, "all" if config.part == "test" else config.part)
    method, sources = method_of(checkpoint, compositor), masks + soils
    provenance = provenance_record(
        "expand", method, seen | models_behind(sources), images_of(sources)
    )
    return PairMaker(generator, masks, soils, compositor, tile, config.seed), provenance


def _drawn_pairs(config: DictConfig) -> tuple[Pairs, dict[str, Any]]:
    """Roots drawn to look like those in the soil's own images, which therefore count as seen."""
    blend = yaml.safe_load(files("plantsynth.conf").joinpath("composite/blend.yaml").read_text())
    unused = {
        "checkpoint": config.checkpoint,
        "part": config.part != "train",
        "composite": any(config.composite.get(k) != blend[k] for k in blend if k != "distractors"),
    }
    if keys := [key for key, is_set in unused.items() if is_set]:
        raise UserError(f"{keys[0]} needs masks=; without masks, the roots are drawn")
    check_range("composite.distractors", config.composite.distractors, 0, 1)
    scale = config.soil_scale or config.scale or 1.0
    soils = load_pictures(Path(config.soils), scale, config.root_colour, config.ignore_colour)
    tile = config.tile or fitting_tile(soils, TILE)
    rooted = rooted_tiles([soil for soil in soils if soil.mask], tile)
    looks = measure_looks(rooted, [soil for soil in soils if not soil.mask])
    drawing = RootDrawing(looks, config.composite.distractors, zoom=looks.shrink)
    seen = images_of(soils) | models_behind(soils)
    provenance = provenance_record("expand", "drawn roots", seen, images_of(soils))
    return DrawnPairs(drawing, soils, tile, config.seed), provenance


def _write(
    maker: Pairs, config: DictConfig, out: Path, batch: int
) -> tuple[list[Row], dict[str, float]]:
    """Writes the chunks that are not whole yet. Returns the manifest, and each stage's pace."""
    rows: list[Row] = []

    def finish(work: tuple[Sources, Callable[[], Pair]]) -> None:
        source, job = work
        image, labels = job()
        Origin("expand").write(out / rows[source.number]["mask"], mask_picture(labels))
        Origin("expand").write(out / rows[source.number]["image"], image)

    seconds, written = np.zeros(2), 0
    for chunk in bar("expanding", batches(config.count, CHUNK)):
        sources = [maker.sources(number) for number in range(chunk.start, chunk.stop)]
        rows += [_row(source, config) for source in sources]
        if all((out / row[key]).exists() for row in rows[chunk] for key in ("image", "mask")):
            continue
        began = time.perf_counter()
        jobs = [job for part in batches(len(sources), batch) for job in maker.jobs(sources[part])]
        halfway = time.perf_counter()
        threaded("writing", finish, list(zip(sources, jobs, strict=True)))
        seconds += halfway - began, time.perf_counter() - halfway
        written += len(sources)
    names = "seconds_per_tile/paint", "seconds_per_tile/composite"
    return rows, dict(zip(names, (seconds / written).tolist(), strict=True)) if written else {}


def _part(regions: list[Region], held_out: ImageSet, part: str) -> list[Region]:
    """What the generator held out stays out, so that it can still test a segmenter."""
    pieces = [piece for region in regions for piece in region.cut_at(held_out)]
    chosen = [p for p in pieces if part == "all" or held_out.touches(p.spans()) == (part == "test")]
    if not chosen:
        which = "none" if part == "test" else "all"
        raise UserError(f"the generator held out {which} of these images; part=all takes them all")
    return chosen


def _row(source: Sources, config: DictConfig) -> Row:
    number, mask, soil, turn = source
    return {
        "image": f"images/{number:06}.png",
        "mask": f"masks/{number:06}.png",
        **({**_origin("mask", mask, Path(config.masks)), "mask_turn": turn} if mask else {}),
        **_origin("soil", soil, Path(config.soils)),
        "soil_scrambled": isinstance(soil, SearchedTile) and soil.suspect is not None,
        "spans": " ".join(span.rows() for tile in (mask, soil) if tile for span in tile.spans()),
    }


def _origin(name: str, tile: Tile, root: Path) -> Row:
    region = tile.region
    path = (region.mask if name == "mask" and region.mask else region.layer).path
    file = name_in(root, path)
    return {f"{name}_source": file, f"{name}_x": tile.x, f"{name}_y": region.rows.start + tile.y}
