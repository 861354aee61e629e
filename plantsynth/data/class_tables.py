"""Classes from a table that has a row for each photo."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from plantsynth.common.errors import UserError
from plantsynth.data.class_folders import SPLIT_WORDS, Classes, one_spelling
from plantsynth.data.listing import is_image
from plantsynth.data.names import words

DELIMITERS = ",;\t|"
SAMPLED_ROWS = 5000
CLASS_WORDS = {"label", "labels", "class", "classes", "species", "category", "taxon", "target"}
FILE_WORDS = {"file", "filename", "image", "photo", "path", "name", "id"}
NO_CLASS = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-"}
NUMBER = re.compile(r"[-+\d.,e ]*")

Row = list[str]


@dataclass(frozen=True)
class Table:
    """The rows of a file that name photos.

    Args:
        name: The file, for messages.
        header: The names of the columns; their numbers, if the file has none.
        rows: Each photo that is named, with its row.
        file_column: The column that names them.
        strays: The names in that column that are of no photo.
    """

    name: str
    header: Row
    rows: list[tuple[list[PurePosixPath], Row]]
    file_column: int
    strays: list[str]

    def photos(self) -> set[PurePosixPath]:
        return {photo for photos, _ in self.rows for photo in photos}

    def class_columns(self) -> list[int]:
        """The columns whose heading says that they hold classes."""
        headed = (i for i, name in enumerate(self.header) if CLASS_WORDS.intersection(words(name)))
        return [column for column in headed if column != self.file_column]

    def classes(self, heading: str | None) -> Classes:
        column = self._column(heading) if heading else self._only_column()
        classes: Classes = {}
        for photos, row in self.rows:
            if len(photos) > 1:
                raise UserError(
                    f"{row[self.file_column]} in {self.name} could be {photos[0]} or {photos[1]}; "
                    "give its folder too"
                )
            photo, name = photos[0], _class_name(row[column])
            if name and classes.setdefault(photo, name).casefold() != name.casefold():
                raise UserError(f"{self.name} says that {photo} is {classes[photo]} and {name}")
        if garbled := [name for name in classes.values() if "\ufffd" in name]:
            raise UserError(f"{garbled[0]} in {self.name} is garbled; save the file as CSV UTF-8")
        return one_spelling(classes)

    def _column(self, heading: str) -> int:
        headings = [name.casefold() for name in self.header]
        if heading.casefold() not in headings:
            raise UserError(
                f"data.label_column={heading} is not in {self.name}: {', '.join(self.header)}"
            )
        return headings.index(heading.casefold())

    def _only_column(self) -> int:
        """Columns that divide the photos alike are one reading, and names beat numbers."""
        values = {
            column: [_class_name(row[column]).casefold() for _, row in self.rows]
            for column in range(len(self.header))
            if column != self.file_column
        }
        possible = [
            column
            for column, names in values.items()
            if 1 < len(set(names) - {""}) < len(names) and not set(names) <= SPLIT_WORDS
        ]
        likely = [column for column in possible if column in self.class_columns()] or possible
        readings = {tuple(map(_numbering(values[column]).get, values[column])) for column in likely}
        if len(readings) != 1:
            options = [self.header[column] for column in likely or values]
            raise UserError(
                f"which column of {self.name} holds the classes? Add data.label_column= with one "
                f"of: {', '.join(options)}"
            )
        return min(likely, key=lambda column: all(map(NUMBER.fullmatch, values[column])))


def _numbering(names: list[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _class_name(cell: str) -> str:
    return "" if cell.casefold() in NO_CLASS else re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def read_table(name: PurePosixPath, content: bytes, photos: Sequence[PurePosixPath]) -> Table:
    """The file column and the delimiter are those by which the most photos are named."""
    text = content.decode(json.detect_encoding(content), errors="replace")  # UTF-8 or UTF-16
    finder = _PhotoFinder(photos, name.parent)
    try:
        tables = [_parse(str(name), text, delimiter, finder) for delimiter in DELIMITERS]
    except csv.Error as error:
        raise UserError(f"{name} cannot be read as CSV: {error}") from error
    return max(tables, key=lambda table: (len(table.photos()), len(table.header)))


def _parse(name: str, text: str, delimiter: str, finder: "_PhotoFinder") -> Table:
    lines = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [cells for line in lines if any(cells := [" ".join(cell.split()) for cell in line])]
    width = max(map(len, rows), default=0)
    if width < 2:
        return Table(name, [], [], 0, [])
    rows = [row + [""] * (width - len(row)) for row in rows]

    def evidence(column: int) -> tuple[int, int, bool]:
        cells = {row[column] for row in rows[:SAMPLED_ROWS]}
        found = {photo for cell in cells for photo in finder.find(cell)}
        is_headed = not FILE_WORDS.isdisjoint(words(rows[0][column]))
        return sum(is_image(PurePosixPath(cell)) for cell in cells), len(found), is_headed

    column = max(range(width), key=evidence)
    is_entry = [bool(finder.find(r[column])) or is_image(PurePosixPath(r[column])) for r in rows]
    first = is_entry.index(True) if any(is_entry) else len(rows)
    # Titles may stand above the header, but they have fewer cells.
    filled = Counter(sum(map(bool, row)) for row in rows[first:]).most_common(1) or [(2, 0)]
    headers = [row for row in rows[:first] if sum(map(bool, row)) >= max(2, filled[0][0] - 1)]
    named = [row for row in headers if FILE_WORDS.intersection(words(row[column]))]
    header = (named[-1:] or headers or [[""] * width])[0]
    header = [cell or str(number) for number, cell in enumerate(header, 1)]
    entries = [(finder.find(row[column]), row) for row in rows[first:]]
    strays = [row[column] for found, row in entries if not found and row[column]]
    return Table(name, header, [entry for entry in entries if entry[0]], column, strays)


class _PhotoFinder:
    """Finds a photo by the end of its path, with or without its suffix."""

    def __init__(self, photos: Sequence[PurePosixPath], table_folder: PurePosixPath) -> None:
        self.table_folder = table_folder
        self.by_ending = defaultdict(list)
        for photo in photos:
            for ending in _endings(str(photo)):
                self.by_ending[ending].append(photo)

    def find(self, cell: str) -> list[PurePosixPath]:
        found = next((self.by_ending[e] for e in _endings(cell) if e in self.by_ending), [])
        return [photo for photo in found if photo.is_relative_to(self.table_folder)] or found


def _endings(path: str) -> list[str]:
    """The longest first. A spreadsheet may have turned the name 007 into 7 or 7.0."""
    *folders, name = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    stem = PurePosixPath(name).stem if is_image(PurePosixPath(name)) else name
    names = dict.fromkeys([name, stem, re.sub(r"^0*(\d+)(\.0)?$", r"\1", stem)])
    starts = range(len(folders) + 1)
    return ["/".join([*folders[start:], each]) for start in starts for each in names if each]
