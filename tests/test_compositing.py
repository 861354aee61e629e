import numpy as np
import pytest
import torch
from helpers import save
from hydra.utils import instantiate
from scipy import ndimage

from plantsynth.data.scans import load_labelled, load_pictures
from plantsynth.data.tensors import to_pixels, to_signed
from plantsynth.inference.backgrounds import soil_strips
from plantsynth.inference.rendering import lay_on_soil
from plantsynth.inference.roles import RootGeneratorModel
from plantsynth.inference.scanning import paint_scan, paint_tiles
from plantsynth.inference.stitching import stitch_tiles
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.runs.composer import Composer
from plantsynth.synthesis.compositing import Paste
from plantsynth.synthesis.demo_roots import draw_mask
from plantsynth.synthesis.separation import separate
from plantsynth.synthesis.soils import soil_tiles

CPU = torch.device("cpu")


def blended(image, predict, size, overlap, **options):
    options |= {"channels": 1, "size": size, "overlap": overlap, "batch_size": 3, "device": CPU}
    return np.vstack([strip for _, strip in stitch_tiles(image, predict, **options)])


@pytest.mark.parametrize("seed", range(20))
def test_blending_an_identity_gives_the_image_back(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(256, size=rng.integers(1, 90, 2), dtype=np.uint8)
    result = blended(image, lambda tiles, _: torch.tensor(tiles)[:, None], 24, rng.integers(13))
    np.testing.assert_allclose(result, image, atol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_sparse_tiles_reach_every_marked_pixel(seed):
    rng, used = np.random.default_rng(seed), []
    image = (rng.random(rng.integers(1, 300, 2)) < 0.0005).view(np.uint8)

    def identity(tiles, corners):
        used.extend(corners)
        return torch.tensor(tiles)[:, None]

    result = blended(image, identity, 32, rng.integers(17), only_around=1)
    np.testing.assert_allclose(result, image, atol=1e-3)
    assert len(used) <= image.sum()


def test_tiles_of_different_tone_fade_into_each_other():
    def tones(tiles, corners):
        return torch.tensor([100.0 * (x // 24 % 2) for _, x in corners]).view(-1, 1, 1, 1)

    row = blended(np.zeros((32, 104), np.uint8), tones, 32, 8)[5].astype(int)
    assert (row.min(), row.max()) == (0, 100)
    assert np.abs(np.diff(row)).max() == pytest.approx(100 / 8, abs=1)


def test_the_paired_generator_paints_the_same_in_tiles_as_whole(trained):
    painter = restore_model(read_checkpoint(trained("root_paired")), RootGeneratorModel, CPU)
    labels = draw_mask(520, np.random.default_rng(0)) // 255
    tiled = np.vstack([strip for _, strip in paint_scan(painter, labels, seed=3)])
    whole, other = to_pixels(paint_tiles(painter, np.stack([labels] * 2), [3, 4]))
    assert np.abs(tiled.astype(int) - whole).max() <= 2
    assert np.abs(other.astype(int) - whole)[labels == 1].mean() > 2


def test_bytes_survive_the_networks_range():
    ramp = np.arange(256, dtype=np.uint8).reshape(1, 16, 16, 1)
    assert np.array_equal(to_pixels(to_signed(ramp)), ramp)
    assert to_pixels(torch.tensor([-3.0, -0.5, 3.0]).view(1, 3, 1, 1)).flatten().tolist() == [
        0,
        64,
        255,
    ]


def test_paste_by_hand():
    labels = np.zeros((9, 9), np.uint8)
    labels[4, 4] = 1
    roots, soil = np.full((9, 9, 3), 210, np.uint8), np.full((9, 9, 3), 100, np.uint8)
    picture, _ = Paste("spatial", "otsu", 0.75)(roots, labels, soil, (0, 0, 0), None)
    assert picture[4, :, 0].tolist() == [100, 100, 25, 25, 210, 25, 25, 100, 100]
    assert (picture[..., 0] == 25).sum() == 24


def test_separations():
    roots = np.array([[[20, 0, 0], [30, 30, 30], [0, 120, 0], [200, 190, 180]]], np.uint8)
    labels = np.array([[0, 1, 1, 0]], np.uint8)
    assert separate(roots, labels, "spatial").tolist() == [[False, True, True, False]]
    assert separate(roots, labels, "threshold", 127).tolist() == [[False, False, False, True]]
    assert separate(roots, labels, "threshold", "otsu").tolist() == [[False, False, True, True]]
    assert not separate(roots, 0 * labels, "threshold", 127).any()


def test_shadows_cross_the_strips_of_a_scan(tmp_path):
    is_root = draw_mask(1100, np.random.default_rng(0)) > 0
    picture = np.dstack([np.full((1100, 1100, 3), 200), is_root * 255]).astype(np.uint8)
    soils = load_pictures(save(tmp_path / "soil.png", np.full((1100, 1200, 3), 80, np.uint8)))
    lay_on_soil(picture, soils, Paste("spatial", "otsu", 0.5), np.random.default_rng(0))
    shadow = ndimage.binary_dilation(is_root, np.ones((5, 5)))
    assert np.array_equal(picture[..., 1], np.select([is_root, shadow], [200, 40], 80))


def test_a_quilt_keeps_to_one_of_the_soils(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(8):
        tone = 60 + 120 * (number % 2) + number
        save(tmp_path / f"{number}.png", rng.normal(tone, 5, (64, 64, 3)).astype(np.uint8))
    quilt = np.vstack([strip for _, strip in soil_strips(load_pictures(tmp_path), (200, 300), rng)])
    assert quilt.shape == (200, 300, 3)
    assert 3 < quilt.std() < 6


def test_soil_from_labelled_images_has_no_root(roots):
    tiles = soil_tiles(load_labelled(roots), 32)
    assert len(tiles) > 50
    assert not any(tile.labels().any() for tile in tiles)


@pytest.mark.parametrize("polarity", [1, -1])
def test_soil_from_unlabelled_photos_has_no_root(polarity, tmp_path):
    """Roots are 60 levels from their soil, whose own grain stays within 25."""
    rng = np.random.default_rng(0)
    for number in range(3):
        shade = rng.normal(160, 4, (300, 300)) + polarity * 60.0 * (draw_mask(300, rng) > 0)
        save(tmp_path / f"{number}.png", np.dstack([shade] * 3).astype(np.uint8))
    tiles = np.array([tile.pixels() for tile in soil_tiles(load_pictures(tmp_path), 256)], float)
    assert (np.abs(tiles - 160) > 30).mean() < 1e-4
    assert tiles.std() == pytest.approx(4, rel=0.15)


def test_bare_soil_is_used_as_it_is(soils):
    tiles = soil_tiles(load_pictures(soils), 64)
    assert len(tiles) == 3 * 9
    for tile in tiles:
        window = tile.region.pixels()[tile.y : tile.y + 64, tile.x : tile.x + 64]
        assert np.array_equal(tile.pixels(), window)


@pytest.mark.parametrize("seed", range(10))
def test_blended_roots_lie_under_their_labels(seed):
    blend = instantiate(Composer().resolve(["task=expand", "composite.distractors=0"])["composite"])
    rng = np.random.default_rng(seed)
    labels = draw_mask(96, rng) // 255
    roots, soil = np.dstack([labels * 150] * 3), np.full((96, 96, 3), 40, np.uint8)
    picture, new_labels = blend(roots, labels, soil, (100, 100, 100), rng)
    far = ~ndimage.binary_dilation(new_labels, iterations=4)
    assert picture[new_labels == 1].mean() > 52
    assert picture[far].mean() < 41.5


@pytest.mark.parametrize(("root", "soil"), [(100, 40), (102, 130), (98, 130), (200, 253), (20, 3)])
def test_a_blended_root_shows_on_any_soil(root, soil):
    overrides = ["task=expand", "composite.distractors=0", "composite.cover=0"]
    blend = instantiate(Composer().resolve(overrides)["composite"])
    for rng in map(np.random.default_rng, range(5)):
        labels = draw_mask(96, rng) // 255
        roots, ground = np.dstack([labels * root] * 3), np.full((96, 96, 3), soil, np.uint8)
        picture, new_labels = blend(roots, labels, ground, (100, 100, 100), rng)
        assert abs(picture[new_labels == 1].mean() - soil) > 6


def test_a_blended_root_stands_out_more_on_a_cluttered_soil():
    overrides = ["composite.distractors=0", "composite.cover=0", "composite.opacity=[1,1]"]
    blend = instantiate(Composer().resolve(["task=expand", *overrides])["composite"])
    rng = np.random.default_rng(0)
    labels = draw_mask(96, rng) // 255
    roots, gravel = np.dstack([labels * 101] * 3), rng.choice(np.uint8([60, 140]), (96, 96, 3))
    picture, new_labels = blend(roots, labels, gravel, (100, 100, 100), rng)
    assert picture[new_labels == 1].mean() > 100 + 40  # the gravel's mean and deviation
