"""`task=classify`: the class of each new photo, and a sheet of the least certain ones."""

import heapq
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from omegaconf import DictConfig

from plantsynth.common.cores import usable_cores
from plantsynth.common.errors import UserError, check_count
from plantsynth.common.files import atomic, csv_text
from plantsynth.common.hardware import pick_device
from plantsynth.common.progress import bar, say
from plantsynth.common.ranks import batches
from plantsynth.data.depth import Levels
from plantsynth.data.images import Pixels, resize, write_image
from plantsynth.data.inventory import tally
from plantsynth.data.photos import Photos, open_photos
from plantsynth.data.plant_frames import NO_PLANT, headers_of, levels_in, read_photo
from plantsynth.inference.classifying import Classifier, Prediction
from plantsynth.inference.roles import ClassifierModel
from plantsynth.plots.grids import captioned_sheet
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.folder import RunFolder

BATCH_SIZE, MOST_THREADS = 32, 8
THUMBNAIL = 168


class Doubt(NamedTuple):
    confidence: float
    file: PurePosixPath
    name: str


def classify(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    check_count("least_certain", config.least_certain, 1, 1000)
    checkpoint = read_checkpoint(config.checkpoint)
    model = restore_model(checkpoint, ClassifierModel, pick_device(config.trainer.accelerator))
    classifier = Classifier(model, checkpoint)
    if not classifier.is_calibrated:
        say("This model had no labels to calibrate on, so its confidences are no probabilities")
    root = Path(config.images)
    with open_photos(root, None, real_only=False) as photos:
        say(tally(root, {"photo(s)": photos.unlabelled}, photos.left_out))
        levels = levels_in(photos, headers_of(photos, photos.unlabelled))

        run.begin()
        counts = Counter[str]()
        doubts: list[Doubt] = []
        damaged: list[str] = []
        with atomic(run.path / "predictions.csv") as table:
            table.write(csv_text([("file", "class", "confidence")]).encode())
            for batch in _predictions(classifier, photos, levels, damaged):
                rows = [(str(file), p.name, round(p.confidence, 4)) for file, p in batch]
                table.write(csv_text(rows).encode())
                counts.update(p.name for _, p in batch)
                doubts += [
                    Doubt(p.confidence, f, p.name) for f, p in batch if str(f) not in damaged
                ]
                doubts = heapq.nsmallest(config.least_certain, doubts)
        if not doubts:
            raise UserError(f"no photo in {root} can be read")
        run.write_json("splits.json", {"left_out": photos.left_out | {"damaged": sorted(damaged)}})
        write_image(run.figures / "least_certain.png", _sheet(doubts, photos, levels))

    if counts[""]:
        say(f"{counts['']} photo(s) have no class: they are damaged, or no plant was found in them")
    say(f"Wrote {run.path / 'predictions.csv'}. Look at {run.figures / 'least_certain.png'}")
    classes = {name: counts[name] for name in model.classes}
    return {
        "data": {"images": counts.total(), "classes": classes, "without_class": counts[""]},
        "notes": {"calibrated": classifier.is_calibrated},
    }


def _predictions(
    classifier: Classifier, photos: Photos, levels: Levels, damaged: list[str]
) -> Iterator[list[tuple[PurePosixPath, Prediction]]]:
    """A file that breaks off after its header goes to `damaged`, and does not end a long job."""

    def square(file: PurePosixPath) -> Pixels | None:
        try:
            return classifier.frame.of(read_photo(photos, file, levels))
        except UserError as error:
            say(f"{error}; it gets no class")
            damaged.append(str(file))
            return None

    with ThreadPoolExecutor(min(MOST_THREADS, usable_cores())) as pool:
        for rows in bar("classifying", batches(len(photos.unlabelled), BATCH_SIZE)):
            files = photos.unlabelled[rows]
            found = classifier.predict(list(pool.map(square, files)), remember=True)
            yield list(zip(files, found, strict=True))


def _sheet(doubts: list[Doubt], photos: Photos, levels: Levels) -> Pixels:
    pictures = [resize(read_photo(photos, d.file, levels), THUMBNAIL, THUMBNAIL) for d in doubts]
    captions = [
        (f"{d.confidence:.0%} {d.name}" if d.name else NO_PLANT, str(d.file)) for d in doubts
    ]
    return captioned_sheet(pictures, captions)
