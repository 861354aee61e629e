"""`task=render`: whole masks to roots on a clear background (GRT) and on soil (GRS)."""

from pathlib import Path
from typing import Any

from hydra.utils import instantiate
from omegaconf import DictConfig

from plantsynth.common.errors import check_choice
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar
from plantsynth.common.randomness import derive_seed, numpy_rng
from plantsynth.data.images import write_image
from plantsynth.data.listing import output_stems
from plantsynth.data.scans import load_masks, load_pictures, release_scans
from plantsynth.inference.rendering import lay_on_soil, transparent_roots
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder


def render(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_choice("grs_format", config.grs_format, ("jpg", "png"))
    device = pick_device(config.trainer.accelerator)
    generator = restore_model(read_checkpoint(config.checkpoint), RootGeneratorModel, device)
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
        picture = transparent_roots(generator, mask.labels(), paste, seed, config.scale)
        release_scans()
        write_image(grt, picture)
        lay_on_soil(picture, soils, paste, numpy_rng(seed))
        write_image(grs, picture if config.grs_format == "jpg" else picture[..., :3])
    return {"data": {"images": len(masks)}}
