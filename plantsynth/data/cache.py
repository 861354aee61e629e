"""What was worked out from a file, kept on disk. A damaged entry is worked out again."""

import fcntl
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantsynth.common.files import atomic, cache_folder, read_json, text_digest

FORMAT = 3
Record = dict[str, Any]


def cached_record(kind: str, key: object, make: Callable[[], Record]) -> Record:
    file = _entry(kind, key, ".json")
    return _made_once(file, lambda: read_json(file), lambda: _store(file, make()))


def cached_array(
    kind: str, key: object, make: Callable[[], tuple[NDArray[Any], Record]]
) -> tuple[Path, Record]:
    """The .npy file that holds the array, and the record that was made with it."""
    file, notes = _entry(kind, key, ".npy"), _entry(kind, key, ".json")

    def read() -> Record:
        np.load(file, mmap_mode="r")  # fails if the file is shorter than its header says
        return read_json(notes)

    def write() -> Record:
        array, record = make()
        with atomic(file) as stream:
            np.save(stream, array)
        return _store(notes, record)

    return file, _made_once(file, read, write)


def _made_once(file: Path, read: Callable[[], Record], write: Callable[[], Record]) -> Record:
    """Of the ranks and jobs that miss an entry together, one makes it and the others wait."""
    with suppress(OSError, ValueError, EOFError):
        return read()
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = file.with_suffix(".lock")
    with lock.open("w") as held:
        with suppress(OSError):  # on a file system without locks, each makes it
            fcntl.flock(held, fcntl.LOCK_EX)
        try:
            with suppress(OSError, ValueError, EOFError):
                return read()
            return write()
        finally:
            lock.unlink(missing_ok=True)


def _entry(kind: str, key: object, suffix: str) -> Path:
    return cache_folder() / kind / f"{text_digest(FORMAT, key)}{suffix}"


def _store(file: Path, record: Record) -> Record:
    text = json.dumps(record)
    with atomic(file, durable=False) as stream:
        stream.write(text.encode())
    return json.loads(text)  # as it will be read the next time
