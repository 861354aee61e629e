"""Flat config keys, gathered into the objects that use them."""

import inspect
from typing import Any


def take_fields[Settings](kind: type[Settings], keys: dict[str, Any]) -> Settings:
    """Builds `kind` from those of `keys` that are its arguments, and removes them."""
    names = inspect.signature(kind).parameters
    return kind(**{name: keys.pop(name) for name in names if name in keys})
