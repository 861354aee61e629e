"""Command-line overrides, and the paths in them."""

from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from plantsynth.runs.inputs import PATH_KEYS


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def path_override(key: str, path: str | Path) -> str:
    return f"{key}={_quoted(path)}"


def path_items(override: str) -> list[str]:
    """The paths in an override: none, one or a list."""
    value = OverridesParser.create().parse_override(override).value()
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def quote_paths(overrides: Sequence[str], multirun: bool) -> list[str]:
    """Lets a path hold spaces, brackets, commas and `=`, which Hydra's grammar would refuse."""

    def quoted(override: str) -> str:
        key, _, value = override.partition("=")
        if key_of(override) not in PATH_KEYS or value in ("", "null"):
            return override
        if value.startswith(("'", '"', "['", '["', "${")):
            return override
        if key == "out" or Path(value).expanduser().exists():
            return path_override(key, value)
        if value[0] + value[-1] == "[]":
            return f"{key}=[{','.join(_quoted(path.strip()) for path in value[1:-1].split(','))}]"
        paths = value.split(",") if multirun else [value]
        return f"{key}=" + ",".join(path if path == "null" else _quoted(path) for path in paths)

    return [quoted(override) for override in overrides]


def _quoted(path: str | Path) -> str:
    text = str(Path(path).expanduser()).replace("${", r"\${")
    return QuotedString(text, Quote.single).with_quotes()
