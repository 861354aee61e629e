"""Writes that are whole or absent, and digests of what was read."""

import csv
import hashlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

PARTIAL = ".partial"
Row = Mapping[str, Any]

# A spreadsheet runs a cell that starts with one of = + - @, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@contextmanager
def atomic(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Write beside `path`, then rename. `durable` also waits for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def write_csv(path: Path, rows: list[Row]) -> None:
    write_text(path, csv_text([rows[0].keys(), *(row.values() for row in rows)]))


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows of a file from `write_csv`, without the apostrophes that it added."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = (
            [cell.removeprefix("'") if _FORMULA.match(cell) else cell for cell in row]
            for row in csv.reader(file)
        )
    return [dict(zip(header, row, strict=True)) for row in rows if len(row) == len(header)]


def text_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Names a file by its content, so that a moved or renamed file is still recognised."""
    stat = path.stat()
    return _file_digest(path.absolute(), stat.st_size, stat.st_ctime_ns)


@cache
def _file_digest(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def cache_folder() -> Path:
    """Where decoded images are kept. Deleting it costs only the time to decode them again."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plantsynth"
    return Path(os.environ.get("PLANTSYNTH_CACHE") or default)
