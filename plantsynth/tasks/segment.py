"""`task=segment`: a root mask for each image."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from plantsynth.common.errors import check_choice
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar, say
from plantsynth.data.images import check_scale
from plantsynth.data.inventory import images_to_segment
from plantsynth.data.listing import output_stems
from plantsynth.data.masks import mask_picture
from plantsynth.data.origins import PROVENANCE, Origin, method_of, provenance_record
from plantsynth.data.provenance import ImageSet
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import check_tiling, find_roots
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder


def segment(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_choice("root_colour", config.root_colour, ("white", "black"))
    check_scale("scale", config.scale)
    check_tiling(config.tile, config.overlap)
    checkpoint = read_checkpoint(config.checkpoint)
    segmenter = restore_model(checkpoint, SegmenterModel, pick_device(config.trainer.accelerator))
    found = images_to_segment(Path(config.images))
    say(found.tally())
    targets = [run.path / f"{stem}.png" for stem in output_stems(found.images, found.root)]
    levels = found.levels(checkpoint.get("data", {}).get("levels"))
    seen = ImageSet(checkpoint.get("seen", ())) | found.models_behind()

    run.begin()
    run.write_json("splits.json", {"files": found.record()})
    run.write_json(PROVENANCE, provenance_record("segment", method_of(checkpoint), seen))
    for file, target in bar("segmenting", list(zip(found.images, targets, strict=True))):
        if target.exists():
            continue
        pixels = found.read(file, levels)
        labels = find_roots(segmenter, pixels, config.scale, config.tile, config.overlap)
        del pixels
        origin = Origin("segment", found.spans(file), seen)
        origin.write(target, mask_picture(labels, config.root_colour))
    return {"data": {"images": len(found.images)}}
