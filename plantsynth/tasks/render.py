"""`task=render`: whole masks to roots on a clear background (GRT) and on soil (GRS)."""

from pathlib import Path
from typing import Any

from hydra.utils import instantiate
from omegaconf import DictConfig

from plantsynth.errors import check_choice
from plantsynth.hardware import pick_device
from plantsynth.imaging.io import write_image
from plantsynth.imaging.scans import load_masks, load_pictures, release_scans
from plantsynth.listing import output_stems
from plantsynth.progress import bar
from plantsynth.randomness import derive_seed, numpy_rng
from plantsynth.rendering import lay_on_soil, transparent_roots
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder
from plantsynth.training.roles import RootPainter


def render(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_choice("grs_format", config.grs_format, ("jpg", "png"))
    device = pick_device(config.trainer.accelerator)
    painter = restore_model(read_checkpoint(config.checkpoint), RootPainter, device)
    paste = instantiate(config.composite)
    masks = load_masks(Path(config.masks), root_colour=config.root_colour)
    soils = load_pictures(Path(config.soils), config.soil_scale, config.root_colour)
    stems = output_stems([mask.layer.path for mask in masks], Path(config.masks))

    run.begin()
    for mask, stem in bar("rendering", list(zip(masks, stems, strict=True))):
        grt, grs = run.path / f"{stem}-grt.png", run.path / f"{stem}-grs.{config.grs_format}"
        if grt.exists() and grs.exists():
            continue
        seed = derive_seed("render", config.seed, mask.layer.digest)
        picture = transparent_roots(painter, mask.labels(), paste, seed, config.scale)
        release_scans()
        write_image(grt, picture)
        lay_on_soil(picture, soils, paste, numpy_rng(seed))
        write_image(grs, picture if config.grs_format == "jpg" else picture[..., :3])
    return {"data": {"images": len(masks)}}
