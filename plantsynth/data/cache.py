"""What was worked out from a file, kept on disk. A damaged entry is worked out again."""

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
    with suppress(OSError, ValueError):
        return read_json(file)
    return _store(file, make())


def cached_array(
    kind: str, key: object, make: Callable[[], tuple[NDArray[Any], Record]]
) -> tuple[Path, Record]:
    """The .npy file that holds the array, and the record that was made with it."""
    file, notes = _entry(kind, key, ".npy"), _entry(kind, key, ".json")
    with suppress(OSError, ValueError, EOFError):
        np.load(file, mmap_mode="r")  # fails if the file is shorter than its header says
        return file, read_json(notes)
    array, record = make()
    with atomic(file) as stream:
        np.save(stream, array)
    return file, _store(notes, record)


def _entry(kind: str, key: object, suffix: str) -> Path:
    return cache_folder() / kind / f"{text_digest(FORMAT, key)}{suffix}"


def _store(file: Path, record: Record) -> Record:
    text = json.dumps(record)
    with atomic(file, durable=False) as stream:
        stream.write(text.encode())
    return json.loads(text)  # as it will be read the next time
