"""Measuring a user's roots, drawing more like them, and labelling unlabelled tiles."""

import numpy as np
import pytest
from helpers import save
from scipy import ndimage

from plantsynth.data.masks import ROOT, SOIL, UNKNOWN
from plantsynth.data.scans import load_pictures
from plantsynth.data.tiles import rooted_tiles
from plantsynth.synthesis.lines import find_lines
from plantsynth.synthesis.looks import Looks, measure_looks
from plantsynth.synthesis.patches import find_frames, look_over, windows
from plantsynth.synthesis.root_drawing import RootDrawing
from plantsynth.synthesis.soils import soil_tiles
from plantsynth.synthesis.unlabelled import UnlabelledTiles


def slanted_lines(width, side=400):
    y, x = np.indices((side, side))
    return (0.8 * x + 0.6 * y) % (side / 3) < width


def photo(is_root, soil=110, lift=(50, 40, 20)):
    noise = np.random.default_rng(0).normal(0, 5, (*is_root.shape, 1))
    return (soil + noise + is_root[..., None] * lift).clip(0, 255).astype(np.uint8)


def only_looks(width, lift):
    return Looks(np.float32([width]), np.float32([lift]))


def test_a_faint_line_is_found_among_bright_grains():
    is_root = slanted_lines(3)
    pixels = photo(is_root, lift=(15, 15, 15))
    pixels[ndimage.binary_dilation(np.random.default_rng(1).random(is_root.shape) < 5e-4)] = 255
    lines = find_lines(pixels, "pale")
    assert ndimage.binary_dilation(lines.likely())[is_root].mean() > 0.9
    assert not lines.likely()[~ndimage.binary_dilation(is_root, iterations=3)].any()
    assert np.median(lines.angle[lines.clear()]) == pytest.approx(np.arctan2(0.8, -0.6), abs=0.1)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("width", "soil", "lift", "tone", "shrink"),
    [(4, 60, (50, 40, 20), "pale", 1), (15, 200, (-60, -70, -70), "dark", 3)],
)
def test_looks_are_measured(labelled, width, soil, lift, tone, shrink, tmp_path):
    is_root = slanted_lines(width)
    save(tmp_path / "images/a.png", photo(is_root, soil, lift))
    if labelled:
        save(tmp_path / "masks/a.png", is_root * np.uint8(255))
    regions = load_pictures(tmp_path)
    looks = measure_looks(rooted_tiles(regions, 64), [] if labelled else regions)
    assert np.median(looks.widths) == pytest.approx(width, rel=0.15)
    assert np.median(looks.lifts, 0) == pytest.approx(lift, abs=6)
    assert (looks.tones[0], looks.shrink) == (tone, shrink)


def test_cracks_in_dark_soil_are_not_taken_for_roots(tmp_path):
    pixels = photo(slanted_lines(4), soil=80)
    pixels[slanted_lines(10)[::-1] | slanted_lines(10).T[::-1]] = 20
    looks = measure_looks([], load_pictures(save(tmp_path / "a.png", pixels)))
    assert looks.tones[0] == "pale" and np.median(looks.widths) < 6


@pytest.mark.parametrize("lift", [60, -60])
def test_drawn_roots_lie_under_their_labels(lift):
    drawing = RootDrawing(only_looks(6, [lift] * 3), distractors=0, zoom=1)
    soil, bare = np.full((96, 96, 3), 120, np.uint8), np.zeros((96, 96), np.uint8)
    pictures, labels, _ = map(
        np.array,
        zip(*(drawing(soil, bare, np.random.default_rng(n)) for n in range(30)), strict=True),
    )
    change = (pictures.mean(3) - 120) / lift
    far = ~ndimage.binary_dilation(labels, np.ones((1, 9, 9)))
    assert 0.03 < (labels == ROOT).mean() < 0.2
    assert 0.5 < np.median(change[labels == ROOT]) < 1
    assert (np.abs(change[far]) > 0.3).mean() < 1e-3


def test_a_distractor_is_never_root_and_leaves_a_covered_root_unknown():
    drawing = RootDrawing(only_looks(4, [60] * 3), distractors=1, zoom=1)
    soil, covered = np.full((64, 64, 3), 120, np.uint8), 0
    for seed in range(30):
        _, on_soil, is_changed = drawing(
            soil, np.zeros((64, 64), np.uint8), np.random.default_rng(seed)
        )
        _, on_root, _ = drawing(soil, np.ones((64, 64), np.uint8), np.random.default_rng(seed))
        assert np.array_equal(on_root == UNKNOWN, is_changed & (on_soil == SOIL))
        covered += (on_root == UNKNOWN).any()
    assert covered > 15


def test_real_roots_in_unlabelled_tiles_are_not_labelled_as_soil(tmp_path):
    regions = load_pictures(save(tmp_path / "a.png", photo(slanted_lines(5), lift=(90, 90, 90))))
    tiles = UnlabelledTiles(regions, 1, only_looks(5, [90] * 3), 64, 1, anchored=True)
    guesses = [tiles.pick(np.random.default_rng(seed)) for seed in range(50)]
    pixels, labels, _ = map(np.array, zip(*guesses, strict=True))
    is_root = pixels[..., 0] > 160
    assert (labels[is_root] != SOIL).mean() > 0.97 and is_root[labels == ROOT].mean() > 0.97
    assert (labels[~is_root] == SOIL).mean() > 0.85


@pytest.mark.parametrize("roots", [slanted_lines(4, 600), np.indices((600, 600))[1] % 90 < 4])
def test_scratched_tape_is_a_frame_and_soil_is_not_even_if_its_roots_are_upright(roots, tmp_path):
    pixels = photo(roots)
    pixels[:, :100] = np.where(np.arange(100) % 30 < 3, 70, 20)[:, None]
    patches = look_over(windows(load_pictures(save(tmp_path / "a.png", pixels)), 600, 1), 1, 2)
    (frame,) = find_frames(patches)
    assert frame[:, :90].all() and not frame[:, 130:].any()


def test_roots_in_short_pieces_are_measured_and_never_pass_for_bare_soil(tmp_path):
    is_root = slanted_lines(3, 120) & (np.indices((120, 120))[0] % 40 < 20)
    regions = load_pictures(save(tmp_path / "a.png", photo(np.tile(is_root, (4, 4)))))
    looks = measure_looks([], regions)
    assert looks.is_fragmented and np.median(looks.widths) == pytest.approx(3, abs=0.6)
    assert all(tile.pixels()[..., 0].max() < 145 for tile in soil_tiles(regions, 96))
