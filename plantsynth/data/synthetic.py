"""Datasets that `expand` and `generate` wrote, and the record of where they came from."""

from pathlib import Path
from typing import Any, NamedTuple

from plantsynth.common.errors import UserError
from plantsynth.common.files import read_csv, read_json
from plantsynth.data.provenance import ImageSet

MANIFEST, PROVENANCE = "manifest.csv", "provenance.json"


class Synthetic(NamedTuple):
    rows: list[dict[str, str]]  # of the manifest
    generator_saw: ImageSet
    recipe: str


def is_synthetic(folder: Path) -> bool:
    return (folder / PROVENANCE).is_file()


def recipe_of(checkpoint: dict[str, Any] | None, compositor: object = None) -> str:
    """In a few words, such as `cyclegan, paste`."""
    source = checkpoint["config"]["labels"]["experiment"] if checkpoint else "cut-outs"
    return f"{source}, {type(compositor).__name__.lower()}" if compositor else source


def read_synthetic(folder: Path, task: str) -> Synthetic:
    provenance = read_json(folder / PROVENANCE) if is_synthetic(folder) else {}
    if provenance.get("task") != task:
        raise UserError(f"data.synthetic={folder} is not a folder that task={task} wrote")
    if not (folder / "results.json").exists():
        raise UserError(f"{folder} is unfinished; run its task={task} command again")
    # People weed out bad samples by deleting their files.
    rows = [row for row in read_csv(folder / MANIFEST) if (folder / row["image"]).exists()]
    return Synthetic(rows, ImageSet(provenance["seen"]), provenance["recipe"])
