"""`task=measure`: a table of root traits from any masks."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from plantsynth.common.progress import bar, say
from plantsynth.data.inventory import some, sort_out
from plantsynth.data.listing import output_stems
from plantsynth.data.masks import ROOT, UNKNOWN
from plantsynth.data.regions import release_scans
from plantsynth.data.scans import load_masks
from plantsynth.inference.measuring import UNVERIFIED, TraitTable
from plantsynth.metrics.traits import TraitMeter
from plantsynth.plots.overlays import reduced
from plantsynth.runs.folder import RunFolder, read_config


def measure(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    meter, root = TraitMeter(config.dpi, config.diameter_ranges), Path(config.masks)
    made = _segmentation_run(root)
    root_colour = (
        made["root_colour"] if made and config.root_colour == "auto" else config.root_colour
    )
    masks = load_masks(root, 1.0, root_colour, config.ignore_colour)
    stems = output_stems([mask.layer.path for mask in masks], root)
    found = sort_out(root)
    image_of = {mask: image for image, mask in found.mask_of.items()}
    folders = {folder for mask in masks for folder in mask.layer.path.absolute().parents}
    table = TraitTable(run.path, meter, not any((f / UNVERIFIED).exists() for f in folders))

    run.begin()
    partial = []
    for mask, stem in bar("measuring", list(zip(masks, stems, strict=True))):
        file, labels = image_of.get(mask.layer.path), mask.labels()
        image = reduced(found.read(file)) if file else None
        table.add(mask.name, stem, labels == ROOT, image, mask.traced_length)
        partial += [mask.name] if labels.max() == UNKNOWN else []
        release_scans()
    if partial:
        say(f"Unlabelled parts of {some(partial)} count as soil, so roots there are not measured")
    return table.write()


def _segmentation_run(path: Path) -> dict[str, Any] | None:
    """The config of the `task=segment` that wrote this file or folder, if one did."""
    configs = map(read_config, (p for p in (path, *path.absolute().parents) if p.is_dir()))
    nearest = next(filter(None, configs), None)
    return nearest if nearest and nearest["task"]["name"] == "segment" else None
