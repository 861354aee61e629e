import math
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from helpers import pixels, refusal, results, start, succeed, wait_for
from hydra.utils import instantiate
from lightning import Trainer

from plantsynth.api import SeedlingGenerator
from plantsynth.common.files import read_csv
from plantsynth.data.poses import measure_pose, warp
from plantsynth.data.tensors import to_signed
from plantsynth.inference.roles import SeedlingGeneratorModel
from plantsynth.runs.composer import Composer
from plantsynth.synthesis.demo_seedlings import write_seedling_set


class Replay(SeedlingGeneratorModel):
    """Shows stored plants at random turns: any of a class, or only its first `variety`."""

    def __init__(self, plants, variety=None):
        super().__init__(plants.classes, plants.size, "fit")
        self.stock = [each[:variety] for each in plants.by_class()]

    def draw_latents(self, labels, noise):
        return torch.rand(len(labels), 2, generator=noise), torch.zeros(len(labels), 0)

    def decode(self, labels, noise, controls):
        groups = [self.stock[label] for label in labels]
        picks = [
            g.pixels[g.chosen[int(u * len(g))]] for g, u in zip(groups, noise[:, 0], strict=True)
        ]
        return warp(to_signed(np.stack(picks)), noise[:, 1] * 2 * math.pi, size=self.size)

    def confidence(self, images, labels):
        return torch.ones(len(labels))

    def test_step(self, batch, index):
        pass

    def networks(self):
        return {}


def scores_of(make_model, photos, judge):
    words = "experiment=wacgan", "preset=tiny", "callbacks.fid_kid.count=150"
    config = Composer().resolve([*words, f"data.root='{photos}'", f"judge='{judge}'"])
    data = instantiate(config["data"])
    data.setup("test")
    callbacks = [instantiate(each) for each in config["callbacks"].values()]
    trainer = Trainer(accelerator="cpu", callbacks=callbacks, default_root_dir=photos / ".run")
    return trainer.test(make_model(data), datamodule=data)[0]


def test_copying_and_repeating_fool_the_judge_but_are_exposed(trained, tmp_path):
    write_seedling_set(tmp_path, 100, size=60)
    makers = (lambda d: Replay(d.test), lambda d: Replay(d.train), lambda d: Replay(d.test, 1))
    honest, copying, repeating = (scores_of(make, tmp_path, trained("judge")) for make in makers)
    assert min(copying["judge/macro_accuracy"], repeating["judge/macro_accuracy"]) > 0.8
    # Drawn plants are much alike, so the blur of resampling keeps a copy's ratio well above zero.
    assert copying["test/neighbour_ratio"] < 0.65 < 0.9 < honest["test/neighbour_ratio"]
    assert repeating["test/coverage"] < 0.7 * honest["test/coverage"]


def test_a_judge_of_another_split_is_refused(arguments, trained, tmp_path):
    words = *arguments("wacgan"), "split=1", f"judge={trained('judge')}", f"out={tmp_path}"
    assert "trained on this generator's training images" in refusal(*words)


def test_generate_filters_and_records(trained, tmp_path):
    words = "task=generate", f"checkpoint={trained('wacgan_info')}", "controls.u2=0.5"
    succeed(*words, "per_class=40", f"out={tmp_path / 'all'}")
    rows = read_csv(tmp_path / "all/manifest.csv")
    assert {row["u2"] for row in rows} == {"0.5"} and len({row["u1"] for row in rows}) > 100
    assert [len(list(f.iterdir())) for f in (tmp_path / "all").iterdir() if f.is_dir()] == [40] * 3

    scores = {
        name: [float(r["confidence"]) for r in rows if r["class"] == name]
        for name in ("lanceleaf", "rosette", "roundleaf")
    }
    hardest = min(scores, key=lambda name: np.median(scores[name]))
    levels = np.unique(scores[hardest])  # bf16 makes ties
    threshold = float(levels[levels < np.median(scores[hardest])][-2:].mean())
    succeed(*words, "per_class=10", f"min_confidence={threshold}", f"out={tmp_path / 'sure'}")
    kept = [row for row in read_csv(tmp_path / "sure/manifest.csv") if row["class"] == hardest]
    assert [int(row["draw"]) for row in kept] == [
        i for i, s in enumerate(scores[hardest]) if s >= threshold
    ][:10]
    assert "lower it" in refusal(*words, "min_confidence=1", f"out={tmp_path / 'never'}")
    assert "it has: u1, u2" in refusal(*words, "controls.size=1", f"out={tmp_path / 'no'}")


