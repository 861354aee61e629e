"""The checkpoint format: tensors and plain values, enough by themselves to use the model."""

import os
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from hydra.utils import get_object, instantiate
from torch import nn

from plantsynth.common.errors import UserError
from plantsynth.common.files import atomic
from plantsynth.runs.composer import as_node
from plantsynth.runs.inputs import checkpoint_file
from plantsynth.training.module import Recipe

FORMAT = 1
Model = TypeVar("Model", bound=Recipe)
Checkpoint = dict[str, Any]


def write_checkpoint(path: Path, content: Checkpoint) -> None:
    with atomic(path) as file:
        try:
            torch.save({"format": FORMAT, **content}, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own
            raise error.__context__ or error from None


def read_checkpoint(run_or_file: str | Path) -> Checkpoint:
    path = checkpoint_file(Path(run_or_file))
    try:
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (RuntimeError, pickle.UnpicklingError, OSError) as error:
        raise UserError(f"{path} is damaged, or is not a plantsynth checkpoint") from error
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise UserError(f"{path} is not a plantsynth checkpoint")
    if content["format"] > FORMAT:
        raise UserError(
            f"{path} has format {content['format']}, and this plantsynth reads up to {FORMAT}; "
            "upgrade plantsynth"
        )
    return content | {"path": str(path)}


def build_model(config: dict[str, Any], facts: Mapping[str, Any]) -> Recipe:
    # The facts go in afterwards, since Hydra would read `${` in a class's name as a reference.
    model = instantiate(as_node(config), _partial_=True, _convert_="all")(**facts)
    return model.to(memory_format=torch.channels_last)


def restore_model(checkpoint: Checkpoint, kind: type[Model], device: torch.device) -> Model:
    config = without_downloads(checkpoint["config"]["model"])
    check_targets(config, nn.Module, checkpoint["path"])
    found = get_object(config["_target_"])
    if not issubclass(found, kind):
        raise UserError(f"{checkpoint['path']} holds a {found.role}; this needs a {kind.role}")
    with torch.random.fork_rng(devices=[]):
        model = build_model(config, checkpoint["facts"])
    assert isinstance(model, kind)
    for name in model.training_only:
        delattr(model, name)
    weights = checkpoint["state_dict"].items()
    model.load_state_dict({k: v for k, v in weights if not k.startswith(model.training_only)})
    model.clock.step, model.clock.seconds = checkpoint["step"], checkpoint["seconds"]
    return model.requires_grad_(False).eval().to(device)


def without_downloads(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {k: False if k == "pretrained" else without_downloads(v) for k, v in node.items()}


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if "_target_" in node:
            yield str(node["_target_"])
        yield from _targets(list(node.values()))
    elif isinstance(node, list | tuple):
        for child in node:
            yield from _targets(child)


def is_trusted(target: str) -> bool:
    packages = ["plantsynth", *os.environ.get("PLANTSYNTH_TRUST", "").split(",")]
    return target.partition(".")[0] in packages


def check_targets(config: Any, base: type | tuple[type, ...], path: str) -> None:
    """A checkpoint may name subclasses of `base` from packages that the user trusts; no more."""
    for target in _targets(config):
        if not is_trusted(target):
            package = target.partition(".")[0]
            raise UserError(
                f"{path} names {target}; if that is your own code, set PLANTSYNTH_TRUST={package}"
            )
        found = get_object(target)
        is_subclass = isinstance(found, type) and issubclass(found, base)
        if not is_subclass or not is_trusted(found.__module__):
            raise UserError(f"{path} names {target}, which a checkpoint may not do")
