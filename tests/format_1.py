"""Run with the released plantsynth on the path: writes what tests/test_migration.py opens."""

import os
import signal
import sys

from lightning import Callback

COMMON = "preset=tiny logger=csv trainer.accelerator=cpu"
STOP = "+callbacks.stop={_target_:format_1.Stop}"
TRAININGS = {
    "cyclegan": "experiment=cyclegan data.root=roots generator=at_model1 model.pool_size=4",
    "root_paired": "experiment=root_paired data.root=roots model.optimizer=muon",
    "unet": "experiment=unet data.root=roots budget.steps=30",
    "judge": "experiment=judge data.root=plants",
    "wacgan_info": "experiment=wacgan_info data.root=plants judge=runs/judge",
    "seedling_flow": "experiment=seedling_flow data.root=plants",
}
USES = {
    "rendered": "task=render checkpoint=runs/cyclegan masks=roots/masks/loam00.png soils=soils",
    "tiles": "task=expand checkpoint=runs/root_paired masks=roots soils=soils count=20",
    "segmented": "task=segment checkpoint=runs/unet images=roots/images/loam00.png",
    "samples": "task=generate checkpoint=runs/wacgan_info per_class=4",
    "scores": "task=evaluate checkpoint=runs/unet data.root=roots",
}
OTHERS = (
    "experiment=unet data.root=roots budget.steps=30 data.synthetic=runs/tiles out=runs/mixed",
    "experiment=judge data.root=plants seed=1",
)


class Stop(Callback):
    def on_train_batch_start(self, trainer, module, batch, index):
        if os.environ.get("STOP") and index == 2:
            os.kill(os.getpid(), signal.SIGTERM)


def command(line):
    from plantsynth.cli import main

    sys.argv[1:] = f"{line} {COMMON}".split()
    try:
        main()
    except SystemExit as ending:
        assert ending.code == (143 if os.environ.get("STOP") else 0), line


if __name__ == "__main__":
    for name, line in (TRAININGS | USES).items():
        command(f"{line} out=runs/{name}")
    for line in OTHERS:
        command(line)
    os.environ["STOP"] = "1"
    for name, line in TRAININGS.items():
        command(f"{line} {STOP} out=stopped/{name}")
