import math

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn import metrics as reference
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

from plantsynth.data.poses import measure_pose, warp
from plantsynth.metrics.confusion import confusion_matrix, macro_accuracy, segmentation_scores
from plantsynth.metrics.correlation import axial_correlation
from plantsynth.metrics.distances import fid, kid
from plantsynth.metrics.diversity import density_and_coverage, nearest_neighbours
from plantsynth.metrics.filtering import filtering_curve
from plantsynth.metrics.intervals import mean_interval, pooled_intervals


def test_segmentation_scores_by_hand():
    scores = segmentation_scores(torch.tensor([[90, 2], [3, 5]]))
    precision, recall = (90 / 93 + 5 / 7) / 2, (90 / 92 + 5 / 8) / 2
    assert scores == pytest.approx(
        {
            "miou": (90 / 95 + 5 / 10) / 2,
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall),
            "accuracy": 0.95,
            "root_dice": 10 / 15,
            "root_iou": 0.5,
            "root_precision": 5 / 7,
            "root_recall": 5 / 8,
        }
    )


def test_confusion_agrees_with_scikit_learn_and_skips_unknown_pixels():
    rng = np.random.default_rng(0)
    truth, predicted = rng.choice([0, 0, 1, 2, 255], 500).astype("uint8"), rng.integers(3, size=500)
    matrix = confusion_matrix(torch.tensor(truth), torch.tensor(predicted), 3)
    known = truth[truth != 255], predicted[truth != 255]
    assert matrix.tolist() == reference.confusion_matrix(*known).tolist()
    assert macro_accuracy(matrix) == pytest.approx(reference.balanced_accuracy_score(*known))


@pytest.mark.parametrize(("count", "width"), [(200, 16), (24, 40)])
def test_fid_and_kid_agree_with_torchmetrics(count, width):
    torch.manual_seed(0)
    real, fake = torch.randn(count, width).double(), 1.3 * torch.randn(count, width).double() + 0.2
    features = torch.nn.Identity()
    features.num_features = width
    theirs = FrechetInceptionDistance(features), KernelInceptionDistance(features, 2, count)
    for metric in theirs:
        metric.update(real, real=True)
        metric.update(fake, real=False)
    assert fid(real, fake).value == pytest.approx(theirs[0].compute().item(), rel=1e-4)
    assert kid(real, fake).value == pytest.approx(theirs[1].compute()[0].item(), rel=1e-6)


def test_kid_interval_holds_the_true_value_most_of_the_time():
    torch.manual_seed(0)
    estimates = [kid(torch.randn(80, 8), torch.randn(80, 8) + 0.7) for _ in range(100)]
    truth = np.mean([estimate.value for estimate in estimates])
    assert 88 <= sum(abs(value - truth) < margin for value, margin in estimates) < 100


def test_mean_interval_agrees_with_scipy():
    values = [1.0, 2.5, 2.0, 4.0]
    value, margin = mean_interval(values)
    bounds = stats.ttest_1samp(values, 0).confidence_interval()
    assert (value - margin, value + margin) == pytest.approx(tuple(bounds))


def test_density_and_coverage_by_hand():
    real = torch.tensor([[0.0], [1.0], [10.0], [12.0]])  # balls of radius 1, 1, 2 and 2
    assert density_and_coverage(real, torch.tensor([[0.5], [50.0]]), k=1) == (1.0, 0.5)


def test_filtering_curve_by_hand():
    intended, recognised = torch.tensor([0, 0, 1, 1]), torch.tensor([0, 1, 1, 1])
    curve = filtering_curve(intended, recognised, torch.tensor([0.95, 0.3, 0.95, 0.6]), 2)
    points = {point["threshold"]: (point["kept"], point["accuracy"]) for point in curve}
    assert [points[t] for t in (0, 0.5, 0.95)] == [(1, 0.75), (0.75, 1), (0.5, 1)]


def test_filtering_away_a_whole_class_gives_no_accuracy():
    intended, recognised = torch.tensor([0, 1]), torch.tensor([1, 1])
    curve = filtering_curve(intended, recognised, torch.tensor([0.2, 0.9]), 2)
    assert curve[0]["accuracy"] == 0.5
    assert torch.tensor(curve[10]["accuracy"]).isnan()


def bar_image():
    image = -torch.ones(1, 3, 64, 64)
    image[..., 29:35, 12:52] = 0.5
    return image


@pytest.mark.parametrize("degrees", [-60, 0, 30, 75])
def test_pose_of_a_turned_bar(degrees):
    pose = measure_pose(warp(bar_image(), torch.tensor([math.radians(degrees)]), 1.2))
    assert math.degrees(pose.angle) == pytest.approx(degrees, abs=1)
    assert pose.size.item() == pytest.approx(1.2 * 40 / 64, abs=0.04)


def test_warp_turns_anticlockwise():
    image = torch.rand(1, 3, 8, 8)
    turned = warp(image, torch.tensor([math.pi / 2]))
    torch.testing.assert_close(turned, image.rot90(1, (2, 3)))


def test_warp_mirrors_the_chosen_images_after_turning():
    images, angles = torch.rand(2, 3, 8, 8), torch.tensor([0.7, 0.7])
    plain, mixed = warp(images, angles), warp(images, angles, mirrored=torch.tensor([1, 0]))
    torch.testing.assert_close(mixed, torch.stack([plain[0].flip(2), plain[1]]))


def test_a_turned_copy_is_found():
    hook = bar_image()
    hook[..., 18:29, 12:18] = 0.5
    copy = warp(hook.flip(3), torch.tensor([1.0]))
    distances, indices = nearest_neighbours(copy, torch.cat([bar_image(), hook]))
    assert indices.tolist() == [1]
    assert distances < nearest_neighbours(copy, bar_image())[0] / 2


def test_axial_correlation():
    values = torch.linspace(0, 1, 2000)
    assert axial_correlation(values, math.pi * values) == pytest.approx(6**0.5 / math.pi, abs=0.01)
    assert axial_correlation(values, torch.rand(2000, generator=torch.Generator()) * math.pi) < 0.1


def test_groups_share_their_spread():
    # The squares add up to 2 + 8 over two degrees of freedom, for which Student's t is 4.3027.
    found = pooled_intervals([[1, 3], [10, 14], [7]])
    margin = 4.3027 * 5**0.5
    expected = [2, margin / 2**0.5, 12, margin / 2**0.5, 7, margin]
    assert [number for each in found for number in each] == pytest.approx(expected, rel=1e-4)
