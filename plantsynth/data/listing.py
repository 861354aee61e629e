"""The files under a path, and which of them are images."""

import glob
import os
from collections import defaultdict
from pathlib import Path, PurePath

from plantsynth.common.errors import UserError
from plantsynth.common.files import file_digest, text_digest
from plantsynth.common.progress import threaded

IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif"),
    *(".avif", ".gif", ".jp2", ".ppm", ".pgm", ".pbm"),
}
TABLE_SUFFIXES = {".csv", ".tsv"}
TRACING_SUFFIX = ".rsml"
RUN_PICTURES = {"figures", "overlays", "wandb"}

LeftOut = defaultdict[str, list[Path]]  # files, by the reason


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_image(relative: PurePath) -> bool:
    return relative.suffix.lower() in IMAGE_SUFFIXES and not any(map(is_clutter, relative.parts))


def is_tracing(file: PurePath) -> bool:
    return file.suffix.lower() == TRACING_SUFFIX


def list_files(path: Path) -> tuple[list[Path], LeftOut]:
    """The file itself or every file below a folder, sorted; and what was passed over."""
    passed: LeftOut = defaultdict(list)
    if path.is_file():
        return [path], passed
    if not path.is_dir():
        raise UserError(f"{path} does not exist")
    found = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        here = Path(folder)
        for name in sorted(subfolders + names):
            entry = here / name
            if is_clutter(name):
                passed["hidden"].append(entry)
            elif name in RUN_PICTURES and "config.yaml" in names:
                passed["a run's figures"].append(entry)
            elif name not in subfolders:
                found.append(entry)
                continue
            elif _leads_back(entry, path):
                passed["a link that leads in a circle"].append(entry)
            else:
                continue
            if name in subfolders:
                subfolders.remove(name)
    return sorted(found), passed


def _leads_back(folder: Path, root: Path) -> bool:
    above = (parent for parent in folder.parents if parent.is_relative_to(root))
    return folder.is_symlink() and any(a.resolve().is_relative_to(folder.resolve()) for a in above)


def list_images(path: Path) -> list[Path]:
    """The file itself, or every image and tracing below a folder, sorted."""
    files, _ = list_files(path)
    found = [f for f in files if f == path or is_image(PurePath(f.name)) or is_tracing(f)]
    if not found:
        raise UserError(f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return found


def images_digest(path: Path) -> str:
    return files_digest(path, list_images(path))


def files_digest(root: Path, files: list[Path]) -> str:
    """Of their names and content: moving them all changes nothing, and editing one is noticed."""
    names = ["." if file == root else name_in(root, file) for file in files]
    return text_digest(names, threaded("checking files", file_digest, files))


def locate(root: Path, path: str) -> Path | None:
    """A path counts from `root` if it is there, and else from the working folder."""
    return next((place for place in (root / path, Path(path)) if place.exists()), None)


def select(root: Path, key: str, pattern: str) -> list[Path]:
    """The images and tracings in a folder, or that match a glob. Both count from `root`."""
    pattern = str(pattern)
    if place := locate(root, pattern):
        places = [place]
    else:
        anywhere = pattern if "/" in pattern else f"**/{pattern}"
        matches = glob.iglob(anywhere, root_dir=root, recursive=True)  # noqa: PTH207
        places = [root / match for match in matches]
    files = {file for place in places for file in list_files(place)[0]}
    found = [f for f in files if is_image(PurePath(name_in(root, f))) or is_tracing(f)]
    if not found:
        raise UserError(f"{key}={pattern} matches no image in {root}")
    return sorted({_spelt_from(root, file) for file in found})


def _spelt_from(root: Path, file: Path) -> Path:
    """One spelling for a file under `root`, whether its path was given as absolute or relative."""
    whole, base = (Path(os.path.normpath(path.absolute())) for path in (file, root))
    return root / whole.relative_to(base) if whole.is_relative_to(base) else whole


def name_in(root: Path, file: Path) -> str:
    """The file's path from `root`, as lists and messages give it."""
    if file == root:
        return file.name
    if file.is_relative_to(root) and ".." not in file.relative_to(root).parts:
        return file.relative_to(root).as_posix()
    return "/".join(part for part in PurePath(os.path.relpath(file, root)).parts if part != "..")


def output_stems(files: list[Path], root: Path) -> list[Path]:
    """Each file's place under `root` without its suffix, for naming what is made from it."""
    stems: dict[Path, Path] = {}
    for file in files:
        stem = Path(name_in(root, file)).with_suffix("")
        if stem in stems:
            raise UserError(f"{stems[stem]} and {file} would be written to one name; rename one")
        stems[stem] = file
    return list(stems)
