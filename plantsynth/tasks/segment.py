"""`task=segment`: a root mask for each image."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from plantsynth.errors import check_choice
from plantsynth.hardware import pick_device
from plantsynth.imaging.io import check_readable, read_rgb, write_image
from plantsynth.imaging.masks import mask_picture
from plantsynth.imaging.pairs import sort_out
from plantsynth.listing import output_stems
from plantsynth.progress import bar
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder
from plantsynth.scanning import check_tiling, find_roots
from plantsynth.training.roles import Segmenter


def segment(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_choice("root_colour", config.root_colour, ("white", "black"))
    check_tiling(config.tile, config.overlap)
    device = pick_device(config.trainer.accelerator)
    segmenter = restore_model(read_checkpoint(config.checkpoint), Segmenter, device)
    root = Path(config.images)
    images, masks = sort_out(root)
    files = images or masks
    targets = [run.path / f"{stem}.png" for stem in output_stems(files, root)]
    waiting = [(file, out) for file, out in zip(files, targets, strict=True) if not out.exists()]
    check_readable([file for file, _ in waiting[1:]])  # the first is about to be read anyway

    for number, (file, target) in enumerate(bar("segmenting", waiting)):
        pixels = read_rgb(file)
        if number == 0:
            run.begin()
        labels = find_roots(segmenter, pixels, config.scale, config.tile, config.overlap)
        del pixels
        write_image(target, mask_picture(labels, config.root_colour))
    return {"data": {"images": len(files)}}
