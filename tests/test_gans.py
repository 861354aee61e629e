"""Both papers' total losses, worked out by hand on networks of one weight; and that they learn."""

import math

import pytest
import torch
from helpers import results, succeed
from lightning import Trainer
from plantsynth.lightning_modules.cyclegan import CycleGAN
from plantsynth.lightning_modules.wacgan_info import WacGANInfo
from torch import nn
from torch.utils.data import DataLoader

from plantsynth.common.files import read_csv
from plantsynth.networks.wacgan import CriticHeads


class OneWeight(nn.Module):
    def __init__(self, value, function):
        super().__init__()
        self.weight, self.function = nn.Parameter(torch.tensor(value)), function

    def forward(self, x):
        return self.function(self.weight, x)


def losses_of_one_step(model, batch):
    trainer = Trainer(accelerator="cpu", max_steps=1, logger=False, enable_checkpointing=False)
    trainer.fit(model, DataLoader([batch], batch_size=None))
    return {name: value.item() for name, value in trainer.callback_metrics.items()}


def test_cyclegan_losses():
    model = CycleGAN(
        generator=lambda: OneWeight(0.5, lambda w, x: w * x),
        discriminator=lambda: OneWeight(1.0, lambda w, x: w * x.mean((1, 2, 3))),
        **{"optimizer": "adam", "learning_rate": 0, "betas": (0.5, 0.999), "batch_size": 2},
        **{"cycle_weight": 10, "identity_weight": 5, "pool_size": 50, "mask_noise": 0},
        **{"tile": 32, "scale": 1, "soil_colour": (0, 0, 0)},
    )
    batch = {"root": torch.full((2, 3, 4, 4), 0.4), "other_mask": torch.ones(2, 3, 4, 4)}
    losses = losses_of_one_step(model, batch)
    # The fake root is 0.5 and the fake mask 0.2. Translated back, they are 0.25 and 0.1.
    adversarial, cycle, identity = 0.5**2 + 0.8**2, 0.75 + 0.3, 0.2 + 0.5
    assert losses["train/loss"] == pytest.approx(adversarial + 10 * cycle + 5 * identity)
    assert losses["train/critic"] == pytest.approx((0.6**2 + 0.5**2) / 2 + 0.2**2 / 2)


def test_wacgan_info_losses():
    def heads(weight, images):
        zeros = torch.zeros(len(images), 2)
        return CriticHeads(weight * images.sum((1, 2, 3)), zeros, zeros)

    model = WacGANInfo(
        generator=lambda **_: OneWeight(0.25, lambda w, z: w.expand(len(z), 3, 4, 4)),
        discriminator=lambda **_: OneWeight(0.5, heads),
        **{"noise_size": 1, "info_codes": 2, "critic_steps": 2, "batch_size": 3, "decay": False},
        **{"learning_rate": 0, "critic_learning_rate": 0, "betas": (0.5, 0.9)},
        **{"penalty_weight": 10, "penalty_norm": "image", "class_weight": 7.5, "info_weight": 15},
        **{"fake_class_weight": 1, "classes": ["a", "b"], "size": 4, "framing": "fit"},
    )
    model.draw_latents = lambda labels, _: (torch.zeros(3, 1), torch.full((3, 2), 0.5))
    batch = {"image": torch.full((6, 3, 4, 4), 0.75), "label": torch.tensor([0, 1] * 3)}
    losses = losses_of_one_step(model, batch)
    # 48 values an image: the critic gives 18 to a real one and 6 to a fake, at a slope of √48 / 2.
    penalty, classes, info = (48**0.5 / 2 - 1) ** 2, math.log(2), 2 * 0.5**2
    critic = 6 - 18 + 10 * penalty + 7.5 * 2 * classes + 15 * info
    assert losses["train/critic"] == pytest.approx(critic)
    assert losses["train/loss"] == pytest.approx(-6 + 7.5 * classes + 15 * info)


def test_cyclegan_learns_to_follow_its_mask(arguments, trained, tmp_path):
    words = "generator.width=4", "data.tile=32", "model.learning_rate=2e-3", "budget.steps=60"
    succeed(*arguments("cyclegan"), *words, f"out={tmp_path}")
    before, after = (
        results(f)["metrics"]["test/mask_agreement"] for f in (trained("cyclegan"), tmp_path)
    )
    assert before < 0.4 and after > 0.65


def test_wacgan_info_learns_to_draw_and_to_classify(arguments, trained, tmp_path):
    words = "generator.width=8", "model.critic_steps=1", "model.batch_size=12", "budget.steps=150"
    words += "model.critic_learning_rate=2e-3", "model.discriminator.dropout=0", "budget.rounds=1"
    succeed(*arguments("wacgan_info"), *words, f"out={tmp_path}")
    before, after = (results(f)["metrics"]["test/kid"] for f in (trained("wacgan_info"), tmp_path))
    assert after < before / 4
    rows = [row for row in read_csv(tmp_path / "metrics.csv") if row["name"] == "train/real_class"]
    assert float(rows[-1]["value"]) < math.log(3) / 2  # half of chance's loss
