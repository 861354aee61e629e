"""`task=segment`: a root mask for each image."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from plantsynth.common.errors import check_choice
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar
from plantsynth.data.images import check_readable, read_rgb, write_image
from plantsynth.data.listing import output_stems
from plantsynth.data.masks import mask_picture
from plantsynth.data.pairs import sort_out
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import check_tiling, find_roots
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder


def segment(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_choice("root_colour", config.root_colour, ("white", "black"))
    check_tiling(config.tile, config.overlap)
    device = pick_device(config.trainer.accelerator)
    segmenter = restore_model(read_checkpoint(config.checkpoint), SegmenterModel, device)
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
