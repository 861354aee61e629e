"""Labels for detectors, in COCO's format and in YOLO's."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from plantsynth.common.files import atomic, write_text
from plantsynth.data.images import Mask

Record = dict[str, Any]


def coco_annotation(image_id: int, label: int, box: Sequence[int], mask: Mask) -> Record:
    """All but its `id`. The mask is run lengths, since polygons lose holes and thin leaves."""
    pixels = mask.ravel(order="F")
    changes = np.flatnonzero(np.diff(pixels, prepend=False))
    counts = np.diff(changes, prepend=0, append=len(pixels)).tolist()
    return {
        "image_id": image_id,
        "category_id": label + 1,  # many readers keep 0 for the background
        "bbox": list(box),
        "area": int(mask.sum()),
        "iscrowd": 0,
        "segmentation": {"size": list(mask.shape), "counts": counts},
    }


def write_coco(
    path: Path, classes: Sequence[str], images: list[Record], annotations: Iterable[Record]
) -> None:
    """Numbers the annotations, and holds only one of them at a time."""
    head = {
        "info": {"description": "Synthetic scenes from plantsynth"},
        "licenses": [],
        "categories": [{"id": label, "name": name} for label, name in enumerate(classes, 1)],
        "images": images,
    }
    with atomic(path) as file:
        file.write(json.dumps(head).removesuffix("}").encode() + b', "annotations": [')
        for number, annotation in enumerate(annotations, 1):
            text = json.dumps({"id": number} | annotation, separators=(",", ":"))
            file.write(f"{',' * (number > 1)}\n{text}".encode())
        file.write(b"\n]}\n")


def yolo_lines(labels: Sequence[int], boxes: Sequence[Sequence[int]], size: int) -> str:
    """For each box its class, and its centre, width and height as shares of a square picture."""
    return "".join(
        f"{label} {(x + w / 2) / size:.6f} {(y + h / 2) / size:.6f} {w / size:.6f} {h / size:.6f}\n"
        for label, (x, y, w, h) in zip(labels, boxes, strict=True)
    )


def write_yolo_dataset(path: Path, classes: Sequence[str]) -> None:
    record = {"train": "images", "val": "real/images", "names": dict(enumerate(classes))}
    advice = "# Set val to labelled real photos. A score on these scenes says nothing of a field.\n"
    write_text(path, advice + yaml.safe_dump(record, sort_keys=False, allow_unicode=True))
