"""What the user sees while waiting."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tqdm import tqdm

from plantsynth.common.cores import usable_cores


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    if is_first_rank():
        tqdm.write(message)
        sys.stdout.flush()


def bar(label: str, items: Iterable[Any] | None = None, **options: Any) -> "tqdm[Any]":
    """A progress bar with the time left. Into a log file it writes twice a minute."""
    pace = 0.2 if sys.stderr.isatty() else 30
    defaults = {"leave": False, "delay": 1, "mininterval": pace, "maxinterval": 60}
    return tqdm(items, desc=label, disable=not is_first_rank(), **defaults | options)  # type: ignore


def threaded[Item, Result](
    label: str, work: Callable[[Item], Result], items: Sequence[Item], threads: int = 8
) -> list[Result]:
    """`map` on threads, for codecs and OpenCV, which release the interpreter's lock."""
    pool = ThreadPoolExecutor(min(threads, usable_cores()))
    try:
        return list(bar(label, pool.map(work, items), total=len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
