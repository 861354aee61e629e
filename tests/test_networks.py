from types import SimpleNamespace

import pytest
import torch
from hydra.utils import instantiate
from plantsynth.lightning_modules.image_pool import ImagePool
from plantsynth.lightning_modules.optimizers import orthogonalised
from plantsynth.lightning_modules.wacgan_info import gradient_penalty

from plantsynth.common.errors import UserError
from plantsynth.networks.extractor import Extractor
from plantsynth.networks.layers import count_parameters
from plantsynth.networks.pretrained import Backbone
from plantsynth.networks.unet import ImprovedUNet
from plantsynth.networks.wacgan import SIZES, WacGANCritic, WacGANGenerator
from plantsynth.runs.composer import Composer

PUBLISHED_COUNTS = {
    "model0": 11_378_179,
    "model1": 25_419_195,
    "model2": 1_980_807,
    "model3": 1_577_415,
    "model4": 32_173_131,
    "model5": 25_155_279,
    "model6": 31_431_939,
    "model7": 1_561_011,
    "at_model1": 34_857_403,
    "at_model3": 2_167_495,
    "at_model4": 41_611_339,
}


def model_config(*overrides):
    return Composer().resolve(overrides)["model"]


@pytest.mark.parametrize(("name", "count"), PUBLISHED_COUNTS.items())
def test_root_generators_have_the_authors_sizes(name, count):
    with torch.device("meta"):
        network = instantiate(
            model_config("experiment=cyclegan", f"generator={name}")["generator"]
        )()
    assert count_parameters(network) == count


@pytest.mark.parametrize("preset", ["cpu", "tiny"])
@pytest.mark.parametrize("name", PUBLISHED_COUNTS)
def test_root_generators_take_their_presets_tiles(name, preset):
    config = Composer().resolve(["experiment=cyclegan", f"generator={name}", f"preset={preset}"])
    image = torch.randn(1, 3, config["data"]["tile"], config["data"]["tile"])
    assert instantiate(config["generator"])()(image).shape == image.shape


def test_improved_unet_has_the_authors_size():
    network = instantiate(model_config("experiment=unet")["network"], pretrained=False)()
    assert count_parameters(network) == 22_004_426
    assert network(torch.randn(1, 3, 32, 48)).shape == (1, 2, 32, 48)


def test_wacgan_has_the_authors_layers():
    config = model_config("experiment=wacgan_info")
    generator = instantiate(config["generator"])(inputs=128 + 2 + 9, size=128)
    critic = instantiate(config["discriminator"])(classes=9, codes=2, size=128)
    shapes, x = [], generator.project(torch.randn(2, 139))[..., None, None]
    for layer in generator.layers:
        x = layer(x)
        if isinstance(layer, torch.nn.ConvTranspose2d):
            shapes.append(tuple(x.shape[1:3]))
    assert shapes == [(384, 5), (256, 13), (192, 29), (64, 61), (3, 128)]
    assert critic.layers(x).shape[1:] == (512, 13, 13)
    assert [round(count_parameters(n) / 1e6, 1) for n in (generator, critic)] == [11.5, 2.6]


@pytest.mark.parametrize("size", SIZES)
def test_wacgan_at_other_sizes(size):
    images = WacGANGenerator(5, size, width=2)(torch.randn(2, 5))
    assert images.shape == (2, 3, size, size)
    assert [head.shape for head in WacGANCritic(4, 0, size, 2)(images)] == [(2,), (2, 4), (2, 0)]


@pytest.mark.parametrize(("norm", "expected"), [("image", (0.5 * 48**0.5 - 1) ** 2), ("column", 0)])
def test_penalty_of_a_linear_critic(norm, expected):
    # Every weight is 0.5: 48 of them in the image, and 4 in a column.
    real, fake = torch.randn(2, 5, 3, 4, 4)
    penalty = gradient_penalty(
        lambda x: SimpleNamespace(source=0.5 * x.sum((1, 2, 3))), real, fake, norm
    )
    assert penalty.item() == pytest.approx(expected, abs=1e-5)


def test_penalty_pulls_the_critics_slope_toward_one():
    slope = torch.tensor(3.0, requires_grad=True)
    real, fake = torch.randn(2, 5, 1, 1, 1)
    gradient_penalty(lambda x: SimpleNamespace(source=slope * x.flatten()), real, fake).backward()
    assert slope.grad.item() == pytest.approx(2 * (3 - 1))


def test_pool_returns_about_half_old_images():
    torch.manual_seed(0)
    pool, images = ImagePool(10), torch.arange(1010.0).view(-1, 1, 1, 1)
    assert torch.equal(pool.swap(images[:10]), images[:10])
    shown = pool.swap(images[10:])
    assert (shown <= images[10:]).all()
    assert 0.45 < (shown != images[10:]).float().mean() < 0.55


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    matrices = torch.randn(2, 8, 40) * torch.logspace(0, -1.5, 8)[:, None]
    values = torch.linalg.svdvals(orthogonalised(matrices))
    assert values.min() > 0.6 and values.max() < 1.25


@pytest.mark.parametrize(("rows", "columns", "rank"), [(32, 288, 32), (64, 576, 3), (40, 12, 12)])
def test_muon_applies_its_polynomial_to_each_singular_value(rows, columns, rank):
    torch.manual_seed(0)
    matrices = torch.randn(2, rows, rank) @ torch.randn(2, rank, columns)
    left, values, right = torch.linalg.svd(matrices.double(), full_matrices=False)
    values /= values.norm(dim=1, keepdim=True)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    with torch.autocast("cpu", torch.bfloat16):
        found = orthogonalised(matrices)
    error = found - left * values[:, None] @ right
    assert torch.linalg.matrix_norm(error, 2).max() < 0.01


def test_missing_weights_are_an_error_and_never_a_random_start():
    with pytest.raises(UserError, match="could not load test_vit"):
        Backbone("test_vit", pretrained=True)


@pytest.mark.parametrize(
    "name",
    [
        "vit_tiny_patch16_224",
        "vit_small_patch14_dinov2.lvd142m",
        "swin_tiny_patch4_window7_224",
        "convnext_atto",
    ],
)
def test_backbones_of_every_family_take_our_sizes(name):
    network = Backbone(name, pretrained=False, size=64, num_classes=5)
    assert network(torch.randn(2, 3, 64, 64)).shape == (2, 5)


@pytest.mark.parametrize("widths", [[32, 16], [64, 32, 16, 8]])
def test_convnext_as_an_encoder(widths):
    network = ImprovedUNet("convnext_atto", widths=widths)
    assert network(torch.randn(1, 3, 64, 96)).shape == (1, 2, 64, 96)


def test_the_standard_fid_network_resizes_as_the_reference_does(monkeypatch):
    """Without antialiasing, halving by TensorFlow's rule reads only the even pixels."""
    from torch_fidelity.feature_extractor_inceptionv3 import (
        FeatureExtractorInceptionV3 as Inception,
    )

    monkeypatch.setattr(Inception, "load_state_dict", lambda *_, **__: None)
    monkeypatch.setattr(f"{Inception.__module__}.load_state_dict_from_url", lambda *_, **__: {})
    extractor, seen = Extractor("fid_inception", 299), []
    extractor.network.Conv2d_1a_3x3.register_forward_pre_hook(lambda _, x: seen.append(x[0]))
    images = -torch.ones(1, 3, 598, 598)
    images[..., 1::2, :] = 1
    extractor(images)
    assert seen[0].unique().tolist() == [-1]
