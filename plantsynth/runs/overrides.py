"""Command-line overrides: quoting paths, expanding sweeps, and naming folders after them."""

import re
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from plantsynth.common.files import text_digest
from plantsynth.runs.folder import is_free
from plantsynth.runs.inputs import PATH_KEYS

LONGEST_NAME = 120


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def path_override(key: str, path: str | Path) -> str:
    return f"{key}={_quoted(path)}"


def _quoted(path: str | Path) -> str:
    text = str(Path(path).expanduser()).replace("${", r"\${")
    return QuotedString(text, Quote.single).with_quotes()


def quote_paths(overrides: Sequence[str], multirun: bool) -> list[str]:
    """Lets a path hold spaces, brackets, commas and `=`, which Hydra's grammar would refuse."""

    def quoted(override: str) -> str:
        key, _, value = override.partition("=")
        if key_of(override) not in PATH_KEYS or value in ("", "null") or value[0] in "'\"":
            return override
        if value.startswith("${"):
            return override
        is_list = multirun and key != "out" and not Path(value).expanduser().exists()
        paths = value.split(",") if is_list else [value]
        return f"{key}=" + ",".join(path if path == "null" else _quoted(path) for path in paths)

    return [quoted(override) for override in overrides]


def folder_name(overrides: Sequence[str], paths: Sequence[str] = PATH_KEYS) -> str:
    """Such as `cyclegan_fold-1_generator-model0`, whatever the order of the overrides.

    Of the overrides that are paths, only those in `paths` count, by their last part and a digest.
    """
    heads, parts = [], []
    for override in sorted(overrides, key=key_of):
        key, value = key_of(override), override.partition("=")[2]
        if key in ("experiment", "study", "task"):
            heads.append(value)
        elif key in paths and key != "out":
            path = Path(value.strip("'\"")).absolute()
            parts.append(f"{_plain(path.name)}-{text_digest(key, str(path))[:4]}")
        elif not is_free(key):
            part = f"{key}-{value}"
            is_plain = _plain(part) == part and not override.startswith("~")
            parts.append(part if is_plain else f"{_plain(part)}-{text_digest(override)[:4]}")
    name = "_".join(heads + parts) or "job"
    return name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}-{text_digest(name)[:6]}"


def _plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("-.")
