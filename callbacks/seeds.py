"""Random numbers that need not be saved."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from plantsynth.common.randomness import derive_seed


class DerivedSeeds(Callback):
    """Seeds torch before each batch. Ranks then differ, and a resumed run repeats an unbroken one.

    Args:
        seed: The run's, from which with the rank and the batch's number each seed is derived.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        seed = derive_seed("step", self.seed, trainer.global_rank, trainer.fit_loop.total_batch_idx)
        torch.default_generator.manual_seed(seed)
        if module.device.type == "cuda":
            torch.cuda.manual_seed(seed)
