"""`task=inspect`: what was found, how it is split and how large the model is. Nothing trains."""

from typing import Any

import yaml
from omegaconf import DictConfig

from plantsynth.common.progress import say
from plantsynth.data.images import write_image
from plantsynth.runs.experiment import Experiment
from plantsynth.runs.folder import RunFolder


def inspect(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    experiment = Experiment.new(config, download=False)
    run.begin()
    run.write_json("splits.json", experiment.data.splits())
    description = experiment.description()
    say(yaml.safe_dump(description, sort_keys=False, allow_unicode=True).rstrip())
    for name, picture in experiment.data.previews().items():
        write_image(run.figures / f"{name}.png", picture)
        say(f"Look at {run.figures / name}.png")
    return description
