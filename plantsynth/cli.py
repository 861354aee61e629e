"""The command line. It imports no torch, so that help and mistakes are answered at once."""

import argparse
import gc
import sys
from functools import partial
from pathlib import Path

import yaml

from plantsynth.common.progress import is_first_rank
from plantsynth.runs.command import run_command
from plantsynth.runs.composer import Composer
from plantsynth.runs.job import DONE, FAILED, Outcome, guarded
from plantsynth.runs.overrides import quote_paths

EXAMPLES = """\
Train a generator on a few labelled plant images, write a larger dataset, and see if it helps.

seedlings (a folder of classes, or a zip of one):
  plantsynth experiment=judge data.root=PHOTOS out=runs/judge
  plantsynth experiment=seedling_flow data.root=PHOTOS judge=runs/judge out=runs/flow
  plantsynth task=generate checkpoint=runs/flow per_class=1000 min_confidence=0.95
  plantsynth study=seedlings data.root=PHOTOS

roots (a folder with images/ and masks/):
  plantsynth -m experiment=cyclegan data.root=ROOTS generator=model0,model1 fold=0,1
  plantsynth task=expand checkpoint=RUN masks=ROOTS soils=SOILS count=22000 out=runs/more
  plantsynth task=render checkpoint=RUN masks=MASK soils=SOILS
  plantsynth experiment=unet data.root=ROOTS data.synthetic=runs/more out=runs/unet
  plantsynth task=segment checkpoint=runs/unet images=SCANS
  plantsynth study=roots data.root=ROOTS soils=SOILS test=OTHER_ROOTS

either:
  plantsynth task=inspect experiment=unet data.root=ROOTS
  plantsynth task=evaluate checkpoint=RUN data.root=DATA
  plantsynth task=report runs=FOLDER
  plantsynth study=demo

common keys:
  preset=paper|cpu|tiny  out=FOLDER  seed=0  budget.steps=N  budget.minutes=N
  trainer=ddp trainer.devices=N  logger=wandb|csv

The same command run again goes on where it stopped.
"""


def main() -> None:
    parser = argparse.ArgumentParser(
        "plantsynth", description=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b,c")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the config and stop")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own configs")
    arguments = parser.parse_intermixed_args()

    outcome = guarded(partial(_run, arguments))
    if outcome.exit_code and (outcome.status == FAILED or is_first_rank()):
        print(f"plantsynth: {outcome.message}", file=sys.stderr)
    gc.freeze()  # or Python searches all of torch for garbage before it exits
    sys.exit(outcome.exit_code)


def _run(arguments: argparse.Namespace) -> Outcome:
    composer = Composer(arguments.config_dir)
    if arguments.config_dir:  # the user's networks lie beside their configs
        sys.path.append(str(arguments.config_dir.absolute()))
    overrides = quote_paths(arguments.overrides, arguments.multirun)
    if arguments.cfg:
        print(yaml.safe_dump(composer.resolve(overrides), sort_keys=False, allow_unicode=True))
        return Outcome(DONE)
    return run_command(composer, overrides, arguments.multirun)
