"""`task=render`: whole masks to roots on a clear background (GRT) and on soil (GRS)."""

from pathlib import Path
from typing import Any

from hydra.utils import instantiate
from omegaconf import DictConfig

from plantsynth.common.errors import UserError, check_choice
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar
from plantsynth.common.randomness import derive_seed, numpy_rng
from plantsynth.data.images import MAX_JPEG_SIDE, check_scale
from plantsynth.data.listing import output_stems
from plantsynth.data.origins import PROVENANCE, Origin, method_of, provenance_record
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import release_scans
from plantsynth.data.root_folds import images_of
from plantsynth.data.scans import load_masks, load_pictures, models_behind
from plantsynth.inference.rendering import lay_on_soil, transparent_roots
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder
from plantsynth.synthesis.compositing import Paste


def render(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_choice("grs_format", config.grs_format, ("jpg", "png"))
    for key in ("scale", "soil_scale"):
        check_scale(key, config[key])
    paste = instantiate(config.composite)
    if not isinstance(paste, Paste):
        raise UserError("task=render keeps each mask as it is, so it takes only composite=paste")
    checkpoint = read_checkpoint(config.checkpoint)
    device = pick_device(config.trainer.accelerator)
    generator = restore_model(checkpoint, RootGeneratorModel, device)
    colours = config.root_colour, config.ignore_colour
    masks = load_masks(Path(config.masks), 1.0, *colours)
    for mask in masks:
        if config.grs_format == "jpg" and max(mask.shape) > MAX_JPEG_SIDE:
            raise UserError(
                f"{mask.layer.path} is over JPEG's {MAX_JPEG_SIDE:,} pixels a side; "
                "add grs_format=png"
            )
    soils = load_pictures(Path(config.soils), config.soil_scale or 1.0, *colours)
    stems = output_stems([mask.layer.path for mask in masks], Path(config.masks))
    seen = ImageSet(checkpoint["seen"]) | images_of(masks + soils) | models_behind(masks + soils)

    run.begin()
    run.write_json(PROVENANCE, provenance_record("render", method_of(checkpoint, paste), seen))
    origin = Origin("render")
    for mask, stem in bar("rendering", list(zip(masks, stems, strict=True))):
        grt, grs = run.path / f"{stem}-grt.png", run.path / f"{stem}-grs.{config.grs_format}"
        if grt.exists() and grs.exists():
            continue
        seed = derive_seed("render", config.seed, mask.layer.digest)
        picture = transparent_roots(generator, mask.labels(), paste, seed, config.scale)
        release_scans()
        origin.write(grt, picture)
        lay_on_soil(picture, soils, paste, numpy_rng(seed))
        origin.write(grs, picture if config.grs_format == "jpg" else picture[..., :3])
    return {"data": {"images": len(masks)}}
