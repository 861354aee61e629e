"""The photos in a folder of classes, or in a zip of one. A zip is read, and never unpacked."""

import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from plantsynth.common.errors import UserError
from plantsynth.data.listing import is_image, list_images

MAX_UNPACKED_BYTES = 200 * 2**30
MAX_MEMBER_BYTES = 4 * 2**30
DIVISIONS = {"train", "training", "test", "testing", "val", "valid", "validation"}


@dataclass(frozen=True)
class Photo:
    name: PurePosixPath
    folder: str | None  # its class's
    read: Callable[[], bytes]


@contextmanager
def open_photos(root: Path) -> Iterator[list[Photo]]:
    if not root.is_file():
        files = list_images(root)
        yield _classified({PurePosixPath(f.relative_to(root)): f.read_bytes for f in files}, root)
        return
    try:
        with zipfile.ZipFile(root) as archive:
            members = [m for m in archive.infolist() if is_image(_name(m)) and not m.is_dir()]
            sizes = [member.file_size for member in members]
            if sum(sizes) > MAX_UNPACKED_BYTES or max(sizes, default=0) > MAX_MEMBER_BYTES:
                raise UserError(f"{root} unpacks to over 200 GiB, or holds a file of over 4 GiB")
            if any(member.flag_bits & 1 for member in members):
                raise UserError(f"{root} has a password; unpack it first")
            yield _classified({_name(m): partial(archive.read, m) for m in members}, root)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise UserError(
            f"{root} is neither a folder of classes nor a sound zip: {error}"
        ) from error


def _name(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))


def _classified(readers: dict[PurePosixPath, Callable[[], bytes]], root: Path) -> list[Photo]:
    """The class is the first folder below any wrapping folders and any train/ or test/."""
    folders = {
        name: [part for part in name.parts[:-1] if part.lower() not in DIVISIONS]
        for name in readers
    }
    placed = [parts for parts in folders.values() if parts]
    if not placed:
        raise UserError(f"{root} needs one folder of images for each class")
    depth = 0
    while len({parts[depth] for parts in placed}) == 1:
        deeper = [parts for parts in placed if len(parts) > depth + 1]
        if 2 * len(deeper) <= len(placed) and len({parts[depth + 1] for parts in deeper}) < 2:
            break
        placed, depth = deeper, depth + 1
    return [
        Photo(
            name,
            unicodedata.normalize("NFC", parts[depth]) if parts[depth:] else None,
            readers[name],
        )
        for name, parts in sorted(folders.items())
    ]
