"""`task=suggest`: the crops most worth labelling, as a RootPainter project."""

from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from plantsynth.common.errors import check_count
from plantsynth.common.files import Row, text_digest, write_csv, write_json
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar, say
from plantsynth.data.images import Pixels, check_scale
from plantsynth.data.inventory import images_to_segment
from plantsynth.data.listing import name_in
from plantsynth.data.origins import Origin
from plantsynth.data.pictures import picture
from plantsynth.data.provenance import ImageSet, Span
from plantsynth.inference.roles import SegmenterModel
from plantsynth.inference.scanning import find_roots, root_probabilities
from plantsynth.inference.suggesting import Crop, choose_crops, doubtful_crops
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder

PROJECT_FOLDERS = ("annotations/train", "annotations/val", "models", "messages", "logs")
# RootPainter's colours for soil and root in a segmentation.
SEGMENTATION_COLOURS = np.array([[0, 0, 0, 0], [0, 255, 255, 178]], np.uint8)


def suggest(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_count("count", config.count)
    check_count("size", config.size, 64, 4096)
    check_scale("scale", config.scale)
    suggester = Suggester(config)
    files = bar("searching", suggester.files)
    crops = choose_crops([c for file in files for c in suggester.crops_of(file)], config.count)
    if len(crops) < config.count:
        say(f"The images have room for only {len(crops)} crop(s) of size={config.size}")

    run.begin()
    # Another round gets another name, so that both can lie in one sync folder.
    name = f"plantsynth-{text_digest(crops)[:6]}"
    dataset, project = run.path / "datasets" / name, run.path / "projects" / name
    rows = sorted(suggester.write(crops, dataset, project), key=lambda row: row["rank"])
    for folder in (*(project / each for each in PROJECT_FOLDERS), run.path / "instructions"):
        folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "name": name,
        "dataset": name,
        "original_model_file": "random weights",
        "location": f"projects/{name}",
        "file_names": [row["crop"] for row in rows],
    }
    write_json(project / f"{name}.seg_proj", settings)
    write_csv(run.path / "crops.csv", rows)
    say(
        f"In RootPainter, make {run.path} the sync directory and open {name}.seg_proj.\n"
        "Paint roots red and soil green, and then train with "
        f"data.root='[{config.images},{run.path}]'"
    )
    return {"data": {"images": len(suggester.files), "crops": len(crops)}}


class Suggester:
    """Finds crops in the images that have no mask, or in all if each has one.

    Args:
        config: The task's.
    """

    def __init__(self, config: DictConfig) -> None:
        checkpoint = read_checkpoint(config.checkpoint)
        device = pick_device(config.trainer.accelerator)
        self.config, self.model = config, restore_model(checkpoint, SegmenterModel, device)
        self.found = found = images_to_segment(Path(config.images))
        say(found.tally())
        self.files = [file for file in found.images if file not in found.mask_of] or found.images
        self.levels = found.levels(checkpoint.get("data", {}).get("levels"))
        self.seen = ImageSet(checkpoint.get("seen", ()))
        self.labelled = ImageSet(span for span in self.seen if span.labelled)

    def crops_of(self, file: Path) -> Iterator[Crop]:
        probability = root_probabilities(self.model, self._read(file), self.config.scale)
        for crop in islice(doubtful_crops(file, probability, self.config.size), self.config.count):
            spans = self._spans(crop)
            is_labelled = self.labelled.touches(spans, places=False)
            yield crop._replace(group=spans[0].place or spans[0].digest, is_labelled=is_labelled)

    def write(self, crops: list[Crop], dataset: Path, project: Path) -> Iterator[Row]:
        """Each crop records its source, so that it stays on that image's side of every split.

        RootPainter moves on only from an image that has a segmentation, so each gets the model's.
        """
        ranked = sorted(enumerate(crops, start=1), key=lambda each: each[1].file)
        for file, own in groupby(ranked, key=lambda each: each[1].file):
            whole = self._read(file)
            for rank, crop in own:
                name, spans = f"{file.stem}_{rank:03}.png", self._spans(crop)
                pixels = np.ascontiguousarray(whole[crop.rows, crop.columns])
                Origin("suggest", spans).write(dataset / name, pixels)
                roots = SEGMENTATION_COLOURS[find_roots(self.model, pixels, self.config.scale)]
                Origin("segment", spans, self.seen).write(project / "segmentations" / name, roots)
                yield {
                    "rank": rank,
                    "crop": name,
                    "source": name_in(self.found.root, file),
                    "x": crop.columns.start,
                    "y": crop.rows.start,
                    "width": pixels.shape[1],
                    "height": pixels.shape[0],
                    "doubt": round(crop.doubt, 4),
                }

    def _read(self, file: Path) -> Pixels:
        return self.found.read(file, self.levels)

    def _spans(self, crop: Crop) -> list[Span]:
        height = picture(crop.file).shape[0]
        top, bottom = crop.rows.start / height, crop.rows.stop / height
        return [span.part(top, bottom) for span in self.found.spans(crop.file)]