def test_backgrounds_and_the_api(trained, tmp_path):
    run = trained("seedling_flow")
    succeed(
        "task=generate",
        f"checkpoint={run}",
        "per_class=2",
        "background=transparent",
        f"out={tmp_path}",
    )
    clear, generator = pixels(tmp_path / "rosette/000001.png"), SeedlingGenerator(run)
    black, white = (generator.sample("rosette", 2, background=b)[1] for b in ("black", "white"))
    is_plant = clear[..., 3] == 255
    assert 0 < is_plant.mean() < 1
    assert np.array_equal(clear[..., :3], black)
    assert (white[~is_plant] == 255).all() and np.array_equal(white[is_plant], black[is_plant])


def test_a_killed_generate_resumes(trained, tmp_path):
    words = "task=generate", f"checkpoint={trained('wacgan')}", "per_class=1000"
    process = start(*words, f"out={tmp_path / 'killed'}")
    wait_for((tmp_path / "killed/lanceleaf/000100.png").exists, process)
    process.kill()
    process.communicate()
    assert not (tmp_path / "killed/results.json").exists()
    for name in ("killed", "whole"):
        succeed(*words, f"out={tmp_path / name}")
    assert read_csv(tmp_path / "killed/manifest.csv") == read_csv(tmp_path / "whole/manifest.csv")
    assert len(list((tmp_path / "killed").glob("*/*"))) == 3000


def test_the_flow_learns_and_its_controls_are_calibrated(arguments, trained, tmp_path):
    succeed(
        *arguments("seedling_flow"),
        "budget.steps=250",
        f"judge={trained('judge')}",
        f"out={tmp_path}",
    )
    assert results(tmp_path)["metrics"]["judge/macro_accuracy"] > 0.7
    plants = SeedlingGenerator(tmp_path).sample("lanceleaf", 16, rotation=30, size=0.7)
    pose = measure_pose(to_signed(plants))
    assert pose.angle.rad2deg().median().item() == pytest.approx(30, abs=3)
    assert pose.size.median().item() == pytest.approx(0.7, abs=0.05)


def test_the_flow_trains_for_less_on_few_images(plants, tmp_path):
    words = "experiment=seedling_flow", "preset=cpu", f"data.root={plants}", "data.per_class=1"
    small = "data.size=36", "generator.widths=[8]", "callbacks.fid_kid=null", "budget.rounds=1"
    succeed(*words, *small, "model.appearance=0", "logger=csv", f"out={tmp_path}")
    assert results(tmp_path)["training"]["steps"] == 10  # 100 epochs of 3 images, in batches of 32


def test_a_classifier_is_never_tested_on_its_generators_images(arguments, trained, tmp_path):
    samples = tmp_path / "samples"
    succeed("task=generate", f"checkpoint={trained('wacgan')}", "per_class=8", f"out={samples}")
    words = *arguments("judge"), f"data.synthetic={samples}"
    assert "use split=5" in refusal(*words, "split=0", f"out={tmp_path / 'leaky'}")
    succeed(*words, "data.pretrain_share=0.5", f"out={tmp_path / 'clean'}")
    assert results(tmp_path / "clean")["data"]["split"] == 5

    overrides = [*words, "data.synthetic_share=0.5", "data.augment=turns"]
    data = instantiate(Composer().resolve(overrides)["data"])
    data.load()
    batch = data.batch(0, 6) | {"synthetic_label": torch.full((6,), 9)}
    shares = []
    for progress, data.pretrain_share in ((0.2, 0.5), (0.7, 0.5), (0.7, 0)):
        data.trainer = Mock(global_step=progress, estimated_stepping_batches=1, callbacks=[])
        shares.append((data.on_after_batch_transfer(batch, 0)["label"] == 9).float().mean().item())
    assert shares == [1, 0, 0.5]
