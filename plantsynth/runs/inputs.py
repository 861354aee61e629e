"""The files that a job reads."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.common.files import file_digest, text_digest
from plantsynth.data.class_folders import folder_classes
from plantsynth.data.listing import (
    TABLE_SUFFIXES,
    files_digest,
    images_digest,
    list_files,
    list_images,
    locate,
    name_in,
    select,
)

CHECKPOINT_KEYS = ("checkpoint", "init", "judge", "data.teacher", "data.fresh.checkpoint")
IMAGE_KEYS = (
    *("data.root", "data.unlabelled", "data.synthetic", "data.fresh.soils"),
    *("images", "masks", "soils", "test"),
)
PLAIN_BACKGROUNDS = ("black", "white", "transparent")  # any other is a folder
SELECTING_KEYS = ("data.images", "data.masks")  # folders or globs under data.root
PATH_KEYS = (
    *CHECKPOINT_KEYS,
    *IMAGE_KEYS,
    *SELECTING_KEYS,
    "data.labels",
    "runs",
    "ratings",
    "out",
)


def flatten(node: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in node.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def input_paths(config: Mapping[str, Any]) -> dict[str, Path]:
    """By their keys; several root folders are `data.root.0`, `data.root.1` and so on."""
    flat = flatten(config)
    paths: dict[str, Path] = {}
    for key in (*CHECKPOINT_KEYS, *IMAGE_KEYS):
        if key == "data.root" and isinstance(flat.get(key), list):
            paths |= {f"{key}.{number}": Path(str(each)) for number, each in enumerate(flat[key])}
        elif flat.get(key):
            paths[key] = Path(str(flat[key]))
    if flat.get("background", "black") not in PLAIN_BACKGROUNDS:
        paths["background"] = soil_folder(flat["background"])
    return paths


def soil_folder(background: object) -> Path:
    if not (folder := Path(str(background))).exists():
        plain = ", ".join(PLAIN_BACKGROUNDS)
        raise UserError(f"background={background} is no folder of soil photos, nor one of: {plain}")
    return folder


def checkpoint_file(run_or_file: Path) -> Path:
    path = run_or_file / "checkpoints" / "last.ckpt" if run_or_file.is_dir() else run_or_file
    if not path.is_file():
        raise UserError(f"no checkpoint at {path}")
    return path


def input_digests(config: Mapping[str, Any]) -> dict[str, str]:
    """Each input by its content: moving it changes nothing, and editing it is noticed."""
    flat, paths = flatten(config), input_paths(config)
    digests = {
        key: file_digest(checkpoint_file(path)) if key in CHECKPOINT_KEYS else images_digest(path)
        for key, path in paths.items()
    }
    roots = [path for key, path in paths.items() if key.startswith("data.root")]
    for key in SELECTING_KEYS:
        if flat.get(key):
            digests[key] = text_digest(*(files_digest(r, select(r, key, flat[key])) for r in roots))
    if "data.labels" in flat and len(roots) == 1:
        digests |= _table_digest(roots[0], flat["data.labels"])
    return digests


def data_digests(config: Mapping[str, Any]) -> tuple[str, ...]:
    """Of `data.root`, from a run folder's config."""
    return tuple(value for key, value in config["inputs"].items() if key.startswith("data.root"))


def _table_digest(root: Path, labels: str | None) -> dict[str, str]:
    """Of the table that is named, or else of those that must stand in for class folders."""
    if labels:
        file = locate(root, labels)  # if it is inside a zip, the zip's digest covers it
        return {"data.labels": file_digest(file) if file and file.is_file() else labels}
    tables = [file for file in list_files(root)[0] if file.suffix.lower() in TABLE_SUFFIXES]
    with suppress(UserError):  # the reader says what is wrong with the folders
        photos = [PurePosixPath(name_in(root, file)) for file in list_images(root)]
        if tables and len(set(folder_classes(photos).values())) < 2:
            return {"data.labels": files_digest(root, tables)}
    return {}
