"""The fast layers and bf16, held to torch's stock layers in fp32."""

import copy
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import CHECKOUT, pixels
from hydra.utils import instantiate
from plantsynth.lightning_modules.wacgan_info import gradient_penalty
from torch import nn

from benchmarks.plain_networks import plain
from plantsynth.api import RootGenerator, RootSegmenter, SeedlingGenerator
from plantsynth.common import hardware
from plantsynth.data.tiles import turned
from plantsynth.networks import convolutions, wacgan
from plantsynth.networks.attention import CBAM
from plantsynth.networks.layers import LeakyDropout, ReflectedConv, TransposedConv
from plantsynth.networks.repetition import add_repeatedly
from plantsynth.runs.composer import Composer


def assert_same_function(network, loss_of):
    """In fp64, so that any difference in the loss or a gradient is a fault, and not rounding."""
    stock = plain(copy.deepcopy(network)).cpu().double()
    answers = []
    for each in (network.double().to(memory_format=torch.channels_last), stock):
        torch.manual_seed(0)
        loss = loss_of(each)
        answers.append([loss, *torch.autograd.grad(loss, list(each.parameters()))])
    torch.testing.assert_close(*answers, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", ["model0", "model1", "at_model3", "model4"])
def test_root_generators(name):
    words = "experiment=cyclegan", f"generator={name}", "generator.width=4"
    network = instantiate(Composer().resolve(words)["generator"])()
    # Twice in a row, as in the cycle loss.
    assert_same_function(network, lambda n: n(n(torch.randn(2, 3, 32, 32).double())).var())


def test_the_seedling_generator():
    network = wacgan.WacGANGenerator(5, 32, width=2)
    assert_same_function(network, lambda n: n(torch.randn(3, 5).double()).var())


@pytest.mark.parametrize(("size", "dropout"), [(32, 0), (48, 0.5), (128, 0.25)])
def test_the_critics_slope_gives_the_penalty_of_autograd(size, dropout):
    critic = wacgan.WacGANCritic(3, 2, size, width=2, dropout=dropout).double()
    real, fake = torch.randn(2, 3, 3, size, size).double()
    weights, answers = [each for each in critic.parameters() if each.ndim > 1], []
    for each in (critic, critic.forward):  # which has no `slope`
        torch.manual_seed(0)
        penalty = gradient_penalty(each, real, fake)
        answers.append([penalty, *torch.autograd.grad(penalty, weights)])
    torch.testing.assert_close(*answers, rtol=1e-5, atol=1e-9)


def test_the_seedling_critic():
    critic = wacgan.WacGANCritic(3, 2, 32, width=2, dropout=0)
    assert_same_function(critic, lambda n: n(torch.randn(3, 3, 32, 32).double()).source.var())


class Thrice(nn.Sequential):
    def forward(self, x):
        return add_repeatedly(self, x, 3)


@pytest.mark.parametrize("penalised", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv2d(4, 6, 3, padding=1),  # these three by Winograd's method
        lambda: nn.Conv2d(4, 6, 3, bias=False),
        lambda: ReflectedConv(4, 6, 3, zeros=2),
        lambda: nn.Conv2d(4, 6, (4, 3), (2, 1), (1, 2)),
        lambda: nn.Conv2d(4, 6, 3, padding=3, dilation=5),
        lambda: nn.Conv2d(4, 6, 3, padding="same", groups=2),  # which stays as it is
        lambda: TransposedConv(4, 6, 3, 2, 1, output_padding=1),
        lambda: TransposedConv(4, 6, 5, 2),
    ],
)
def test_convolutions_as_matrix_products(make, penalised, every_convolution_is_large):
    network = nn.Sequential(make(), nn.ReLU(inplace=True), nn.Tanh())
    assert_same_in_fp32(convolutions.with_fast_convolutions(network), penalised)


def test_a_shared_block_as_matrix_products(every_convolution_is_large):
    assert_same_in_fp32(Thrice(ReflectedConv(4, 4, 3), ReflectedConv(4, 4, 3, 2)), False)


