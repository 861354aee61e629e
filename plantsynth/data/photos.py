"""The photos in a folder or a zip, each with its class. A zip is read, and never unpacked."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.data.class_folders import Classes, folder_classes, is_in_mask_folder
from plantsynth.data.class_tables import Table, read_table
from plantsynth.data.images import Header, read_header
from plantsynth.data.inventory import SYNTHETIC, some
from plantsynth.data.listing import (
    RUN_PICTURES,
    TABLE_SUFFIXES,
    images_digest,
    is_clutter,
    is_image,
    list_files,
    list_images,
    locate,
    name_in,
)
from plantsynth.data.origins import PROVENANCE, Origins

MAX_UNPACKED_BYTES = 200 * 2**30
MAX_MEMBER_BYTES = 4 * 2**30
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1

Readers = dict[PurePosixPath, Callable[[], bytes]]


@dataclass(frozen=True)
class ClassKeys:
    """What the user has said about the classes.

    Args:
        labels: A CSV file that gives each photo's class.
        label_column: The heading of its column of classes.
        classes: The folders that are classes.
    """

    labels: str | None = None
    label_column: str | None = None
    classes: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.classes is not None and (self.labels or isinstance(self.classes, str | int)):
            raise UserError(
                "data.classes is a list of folders, as in [a,b], in place of data.labels"
            )


@dataclass(frozen=True)
class Photos:
    """Every file of a dataset.

    Args:
        root: The folder or zip.
        readers: Each gives a file's content.
        classes: Of the labelled photos.
        unlabelled: The photos that have no class.
        left_out: The other files, by the reason.
    """

    root: Path
    readers: Readers
    classes: Classes
    unlabelled: list[PurePosixPath]
    left_out: dict[str, list[str]]

    @cached_property
    def digest(self) -> str:
        return images_digest(self.root)

    def header(self, name: PurePosixPath) -> Header:
        return read_header(self.root / name, self.readers[name]())


@contextmanager
def open_photos(root: Path, keys: ClassKeys | None, real_only: bool = True) -> Iterator[Photos]:
    """With no `keys` every photo is unlabelled. `real_only` leaves out synthetic folders."""
    if not root.is_file() or (keys is None and is_image(PurePosixPath(root.name))):
        list_images(root)
        files, passed = list_files(root)
        origins = Origins()
        folders = {f for f in {f.parent for f in files} if real_only and origins.of_folder(f)}
        made = {file for file in files if file.parent in folders}
        left_out = {why: [name_in(root, file) for file in each] for why, each in passed.items()}
        left_out[SYNTHETIC] = [name_in(root, file) for file in sorted(made)]
        readers = {PurePosixPath(name_in(root, f)): f.read_bytes for f in files if f not in made}
        yield _classified(root, dict(readers), left_out, keys)
        return
    try:
        with zipfile.ZipFile(root) as archive:
            yield _classified(root, *_members(root, archive, real_only), keys)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise UserError(f"{root} is neither a folder of photos nor a sound zip: {error}") from error


def _members(
    root: Path, archive: zipfile.ZipFile, real_only: bool
) -> tuple[Readers, dict[str, list[str]]]:
    members = {_name(member): member for member in archive.infolist() if not member.is_dir()}
    sizes = [member.file_size for member in members.values()]
    if sum(sizes) > MAX_UNPACKED_BYTES or max(sizes, default=0) > MAX_MEMBER_BYTES:
        raise UserError(f"{root} unpacks to over 200 GiB, or holds a file of over 4 GiB")
    if any(member.flag_bits & ENCRYPTED_FLAG for member in members.values()):
        raise UserError(f"{root} has a password; unpack it first")
    made = {name.parent for name in members if real_only and name.name == PROVENANCE}
    figures = {n.parent / each for n in members if n.name == "config.yaml" for each in RUN_PICTURES}
    readers: Readers = {}
    left_out = defaultdict(list)
    for name, member in sorted(members.items()):
        if any(map(is_clutter, name.parts)):
            left_out["hidden"].append(str(name))
        elif not made.isdisjoint(name.parents):
            left_out[SYNTHETIC].append(str(name))
        elif not figures.isdisjoint(name.parents):
            left_out["a run's figures"].append(str(name))
        else:
            readers[name] = partial(archive.read, member)
    return readers, left_out


def _name(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & UTF8_FLAG:  # macOS and Linux write UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/").lstrip("/"))


def _classified(
    root: Path, readers: Readers, left_out: dict[str, list[str]], keys: ClassKeys | None
) -> Photos:
    images = sorted(name for name in readers if is_image(name))
    is_named = keys is not None and bool(keys.classes)
    photos = [name for name in images if is_named or not is_in_mask_folder(name)] or images
    if not photos:
        cause = "is synthetic; pass it as data.synthetic instead"
        raise UserError(f"{root} {cause if left_out.get(SYNTHETIC) else 'holds no images'}")
    classes, table = _classes(root, readers, photos, keys) if keys else ({}, None)
    if keys and len(set(classes.values())) < 2:
        raise UserError(_why_no_classes(root, readers, photos, classes, table))
    if table:
        say(f"The classes come from {table.name}")
        left_out[f"named in {table.name}, but not found"] = table.strays
    left_out["in a folder of masks"] = [str(name) for name in sorted(set(images) - set(photos))]
    left_out["not an image that can be read"] = [str(n) for n in readers if not is_image(n)]
    unlabelled = [photo for photo in photos if photo not in classes]
    reasons = {why: names for why, names in left_out.items() if names}
    return Photos(root, readers, dict(sorted(classes.items())), unlabelled, reasons)


def _classes(
    root: Path, readers: Readers, photos: list[PurePosixPath], keys: ClassKeys
) -> tuple[Classes, Table | None]:
    heading = None if keys.label_column is None else str(keys.label_column)
    if keys.labels:
        table = _named_table(root, readers, photos, keys.labels)
        return table.classes(heading), table
    by_folder = folder_classes(photos, [str(name) for name in keys.classes or ()])
    files = [] if keys.classes else [n for n in readers if n.suffix.lower() in TABLE_SUFFIXES]
    tables = [table for n in files if (table := read_table(n, readers[n](), photos)).rows]
    tables.sort(key=lambda table: -len(table.photos()))
    if len(set(by_folder.values())) > 1:
        if heading:
            raise UserError("data.label_column needs data.labels=FILE.csv")
        for table in tables:
            if any(_differs(table, column, by_folder) for column in table.class_columns()):
                raise UserError(
                    f"{table.name} and the folders of {root} give different classes; add "
                    f"data.labels={table.name}, or name the folders with data.classes=[a,b]"
                )
        return by_folder, None
    if not tables:
        return by_folder, None
    classes = tables[0].classes(heading)
    for other in tables[1:]:  # a subset of the first, such as train.csv beside all.csv, is harmless
        if not other.classes(heading).items() <= classes.items():
            names = some([table.name for table in tables])
            raise UserError(f"{names} all name photos in {root}; choose with data.labels=FILE.csv")
    return classes, tables[0]


def _named_table(root: Path, readers: Readers, photos: list[PurePosixPath], labels: str) -> Table:
    name = PurePosixPath(labels)
    if name in readers:
        content = readers[name]()
    elif (file := locate(root, labels)) and file.is_file():
        content = file.read_bytes()
    else:
        raise UserError(f"data.labels={labels} is not a file, here or in {root}")
    table = read_table(name, content, photos)
    if not table.rows:
        raise UserError(
            f"data.labels={labels} must be a CSV file with a column of classes, and one that "
            f"names photos in {root}, such as {photos[0]}"
        )
    return table


def _differs(table: Table, column: int, by_folder: Classes) -> bool:
    """Whether some class of the table is spread over folders that hold other classes too."""
    both = {(by_folder.get(p[0]), row[column].casefold()) for p, row in table.rows if len(p) == 1}
    both = {(folder, name) for folder, name in both if folder and name}
    return len(both) > max(len({folder for folder, _ in both}), len({name for _, name in both}))


def _why_no_classes(
    root: Path, readers: Readers, photos: list[PurePosixPath], classes: Classes, table: Table | None
) -> str:
    stems = {photo.stem for photo in photos}
    beside = {name.suffix.lower() for name in readers if name.stem in stems}
    beside |= {
        ".json" for name in readers if name.suffix == ".json" and "coco" in name.name.lower()
    }
    beside |= {".json" for name in readers if name.match("instances*.json")}
    formats = {".txt": "YOLO", ".xml": "Pascal VOC", ".json": "COCO or LabelMe"}
    if table:
        seen = f"{table.name} gives fewer than two classes"
    elif found := [formats[suffix] for suffix in formats if suffix in beside]:
        seen = f"{root} looks like a detection dataset ({found[0]}), whose boxes are not read"
    elif classes:
        seen = f"{root} has only one class, {min(classes.values())}"
    else:
        seen = f"{root} has no class folders"
    return f"{seen}; give a folder of photos for each class, or a table with data.labels=FILE.csv"
