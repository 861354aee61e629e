"""From overrides to a job's resolved config. Nothing here imports torch, so mistakes show fast."""

import difflib
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from hydra import initialize_config_module
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from plantsynth.common.errors import UserError
from plantsynth.runs.inputs import flatten
from plantsynth.runs.overrides import key_of, path_override

Config = dict[str, Any]
CONFIGS = "plantsynth.conf"
TRAINER_KEYS_OF_TASKS = ("trainer.accelerator", "trainer.devices")
LABELLED_GROUPS = ("experiment", "generator", "preset")

OmegaConf.register_new_resolver("is_null", lambda value: value is None, replace=True)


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
    """One run folder's work: the overrides that ask for it, and its resolved config."""

    overrides: list[str]
    config: Config

    @property
    def out(self) -> Path:
        return Path(self.config["out"])


def grouped(command: Job) -> list[str]:
    """The override that puts a sweep's or a study's jobs into one W&B group, if none is set."""
    is_unset = command.config.get("logger", {}).get("group", "") is None
    return [path_override("logger.group", command.out.resolve().name)] if is_unset else []


def add_config_dir(folder: Path) -> None:
    """Puts a user's configs before plantsynth's, and lets them name the code beside them."""
    if not folder.is_dir():
        raise UserError(f"--config-dir {folder} is not a folder")

    class UserConfigs(SearchPathPlugin):
        def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
            search_path.prepend("user", f"file://{folder.absolute()}")

    Plugins.instance().register(UserConfigs)
    sys.path.append(str(folder.absolute()))


class Composer:
    """Hydra's composition of `conf/`, with its errors in one line. It works in a Hydra app too."""

    def __init__(self) -> None:
        shared = GlobalHydra.instance()
        outer, shared.hydra = shared.hydra, None
        with initialize_config_module(CONFIGS, "plantsynth", version_base="1.3"):
            self.loader = shared.config_loader()
        GlobalHydra.instance().hydra = outer
        # A composition takes 0.2 s, and a command asks for its own twice.
        self._composed = lru_cache(maxsize=1)(self._compose)

    def sweep_values(self, override: str) -> list[str]:
        """An override for each value that it names. An interval names none."""
        try:
            (parsed,) = OverridesParser.create(self.loader).parse_overrides([override])
        except HydraException as error:
            raise self._explain(error, [override]) from error
        if not parsed.is_sweep_override():
            return [override]
        values = parsed.sweep_string_iterator() if parsed.is_discrete_sweep() else ()
        return [f"{parsed.get_key_element()}={value}" for value in values]

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """The unresolved config, with Hydra's own section."""
        return self._composed(*overrides)

    def _compose(self, *overrides: str) -> DictConfig:
        try:
            return self.loader.load_configuration("config", self.opened(overrides), RunMode.RUN)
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
        if several := [each for each in overrides if re.match(r"\+*(logger|trainer)=\[", each)]:
            raise UserError(f"{several[0]} would merge their keys; choose one")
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
        if config["task"]["name"] not in ("train", "inspect", "evaluate"):
            for key in map(key_of, overrides):
                if key.startswith("trainer.") and key not in TRAINER_KEYS_OF_TASKS:
                    raise UserError(
                        f"{key} applies to trainings, not task={config['task']['name']}"
                    )
        return Job(list(overrides), config)

    def opened(self, overrides: Sequence[str]) -> list[str]:
        """Some keys need not exist here, since they are checked where they arrive.

        The trainer and the logger take any of their classes' arguments. A study hands keys on to
        its jobs, and `evaluate` to a checkpoint's config, whose model also has the `controls`.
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