@pytest.fixture
def every_convolution_is_large(monkeypatch):
    torch.manual_seed(0)
    for name in ("FEWEST_CHANNELS", "FEWEST_PRODUCTS", "WINOGRAD_CHANNELS", "WINOGRAD_PIXELS"):
        monkeypatch.setattr(convolutions, name, 1)
    monkeypatch.setattr(convolutions, "HAS_ONLY_AVX2", True)
    monkeypatch.setattr(convolutions, "PIXELS_AT_ONCE", 50)
    monkeypatch.setattr(convolutions.winograd, "TILES_AT_ONCE", 7)


def assert_same_in_fp32(network, penalised):
    """Against the same layers in fp64, where they take torch's kernels."""
    images, answers = torch.randn(3, 4, 13, 10), []
    for dtype in (torch.float32, torch.float64):
        x, each = images.to(dtype, copy=True).requires_grad_(), copy.deepcopy(network).to(dtype)
        y = each(x)
        loss = y.square().sum()
        if penalised:
            loss = torch.autograd.grad(loss, x, create_graph=True)[0].square().sum()
        answers.append([y, *torch.autograd.grad(loss, [x, *each.parameters()])])
    for fast, exact in zip(*answers, strict=True):
        assert (fast - exact).abs().max() < 1e-4 * exact.abs().max()


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    x = -torch.ones(5, 7, 99, 99).contiguous(memory_format=torch.channels_last)
    dropped = LeakyDropout(0.2, 0.25)(x)
    assert dropped.unique().tolist() == pytest.approx([-0.2 / 0.75, 0])
    assert (dropped == 0).double().mean((0, 2, 3)).tolist() == pytest.approx([0.25] * 7, abs=0.01)


def test_attention_by_hand():
    attention = CBAM(2, kernel=1)
    for weight in attention.parameters():
        torch.nn.init.constant_(weight, 0.1)
    x = torch.tensor([[[[1.0, 3.0]], [[2.0, 6.0]]]])
    weighed = x * torch.tensor(0.01 * (2 + 4) + 0.01 * (3 + 6)).sigmoid()
    expected = weighed * (0.1 * (weighed.mean(1) + weighed[:, 1])).sigmoid()
    torch.testing.assert_close(attention(x), expected)


@pytest.mark.parametrize("turn", range(8))
def test_turns_agree_with_numpy(turn):
    square = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    assert np.array_equal(turned(square, turn), np.rot90(square[:, :: 1 - turn // 4 * 2], turn))


def test_bf16_stays_close_to_fp32(trained, roots, monkeypatch):
    image, mask = pixels(roots / "images/loam00.png"), pixels(roots / "masks/loam00.png") > 127
    painters = [RootGenerator(trained(name)) for name in ("cyclegan", "root_paired")]
    samplers = [SeedlingGenerator(trained(name)) for name in ("wacgan_info", "seedling_flow")]
    segmenter = RootSegmenter(trained("unet"))

    def outputs(bf16):
        monkeypatch.setattr(hardware, "has_bfloat16", lambda device: bf16)
        pictures = [painter.render(mask)[mask] for painter in painters]
        return [*pictures, *(each.sample("rosette", 8) for each in samplers)], segmenter.segment(
            image
        )

    (exact, exact_mask), (fast, fast_mask) = outputs(False), outputs(True)
    errors = [np.abs(a.astype(int) - b).mean() for a, b in zip(exact, fast, strict=True)]
    assert 0 < max(errors) < 2  # of 255
    assert (exact_mask != fast_mask).sum() < 0.02 * exact_mask.sum()


def test_the_benchmark_writes_its_results(tmp_path):
    command = sys.executable, "-m", "benchmarks", "mistyped_key", "--out", tmp_path / "results.json"
    subprocess.run(command, cwd=CHECKOUT, check=True)
    row = json.loads((tmp_path / "results.json").read_text())["mistyped_key"]
    assert row["ratio"] == row["baseline_seconds"] / row["seconds"]
    assert "torch" in row["hardware"] and row["peak_memory_gb"] > 0
