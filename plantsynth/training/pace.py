"""Drives the clock: each step's seed and learning rate, the progress bar, and the end."""

import time
from datetime import timedelta
from typing import Any, cast

import torch
from lightning import Callback, LightningModule, Trainer

from plantsynth.common.progress import bar, say
from plantsynth.common.randomness import derive_seed
from plantsynth.common.ranks import largest
from plantsynth.training.module import Recipe

ESTIMATE_AFTER_SECONDS = 10


class Pace(Callback):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        clock = cast(Recipe, module).clock
        self.began = clock.seconds, clock.progress
        self.estimated = False
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"
        self.bar = bar("training", total=1.0, initial=clock.progress, bar_format=layout)
        self.step_began = time.perf_counter()

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        recipe = cast(Recipe, module)
        seed = derive_seed("step", self.seed, trainer.global_rank, recipe.clock.step)
        torch.default_generator.manual_seed(seed)
        if module.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        factor = recipe.rate_factor(recipe.clock.progress)
        for optimizer in trainer.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * factor
        if recipe.clock.round_ended:  # scoring and saving are not training time
            self.step_began = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        clock, now = cast(Recipe, module).clock, time.perf_counter()
        clock.tick(*largest([now - self.step_began], module.device))
        self.step_began = now
        trainer.should_stop = clock.finished
        self.bar.set_postfix_str(f"step {clock.step}", refresh=False)
        self.bar.update(clock.progress - self.bar.n)

        seconds, progress = clock.seconds - self.began[0], clock.progress - self.began[1]
        if seconds > ESTIMATE_AFTER_SECONDS and not self.estimated and not clock.finished:
            self.estimated = True
            left = timedelta(seconds=round(seconds / progress * (1 - clock.progress)))
            say(f"Estimated training time left: {left}")

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "bar"):
            self.bar.close()
