"""Lightning's checkpoints, holding only tensors and plain values, and enough to use the model."""

import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from hydra.utils import get_class, get_object, instantiate
from lightning.pytorch.plugins.io import TorchCheckpointIO
from torch import nn

from plantsynth.common.errors import UserError
from plantsynth.common.files import atomic
from plantsynth.inference.roles import Model
from plantsynth.networks.convolutions import with_fast_convolutions
from plantsynth.runs.composer import as_node
from plantsynth.runs.inputs import checkpoint_file
from plantsynth.runs.migration import FORMAT as FORMAT
from plantsynth.runs.migration import migrated_checkpoint

Checkpoint = dict[str, Any]
# The arguments by which timm, smp and torchvision download weights, and their values for none.
NO_DOWNLOAD = {"pretrained": False, "encoder_weights": None, "weights": None}


class CheckpointFiles(TorchCheckpointIO):
    """Writes beside the target and renames; Lightning's own way goes through the temp folder.

    Args:
        header: What every checkpoint of the run records: its config, and the images it has seen.
    """

    def __init__(self, header: Checkpoint) -> None:
        self.header = header

    def save_checkpoint(
        self, checkpoint: Checkpoint, path: Any, storage_options: Any = None
    ) -> None:
        with atomic(Path(path)) as file:
            try:
                torch.save(checkpoint | self.header, file)
            except RuntimeError as error:  # torch hides a full disk behind an error of its own
                raise error.__context__ or error from None
            file.flush()
            if foreign := torch.serialization.get_unsafe_globals_in_checkpoint(file.name):
                raise UserError(
                    f"a state_dict holds a {foreign[0]}, so {path} could not be read back; "
                    "keep to tensors and plain values"
                )

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> Checkpoint:
        return read_checkpoint(path)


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
    return migrated_checkpoint(content, path) | {"path": str(path)}


def build_model(config: Mapping[str, Any]) -> Model:
    """From a `model` section, with the DataModule's `model_arguments` among its keys."""
    arguments = {name: instantiated(value) for name, value in config.items()}
    kind = get_class(arguments.pop("_target_"))
    try:
        return with_fast_convolutions(kind(**arguments)).to(memory_format=torch.channels_last)
    except TypeError as error:
        raise UserError(f"the model's keys do not fit: {error}") from error


def load_model[Kind: Model](
    checkpoint: Checkpoint, kind: type[Kind], overrides: Mapping[str, Any]
) -> Kind:
    """The checkpoint's model, as yet without its weights."""
    stored = checkpoint["hyper_parameters"] | checkpoint["config"]["model"]
    stored = {name: value for name, value in stored.items() if name not in overrides}
    check_targets(stored, nn.Module, checkpoint["path"])
    found = get_object(stored["_target_"])
    if not issubclass(found, kind):
        raise UserError(f"{checkpoint['path']} holds a {found.role}; this needs a {kind.role}")
    with torch.random.fork_rng(devices=[]):
        model = build_model(without_downloads(stored) | dict(overrides))
    assert isinstance(model, kind)
    return model


def restore_model[Kind: Model](
    checkpoint: Checkpoint, kind: type[Kind], device: torch.device
) -> Kind:
    """The checkpoint's model for inference, without the networks that only training needs."""
    model = load_model(checkpoint, kind, {})
    for name in model.training_only:
        delattr(model, name)
    weights = checkpoint["state_dict"].items()
    model.load_state_dict({k: v for k, v in weights if not k.startswith(model.training_only)})
    model.step, model.seconds = checkpoint["step"], checkpoint["seconds"]
    return model.requires_grad_(False).eval().to(device)


def instantiated(value: Any) -> Any:
    """The object that a resolved node names by `_target_`. Any other value stays as it is."""
    if isinstance(value, list):
        return list(map(instantiated, value))
    if isinstance(value, dict) and "_target_" in value:
        return instantiate(as_node(value), _convert_="all")
    return value


def stored_form(value: Any) -> Any:
    """The inverse of `instantiated` for factories: a config node in place of each."""
    if isinstance(value, Mapping):
        return {name: stored_form(each) for name, each in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(map(stored_form, value))
    if callable(value):
        factory = value if isinstance(value, partial) else partial(value)
        target = f"{factory.func.__module__}.{factory.func.__qualname__}"
        return {"_target_": target, "_partial_": True} | stored_form(factory.keywords)
    return value


def without_downloads(model: dict[str, Any]) -> dict[str, Any]:
    """A model's config, for when a checkpoint will give its networks their weights."""

    def unweighted(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return {key: NO_DOWNLOAD.get(key, unweighted(value)) for key, value in node.items()}

    unstored = getattr(get_object(model["_target_"]), "unstored", ())
    return unweighted(model) | {key: model[key] for key in unstored if key in model}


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
