"""Keeps the imported libraries out of Python's searches for garbage."""

import atexit
import gc
import os


def freeze_objects() -> None:
    """A search through torch takes 0.3 s, and Python makes several before it exits."""
    gc.freeze()
    atexit.register(_close_errors)  # Triton would list its frozen objects there, as leaks


def _close_errors() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
