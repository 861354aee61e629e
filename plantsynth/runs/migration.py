"""Reads what earlier formats wrote as if today's plantsynth had written it.

Format 1 is plantsynth 0.1.0. Its files are never rewritten: each reader passes them through here.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from plantsynth.common.files import read_json, text_digest

FORMAT = 2
Record = dict[str, Any]

MOVED_TARGETS = {
    "callbacks.confusion.SegmentationScores": "callbacks.segmentation.SegmentationScores",
    "imaging.composite.Blend": "synthesis.compositing.Blend",
    "imaging.composite.Paste": "synthesis.compositing.Paste",
    "networks.root_generator.RootGenerator": "networks.resnet_generator.ResnetGenerator",
    "networks.wacgan.SeedlingCritic": "networks.wacgan.WacGANCritic",
    "networks.wacgan.SeedlingGenerator": "networks.wacgan.WacGANGenerator",
}
# The keys that each class has gained, with the values under which it does what it did.
_ROOT_KEYS = {"val_share": 0} | dict.fromkeys(
    ("images", "masks", "unlabelled", "labelled", "ignore_colour", "study")
)
_SEEDLING_KEYS = {"val_share": 0, "draw": 0, "grasses": False, "group": "image"} | dict.fromkeys(
    ("labels", "label_column", "classes", "unlabelled", "teacher")
)
ADDED_KEYS: dict[str, Record] = {
    "networks.resnet_generator.ResnetGenerator": {"join_norm": False, "atrous_zeros": False},
    "networks.pretrained.Backbone": {"size": None},
    "callbacks.segmentation.SegmentationScores": {"tolerance": 5},
    "datamodules.root_textures.RootTextures": _ROOT_KEYS,
    "datamodules.root_tiles.RootTiles": _ROOT_KEYS,
    "datamodules.seedlings.Seedlings": _SEEDLING_KEYS,
    "lightning_modules.wacgan_info.WacGANInfo": {"optimizer": "adam", "averaged": False},
    "lightning_modules.seedling_flow.SeedlingFlow": {
        "encoder": None,
        "appearance": 0,
        "remembered": 128,
    },
}
# Those of them whose default now does something else.
NEW_DEFAULTS: Record = {"join_norm": True, "atrous_zeros": True, "val_share": 0.1}
NEW_DEFAULTS |= {"grasses": True, "group": "auto", "appearance": 16, "remembered": 512}
# The values of preset=cpu that have changed, by model: what each was, and is.
CPU_CHANGES: dict[str, dict[str, tuple[Any, Any]]] = {
    "WacGANInfo": {
        "budget.default.steps": (3000, 6000),
        "data.size": (32, 48),
        "data.balanced": (False, True),
        "generator.width": (32, 24),
        "model.generator.width": (32, 24),
        "model.critic_steps": (2, 1),
        "model.optimizer": ("adam", "muon"),
        "model.averaged": (False, True),
        "model.learning_rate": (0.001, 0.006),
        "model.critic_learning_rate": (0.001, 0.006),
    },
    "SeedlingFlow": {
        "budget.default.steps": (5000, 3500),
        "budget.rounds": (4, 2),
        "data.size": (64, 96),
        "generator.patch": (4, 6),
        "model.generator.patch": (4, 6),
        "model.sample_steps": (12, 24),
    },
}
CPU_CHANGES_WITHOUT_CODES = {"model.critic_steps": (2, 3), "model.batch_size": (32, 16)}
REMOVED_KEYS = ("tiles_during_training",)
BATCH_SIZES = ("batch_size", "frozen_batch_size")  # were those of each device


def migrated_config(config: Record) -> Record:
    if config.get("format", 1) > 1:
        return config
    config = _migrated_node(config)
    if config["task"]["name"] == "train":
        model, devices = config["model"], config["trainer"]["devices"]
        model |= {key: model[key] * devices for key in BATCH_SIZES if key in model}
    return config


def migrated_results(results: Record) -> Record:
    """An evaluation's results hold the config of the model's training."""
    if results["format"] == 1 and "trained" in results:
        results["trained"]["config"] = migrated_config(results["trained"]["config"])
    return results


def migrated_checkpoint(checkpoint: Record, path: Path) -> Record:
    """The same content, under the names that Lightning resumes from."""
    if checkpoint["format"] > 1:
        return checkpoint
    config, step = migrated_config(checkpoint["config"]), checkpoint["step"]
    migrated = checkpoint | {
        "config": config,
        "hyper_parameters": checkpoint["facts"],
        "pytorch-lightning_version": "2.6.6",
        "global_step": step,
        "seen": checkpoint["seen"] + _trained_tubes(config, path.parent.parent / "splits.json"),
    }
    if "optimizers" in checkpoint:
        migrated |= {
            "optimizer_states": checkpoint["optimizers"],
            "lr_schedulers": [],
            "callbacks": {"RunCheckpoints": checkpoint["tally"] | {"ended": False}},
            "loops": {"fit_loop": _loop_state(step)},
        }
    return migrated


def continued_config(stored: Record, asked: Record) -> Record:
    """What the command `asked` means in a folder whose format 1 config is `stored`.

    It means what it meant then: a batch for each device, and the defaults of that time.
    """
    by_preset = {"size": "data", "encoder": "model"}
    defaults = NEW_DEFAULTS | {key: asked.get(node, {}).get(key) for key, node in by_preset.items()}

    changes = _preset_changes(stored)

    def meant(then: Record, migrated: Record, now: Record, path: str = "") -> Record:
        node = dict(now)
        for key in now.keys() & migrated.keys():
            is_changed_preset = (path + key, ((migrated | then)[key], now[key])) in changes
            if isinstance(now[key], dict) and isinstance(then.get(key), dict):
                node[key] = meant(then[key], migrated[key], now[key], f"{path}{key}.")
            elif is_changed_preset or now[key] == (defaults | then).get(key):
                node[key] = migrated[key]
        return node

    return meant(stored, migrated_config(stored), asked)


def _preset_changes(stored: Record) -> list[tuple[str, tuple[Any, Any]]]:
    """Found by the config's values, since users' own experiments and presets have other names."""
    if stored["preset"]["name"] != "cpu":
        return []
    model = stored.get("model", {})
    changes = CPU_CHANGES.get(model.get("_target_", "").rpartition(".")[2], {})
    without_codes = CPU_CHANGES_WITHOUT_CODES if model.get("info_codes") == 0 else {}
    return [*changes.items(), *without_codes.items()]


def _migrated_node(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    node = {key: _migrated_node(value) for key, value in node.items() if key not in REMOVED_KEYS}
    target = str(node.get("_target_", "")).removeprefix("plantsynth.")
    if target in MOVED_TARGETS:
        target = MOVED_TARGETS[target]
        node["_target_"] = f"plantsynth.{target}"
    return ADDED_KEYS.get(target, {}) | node


def _trained_tubes(config: Record, splits: Path) -> list[str]:
    """Format 1 kept the training's groups only in its run folder, which may not be at hand."""
    from plantsynth.data.groups import place_of  # too slow to import for `--help`
    from plantsynth.data.provenance import Span

    places: set[str] = set()
    if config["data"].get("group") == "auto":
        with suppress(OSError, ValueError, KeyError, TypeError):
            places = {place_of(entry["group"]) for entry in read_json(splits)["train"]} - {""}
    return [str(Span(text_digest(place), place=place)) for place in sorted(places)]


def _loop_state(done: int) -> Record:
    """Lightning's counters after `done` steps, at the start of an epoch."""

    def counters(*stages: str) -> Record:
        return {"total": dict.fromkeys(stages, done), "current": dict.fromkeys(stages, 0)}

    steps, unused = counters("ready", "completed"), counters("ready", "started", "completed")
    batches = counters("ready", "started", "processed", "completed") | {"is_last_batch": False}
    updates = {"optimizer": {"step": steps, "zero_grad": unused}}
    return {
        "epoch_loop.state_dict": {"_batches_that_stepped": done},
        "epoch_loop.batch_progress": batches,
        "epoch_loop.automatic_optimization.optim_progress": updates,
        "epoch_loop.manual_optimization.optim_step_progress": steps,
    }
