"""`task=expand`: a labelled dataset of roots on new soils."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from hydra.utils import instantiate
from omegaconf import DictConfig

from plantsynth.common.errors import UserError, check_choice, check_count
from plantsynth.common.files import Row, write_csv
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar, threaded
from plantsynth.common.ranks import batches
from plantsynth.data.images import Pixels, check_scale, read_rgb, write_image
from plantsynth.data.listing import name_in
from plantsynth.data.masks import mask_picture
from plantsynth.data.origins import MANIFEST, PROVENANCE, Origin, method_of, provenance_record
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import Region
from plantsynth.data.root_folds import images_of
from plantsynth.data.scans import load_labelled, load_masks, load_pictures, models_behind
from plantsynth.data.tiles import Tile
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.root_pairs import PairMaker, Sources
from plantsynth.inference.scanning import batch_size
from plantsynth.plots.grids import grid
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder

CHUNK = 128


def expand(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_count("count", config.count)
    device = pick_device(config.trainer.accelerator)
    maker, provenance = pair_maker(config, device)

    run.begin()
    run.write_json(PROVENANCE, provenance)
    rows, times = _write(maker, config, run.path, batch_size(device, maker.masks[0].size))
    write_csv(run.path / MANIFEST, rows)
    shown = [[read_rgb(run.path / row[key]) for row in rows[:10]] for key in ("image", "mask")]
    write_image(run.figures / "samples.png", grid(shown, ["image", "mask"]))
    return {"metrics": times, "data": {"images": config.count}}


def pair_maker(config: DictConfig, device: torch.device) -> tuple[PairMaker, dict[str, Any]]:
    """The source of the pairs, and the record of what it was made from."""
    check_choice("part", config.part, ("train", "test", "all"))
    for key in ("scale", "soil_scale"):
        check_scale(key, config[key])
    checkpoint, generator, seen, held_out = None, None, ImageSet(), ImageSet()
    tile, scale = config.tile or 256, config.scale or 1.0
    if config.checkpoint:
        checkpoint = read_checkpoint(config.checkpoint)
        generator = restore_model(checkpoint, RootGeneratorModel, device)
        seen, held_out = ImageSet(checkpoint["seen"]), ImageSet(checkpoint["held_out"])
        tile, scale = config.tile or generator.tile, config.scale or generator.scale
    check_count("tile", tile, 32, 4096)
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


def _write(
    maker: PairMaker, config: DictConfig, out: Path, batch: int
) -> tuple[list[Row], dict[str, float]]:
    """Writes the chunks that are not whole yet. Returns the manifest, and each stage's pace."""
    rows: list[Row] = []
    masks, soils = Path(config.masks), Path(config.soils)

    def finish(pair: tuple[Sources, tuple[Pixels, Pixels]]) -> None:
        source, painted = pair
        image, labels = maker.on_soil(source, *painted)
        Origin("expand").write(out / rows[source.number]["mask"], mask_picture(labels))
        Origin("expand").write(out / rows[source.number]["image"], image)

    seconds, written = np.zeros(2), 0
    for chunk in bar("expanding", batches(config.count, CHUNK)):
        sources = [maker.sources(number) for number in range(chunk.start, chunk.stop)]
        rows += [_row(source, masks, soils) for source in sources]
        if all((out / row[key]).exists() for row in rows[chunk] for key in ("image", "mask")):
            continue
        began = time.perf_counter()
        painted = [
            each for part in batches(len(sources), batch) for each in maker.roots(sources[part])
        ]
        halfway = time.perf_counter()
        threaded("writing", finish, list(zip(sources, painted, strict=True)))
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


def _row(source: Sources, masks: Path, soils: Path) -> Row:
    number, mask, soil, turn = source
    return {
        "image": f"images/{number:06}.png",
        "mask": f"masks/{number:06}.png",
        **_origin("mask", mask, masks),
        "mask_turn": turn,
        **_origin("soil", soil, soils),
        "spans": " ".join(span.rows() for span in mask.spans() + soil.spans()),
    }


def _origin(name: str, tile: Tile, root: Path) -> Row:
    region = tile.region
    path = (region.mask if name == "mask" and region.mask else region.layer).path
    file = name_in(root, path)
    return {f"{name}_source": file, f"{name}_x": tile.x, f"{name}_y": region.rows.start + tile.y}
