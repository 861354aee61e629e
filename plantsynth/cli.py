"""The command line. It imports no torch, so that help and mistakes are answered at once."""

import argparse
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import hydra

from plantsynth.common.errors import UserError
from plantsynth.common.garbage import freeze_objects
from plantsynth.common.progress import is_first_rank
from plantsynth.launch.command import run_command
from plantsynth.runs.composer import CONFIGS, Composer, add_config_dir
from plantsynth.runs.job import DONE, FAILED, Outcome, guarded
from plantsynth.runs.overrides import quote_paths

HYDRA_FLAGS = ("cfg", "resolve", "package", "info", "shell_completion", "hydra_help")
EXAMPLES = """\
Make labelled plant images, train on them, and see whether that helps on real ones.

root lengths (a folder of images, with all, some or none of their masks):
  plantsynth experiment=root_segmenter data.root=ROOTS out=runs/roots
  plantsynth task=segment checkpoint=runs/roots images=ROOTS dpi=1200
  plantsynth task=suggest checkpoint=runs/roots images=ROOTS count=10
  plantsynth task=measure masks=MASKS dpi=1200

seedlings (a folder of classes, or a zip of one):
  plantsynth experiment=seedling_classifier data.root=PHOTOS split=all out=runs/classifier
  plantsynth task=classify checkpoint=runs/classifier images=NEW_PHOTOS
  plantsynth task=scenes data.root=PHOTOS soils=SOILS count=500

seedling generators, and the seedling paper:
  plantsynth experiment=judge data.root=PHOTOS out=runs/judge
  plantsynth experiment=seedling_flow data.root=PHOTOS judge=runs/judge out=runs/flow
  plantsynth task=generate checkpoint=runs/flow per_class=1000 min_confidence=0.95
  plantsynth study=seedlings data.root=PHOTOS

root generators, and the root paper (images with their masks):
  plantsynth -m experiment=cyclegan data.root=ROOTS generator=model0,model1 fold=0,1
  plantsynth task=expand checkpoint=RUN masks=ROOTS soils=SOILS count=22000 out=runs/more
  plantsynth task=render checkpoint=RUN masks=MASK soils=SOILS
  plantsynth experiment=unet data.root=ROOTS data.synthetic=runs/more out=runs/unet
  plantsynth task=segment checkpoint=runs/unet images=SCANS
  plantsynth study=roots data.root=ROOTS soils=SOILS test=OTHER_ROOTS

either:
  plantsynth task=inspect experiment=unet data.root=ROOTS
  plantsynth task=evaluate checkpoint=RUN data.root=DATA
  plantsynth study=usefulness experiment=NAME data.root=DATA
  plantsynth task=report runs=FOLDER
  plantsynth study=demo

common keys:
  preset=paper|cpu|tiny  out=FOLDER  seed=0  budget.steps=N  budget.minutes=N
  trainer=ddp trainer.devices=N  logger=wandb|csv|tensorboard

The same command run again goes on where it stopped.
"""


def main() -> None:
    parser = argparse.ArgumentParser(
        "plantsynth", description=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b,c")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own configs")
    shown = parser.add_argument_group("Hydra's own, which run nothing")
    shown.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config")
    shown.add_argument("--resolve", action="store_true", help="with --cfg: fill in its references")
    shown.add_argument("-p", "--package", help="with --cfg: print this section alone")
    shown.add_argument("-i", "--info", nargs="?", const="all", help="print how it is composed")
    shown.add_argument("-sc", "--shell-completion", action="store_true", help="with install=bash")
    shown.add_argument("--hydra-help", action="store_true", help="print Hydra's help")
    parser.add_argument("--version", action="version", version=version("plantsynth"))
    arguments = parser.parse_intermixed_args()

    outcome = guarded(partial(_run, arguments))
    if outcome.exit_code and (outcome.status == FAILED or is_first_rank()):
        print(f"plantsynth: {outcome.message}", file=sys.stderr)
    freeze_objects()
    sys.exit(outcome.exit_code)


def _run(arguments: argparse.Namespace) -> Outcome:
    if arguments.config_dir:
        add_config_dir(arguments.config_dir)
    composer, overrides = Composer(), quote_paths(arguments.overrides, arguments.multirun)
    asked = {name: value for name in HYDRA_FLAGS if (value := getattr(arguments, name))}
    if not asked:
        return run_command(composer, overrides, arguments.multirun)
    if asked.keys() <= {"resolve", "package"}:
        raise UserError("--resolve and --package go with --cfg job")
    if not arguments.shell_completion:
        composer.compose(overrides)  # for a mistake in one line
    flags = (f"--{k.replace('_', '-')}" + ("" if v is True else f"={v}") for k, v in asked.items())
    sys.argv[1:] = [*flags, *composer.opened(overrides)]
    # Hydra 1.3 gives argparse a help text that is no string, which Python 3.14 refuses.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    _hydra()
    return Outcome(DONE)


@hydra.main(f"pkg://{CONFIGS}", "config", version_base="1.3")
def _hydra(config: object) -> None:
    """Hydra answers its own flags without calling this."""
