"""`task=segment`: a root mask and an overlay for each image, and a table of traits."""

from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from plantsynth.common.errors import check_choice
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar, say
from plantsynth.data.images import Pixels, check_scale, read_rgb
from plantsynth.data.inventory import images_to_segment
from plantsynth.data.listing import name_in, output_stems
from plantsynth.data.masks import mask_picture
from plantsynth.data.origins import PROVENANCE, Origin, method_of, provenance_record
from plantsynth.data.provenance import ImageSet
from plantsynth.inference.measuring import TraitTable, is_verified
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import check_tiling, find_roots
from plantsynth.metrics.traits import TraitMeter
from plantsynth.plots.overlays import reduced
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder


def segment(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_choice("root_colour", config.root_colour, ("white", "black"))
    check_scale("scale", config.scale)
    check_tiling(config.tile, config.overlap)
    meter = TraitMeter(config.dpi, config.diameter_ranges)
    checkpoint = read_checkpoint(config.checkpoint)
    segmenter = restore_model(checkpoint, SegmenterModel, pick_device(config.trainer.accelerator))
    found = images_to_segment(Path(config.images))
    say(found.tally())
    stems = output_stems(found.images, found.root)
    levels = found.levels(checkpoint.get("data", {}).get("levels"))
    seen = ImageSet(checkpoint.get("seen", ())) | found.models_behind()

    run.begin()
    run.write_json("splits.json", {"files": found.record()})
    run.write_json(PROVENANCE, provenance_record("segment", method_of(checkpoint), seen))
    table = TraitTable(run.path, meter, is_verified(checkpoint))
    for file, stem in bar("segmenting", list(zip(found.images, stems, strict=True))):
        pixels, target = found.read(file, levels), run.path / f"{stem}.png"
        image = reduced(pixels)
        if target.exists():  # from before an interruption
            del pixels
            labels = _read_back(target, config.root_colour)
        else:
            labels = find_roots(segmenter, pixels, config.scale, config.tile, config.overlap)
            del pixels
            origin = Origin("segment", found.spans(file), seen)
            origin.write(target, mask_picture(labels, config.root_colour))
        table.add(name_in(found.root, file), stem, labels.view(bool), image)
    return table.write()


def _read_back(mask: Path, root_colour: str) -> Pixels:
    return (read_rgb(mask)[..., 0] == (255 if root_colour == "white" else 0)).view(np.uint8)
