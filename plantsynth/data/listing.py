"""Which files under a path are images."""

import os
from pathlib import Path, PurePath

from plantsynth.common.errors import UserError

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"}


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_image(relative: PurePath) -> bool:
    return relative.suffix.lower() in IMAGE_SUFFIXES and not any(map(is_clutter, relative.parts))


def list_images(path: Path) -> list[Path]:
    """The file itself, or every image below a folder, sorted."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path} does not exist")
    found = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        if "config.yaml" in names:  # a run folder: its plots are not data
            subfolders[:] = set(subfolders) - {"figures", "wandb"}
        files = (Path(folder, name) for name in names)
        found += [file for file in files if is_image(file.relative_to(path))]
    if not found:
        raise UserError(f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return sorted(found)


def output_stems(files: list[Path], root: Path) -> list[Path]:
    """Each file's place under `root` without its suffix, for naming what is made from it."""
    stems: dict[Path, Path] = {}
    for file in files:
        stem = (Path(file.name) if file == root else file.relative_to(root)).with_suffix("")
        if stem in stems:
            raise UserError(f"{stems[stem]} and {file} would be written to one name; rename one")
        stems[stem] = file
    return list(stems)
