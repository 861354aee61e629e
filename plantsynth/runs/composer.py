"""From overrides to a job's resolved config. Nothing here imports torch, so mistakes show fast."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from plantsynth.common.errors import UserError
from plantsynth.runs.inputs import flatten
from plantsynth.runs.overrides import key_of, path_override

Config = dict[str, Any]
LABELLED_GROUPS = ("experiment", "generator", "preset")


def as_node(config: Config) -> DictConfig:
    """A resolved config with attribute access. A `${` in it is text by now, and stays so."""

    def escaped(node: object) -> object:
        if isinstance(node, dict):
            return {key: escaped(value) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [escaped(value) for value in node]
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", node) if isinstance(node, str) else node

    return DictConfig(escaped(config), flags={"struct": True})


@dataclass(frozen=True)
class Job:
    overrides: list[str]
    config: Config

    @property
    def out(self) -> Path:
        return Path(self.config["out"])


def grouped(command: Job) -> list[str]:
    """The override that puts a sweep's or a study's jobs into one W&B group, if none is set."""
    is_unset = command.config["logger"].get("group", "") is None
    return [path_override("logger.group", command.out.resolve().name)] if is_unset else []


class Composer:
    def __init__(self, config_dir: Path | None = None) -> None:
        setup_globals()
        search_path = create_config_search_path("pkg://plantsynth.conf")
        if config_dir is not None:
            if not config_dir.is_dir():
                raise UserError(f"--config-dir {config_dir} is not a folder")
            search_path.prepend("user", f"file://{config_dir.absolute()}")
        self.loader = ConfigLoaderImpl(search_path)

    def expand(self, overrides: Sequence[str]) -> list[list[str]]:
        """Every combination of a sweep, in the whole of Hydra's grammar."""
        try:
            parsed = OverridesParser.create(self.loader).parse_overrides(list(overrides))
            return [list(job) for job in BasicSweeper.split_arguments(parsed, None)[0]]
        except HydraException as error:
            raise self._explain(error, overrides) from error

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """The unresolved config, with Hydra's own section."""
        try:
            return self.loader.load_configuration("config", self._opened(overrides), RunMode.RUN)
        except (HydraException, OmegaConfBaseException) as error:
            raise self._explain(error, overrides) from error

    def resolve(self, overrides: Sequence[str]) -> Config:
        composed = self.compose(overrides)
        visible = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
        try:
            config = cast(Config, OmegaConf.to_container(visible, resolve=True))
        except OmegaConfBaseException as error:
            raise self._explain(error, overrides) from error
        choices = composed.hydra.runtime.choices
        chosen = {group: choices[group] for group in LABELLED_GROUPS if choices.get(group)}
        return config | {"labels": chosen | config["labels"]}

    def job(self, overrides: Sequence[str]) -> Job:
        config = self.resolve(overrides)
        if (
            config["task"]["name"] in ("train", "inspect")
            and not {"model", "study"} & config.keys()
        ):
            options = ", ".join(self.loader.get_group_options("experiment"))
            raise UserError(f"choose experiment= ({options}), a study= or a task=; see --help")
        if missing := [key for key, value in flatten(config).items() if value == "???"]:
            raise UserError("this command needs " + " and ".join(f"{key}=" for key in missing))
        return Job(list(overrides), config)

    def _opened(self, overrides: Sequence[str]) -> list[str]:
        """A study hands keys on to its jobs, and `evaluate` to a checkpoint's config, whose
        model also decides which `controls` there are.

        Those are checked where they arrive, so here they need not exist.
        """
        keys = map(key_of, overrides)
        if "study" in keys:
            pattern = r"(study\.jobs|callbacks|trainer|logger)\.|data\.(?!root=)"
        elif "task=evaluate" in overrides:
            pattern = r"(data|callbacks|extractor|model|trainer|logger)\.|(split|judge)="
        else:
            pattern = r"(controls|trainer|logger)\."
        return [f"++{each}" if re.match(pattern, each) else each for each in overrides]

    def _explain(self, error: Exception, overrides: Sequence[str]) -> UserError:
        message = str(error).strip()
        if isinstance(error, OverrideParseException):
            return UserError(f"cannot read '{error.override}'; write key=value, quoted if need be")
        if isinstance(error, MissingConfigException) and error.options:
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            return UserError(f"{group}={name} is not one of: {', '.join(error.options)}")
        if message.startswith("Ambiguous value") or "Sweep" in message:
            return UserError("several values for one key make a sweep: add -m")
        if unknown := re.match(r"Could not override '([^']+)'", message):
            return UserError(f"unknown key {unknown[1]}{self._suggest(unknown[1], overrides)}")
        return UserError(message.splitlines()[0])

    def _suggest(self, key: str, overrides: Sequence[str]) -> str:
        groups = self.loader.list_groups("")
        choices = [each for each in overrides if key_of(each) in groups and key_of(each) != key]
        config = cast(Config, OmegaConf.to_container(self.compose(choices)))
        known = [name for name in flatten(config) if not name.startswith("hydra.")] + groups
        same_leaf = [name for name in known if name.endswith(f".{key.rpartition('.')[2]}")]
        close = same_leaf or difflib.get_close_matches(key, known, n=1)
        return f"; did you mean {close[0]}?" if close else "; --cfg job lists the keys"
