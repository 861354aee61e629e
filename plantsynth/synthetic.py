"""Datasets that `expand` and `generate` wrote, and the record of where they came from."""

from pathlib import Path

from plantsynth.errors import UserError
from plantsynth.files import read_csv, read_json
from plantsynth.provenance import Footprint

MANIFEST, PROVENANCE = "manifest.csv", "provenance.json"


def is_synthetic(folder: Path) -> bool:
    return (folder / PROVENANCE).is_file()


def read_synthetic(folder: Path, task: str) -> tuple[list[dict[str, str]], Footprint]:
    """The manifest's rows, and the real images that the generator had trained on."""
    if not is_synthetic(folder) or read_json(folder / PROVENANCE)["task"] != task:
        raise UserError(f"data.synthetic={folder} is not a folder that task={task} wrote")
    if not (folder / "results.json").exists():
        raise UserError(f"{folder} is unfinished; run its task={task} command again")
    # People weed out bad samples by deleting their files.
    rows = [row for row in read_csv(folder / MANIFEST) if (folder / row["image"]).exists()]
    return rows, Footprint(read_json(folder / PROVENANCE)["seen"])
