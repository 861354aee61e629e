"""The files that a job reads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.common.files import file_digest, text_digest
from plantsynth.common.progress import threaded
from plantsynth.data.listing import list_images

CHECKPOINT_KEYS = ("checkpoint", "judge", "data.fresh.checkpoint")
IMAGE_KEYS = ("data.root", "data.synthetic", "data.fresh.soils", "images", "masks", "soils", "test")
PATH_KEYS = (*CHECKPOINT_KEYS, *IMAGE_KEYS, "runs", "ratings", "out")


def flatten(node: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in node.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def input_paths(config: Mapping[str, Any]) -> dict[str, Path]:
    flat = flatten(config)
    return {key: Path(flat[key]) for key in (*CHECKPOINT_KEYS, *IMAGE_KEYS) if flat.get(key)}


def checkpoint_file(run_or_file: Path) -> Path:
    path = run_or_file / "checkpoints" / "last.ckpt" if run_or_file.is_dir() else run_or_file
    if not path.is_file():
        raise UserError(f"no checkpoint at {path}")
    return path


def input_digests(config: Mapping[str, Any]) -> dict[str, str]:
    """Each input by its content: moving it changes nothing, and editing it is noticed."""
    return {
        key: file_digest(checkpoint_file(path)) if key in CHECKPOINT_KEYS else images_digest(path)
        for key, path in input_paths(config).items()
    }


def images_digest(path: Path) -> str:
    files = list_images(path)
    names = [file.relative_to(path).as_posix() for file in files]
    return text_digest(names, threaded("checking files", file_digest, files))
