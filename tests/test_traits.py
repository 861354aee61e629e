"""Root traits, against curves of known size."""

import math

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import perimeter_crofton

from plantsynth.metrics import centrelines, traits
from plantsynth.metrics.agreement import Lengths, centreline_scores, match_centrelines
from plantsynth.metrics.centrelines import find_centrelines
from plantsynth.metrics.traits import TraitMeter, perimeter

ALONG = np.linspace(0, 1, 600)
CURVES = {
    "line": np.c_[180 * ALONG, 0 * ALONG],
    "arc": 60 * np.c_[np.cos(3 * ALONG), np.sin(3 * ALONG)],
    "wave": np.c_[180 * ALONG, 10 * np.sin(10 * ALONG)],
}


def stroke(path, width, shape):
    """The pixels within half of `width` of a path."""
    places = np.indices(shape).reshape(2, -1).T
    return (KDTree(path).query(places, distance_upper_bound=width)[0] <= width / 2).reshape(shape)


def line(start, end, width, shape=(200, 200)):
    return stroke(np.linspace(start, end, 600), width, shape)


@pytest.mark.parametrize("width", [3, 6, 15])
@pytest.mark.parametrize("name", CURVES)
def test_length_and_diameter_at_every_angle(name, width):
    length = np.hypot(*np.diff(CURVES[name], axis=0).T).sum()
    for degrees in (0, 4, 22.5, 37, 45, 68, 90, 113, 135, 160):
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        path = CURVES[name] @ [[cos, sin], [-sin, cos]]
        path += width - path.min(0) // 1 + [0.3, 0.55]
        mask = stroke(path, width, (path.max(0) + width).astype(int))
        found = TraitMeter().measure(mask)
        assert found["Total.Root.Length.px"] == pytest.approx(length, rel=0.02)
        assert (found["Number.of.Root.Tips"], found["Number.of.Branch.Points"]) == (2, 0)
        # A straight line at 45° can only be drawn a whole number of diagonals wide.
        is_diagonal = name == "line" and degrees % 90 == 45
        drawn = (mask.sum() - math.pi * width**2 / 4) / length if is_diagonal else width
        assert found["Average.Diameter.px"] == pytest.approx(drawn, rel=0.05)
        assert found["Median.Diameter.px"] == pytest.approx(drawn, rel=0.05)


def test_a_branched_root_in_millimetres():
    mask = line((10, 60), (190, 60), 9) | line((100, 60), (100, 180), 3)
    found = TraitMeter(dpi=254).measure(mask)  # ten pixels to a millimetre
    assert (found["Number.of.Root.Tips"], found["Number.of.Branch.Points"]) == (3, 1)
    assert found["Total.Root.Length.mm"] == pytest.approx(30, rel=0.02)
    assert found["Network.Area.mm2"] == pytest.approx(mask.sum() / 100)
    ranges = [found[f"Root.Length.Diameter.Range.{number}.mm"] for number in (1, 2, 3, 4)]
    assert ranges == pytest.approx([12, 18, 0, 0], abs=0.7)
    assert found["Maximum.Diameter.mm"] == pytest.approx(0.9, rel=0.05)
    assert found["Surface.Area.mm2"] == pytest.approx(math.pi * (18 * 0.9 + 12 * 0.3), rel=0.03)
    assert found["Volume.mm3"] == pytest.approx(math.pi / 4 * (18 * 0.81 + 12 * 0.09), rel=0.05)


def test_a_root_that_leaves_the_image_is_measured_to_its_edge():
    found = TraitMeter().measure(line((100, -50), (100, 250), 21))
    assert found["Total.Root.Length.px"] == pytest.approx(200, rel=0.01)
    assert found["Average.Diameter.px"] == pytest.approx(21, rel=0.02)


def test_a_rough_outline_pinholes_and_specks_add_no_length():
    rng = np.random.default_rng(0)
    clean = line((15, 20), (185, 170), 14)
    noise = ndimage.gaussian_filter(rng.normal(size=clean.shape), 1)
    rough = ndimage.gaussian_filter(clean.astype(float), 2) + 0.5 * noise > 0.5
    rough ^= rng.random(clean.shape) < 0.004
    found = TraitMeter().measure(rough)
    assert found["Total.Root.Length.px"] == pytest.approx(math.hypot(170, 150), rel=0.03)
    assert found["Average.Diameter.px"] == pytest.approx(14, rel=0.05)
    assert found["Number.of.Root.Tips"] == 2


def test_the_teeth_of_a_combed_outline_are_not_roots():
    mask = line((100, 20), (100, 180), 9)
    mask[88:113, 30:170:2] = True
    assert TraitMeter().measure(mask)["Total.Root.Length.px"] == pytest.approx(160, rel=0.05)


def test_tiles_change_nothing(monkeypatch):
    mask = line((5, 9), (190, 180), 12) | line((128, 3), (127, 195), 5) | line((9, 64), (99, 64), 3)
    whole = TraitMeter().measure(mask)
    monkeypatch.setattr(centrelines, "TILE", 64)
    monkeypatch.setattr(traits, "STRIP_ROWS", 50)
    assert TraitMeter().measure(mask) == pytest.approx(whole, rel=0.005)
    assert perimeter(mask) == pytest.approx(perimeter_crofton(mask))


@pytest.mark.parametrize("mask", [np.zeros((9, 9), bool), np.ones((1, 1), bool), np.eye(2) > 0])
def test_no_roots(mask):
    found = TraitMeter().measure(mask)
    assert found["Total.Root.Length.px"] == 0 and math.isnan(found["Average.Diameter.px"])


def test_centrelines_match_within_the_tolerance_whatever_their_width():
    tracing = line((20, 50), (180, 50), 1) | line((20, 150), (100, 150), 1)
    predicted = line((20, 53), (180, 53), 9) | line((20, 100), (60, 100), 5)
    assert match_centrelines(tracing, predicted) == pytest.approx((240, 160, 200, 160), abs=3)
    assert match_centrelines(tracing, predicted, tolerance=2).found_length == 0
    known = np.ones_like(tracing)
    known[:, 90:110] = False
    assert match_centrelines(tracing, predicted, known).predicted_length == pytest.approx(160, 0.02)
    assert not find_centrelines(np.zeros_like(tracing)).length


def test_centreline_scores_by_hand():
    scores = centreline_scores([Lengths(10, 5, 12, 3), Lengths(20, 5, 24, 9), Lengths(0, 0, 0, 0)])
    assert list(scores.values()) == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1, 0.2])
