"""The seedling classifier's parts, and `task=classify`."""

import zipfile

import numpy as np
import pytest
import torch
from helpers import checkpoint, pixels, results, save, succeed
from plantsynth.lightning_modules.self_training import SelfTraining, ridge_regression
from sklearn.linear_model import Ridge
from torchmetrics.functional.classification import multiclass_calibration_error

from plantsynth.api import SeedlingClassifier
from plantsynth.common.files import read_csv
from plantsynth.inference.features import CachedFeatures, describe
from plantsynth.metrics.calibration import calibration_error, fitted_temperature
from plantsynth.networks.plant_encoder import PlantEncoder
from plantsynth.synthesis.demo_roots import draw_soil
from plantsynth.synthesis.demo_seedlings import SPECIES, draw_seedling


def test_ridge_regression_is_scikit_learns():
    rng = torch.Generator().manual_seed(0)
    features, targets, weights = torch.rand(30, 9, generator=rng).split([5, 3, 1], 1)
    theirs = Ridge(0.3, fit_intercept=False).fit(features, targets, weights[:, 0].numpy()).coef_
    assert (
        pytest.approx(theirs, abs=1e-4) == ridge_regression(features, targets, weights[:, 0], 0.3).T
    )


def test_self_training_learns_from_the_unlabelled_photos():
    rng = torch.Generator().manual_seed(0)
    truth = torch.arange(600) % 3
    features = 3.5 * torch.eye(3, 60)[truth] + torch.randn(600, 60, generator=rng)
    features = torch.nn.functional.normalize(features - features.mean(0))
    true = truth.where(torch.arange(600) < 6, -1)

    def accuracy(rounds):
        training = SelfTraining(features, 3, 0.3, rounds)
        labels = training.completed(true, true == -1)
        assert torch.equal(labels[:6], truth[:6])
        head = training.fitted(labels, training.balanced(labels, true))
        return ((features @ head).argmax(1) == truth).float().mean()

    assert accuracy(0) < 0.9 and accuracy(6) > 0.96


def test_the_temperature_undoes_a_known_one():
    rng = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(4000, 5, generator=rng)
    labels = torch.multinomial(logits.softmax(1), 1, generator=rng)[:, 0]
    assert fitted_temperature(3 * logits, labels) == pytest.approx(3, rel=0.06)
    theirs = multiclass_calibration_error((3 * logits).softmax(1), labels, 5, n_bins=15)
    assert calibration_error(3 * logits, labels) == pytest.approx(theirs.item(), abs=1e-3)
    # Eight right answers of two classes: (8 + 1 + 0.5) / (8 + 2) are expected to be right.
    sure = torch.tensor([[1.0, 0.0]] * 8)
    temperature = fitted_temperature(sure, torch.zeros(8, dtype=int))
    assert (sure / temperature).softmax(1)[0, 0].item() == pytest.approx(0.95, abs=0.005)


def test_features_are_of_the_plant_and_are_cached_by_the_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTSYNTH_CACHE", str(tmp_path))
    torch.manual_seed(0)
    photo = draw_seedling(SPECIES["rosette"], 128, np.random.default_rng(0))
    photos = np.stack([photo, photo, photo])
    photos[1, :10, :60] = 255  # a label, far from the plant
    photos[2, 59:69, 34:94, 1] = 255  # as large a change, on it
    one, other = (PlantEncoder("test_resnet", False, 128, [0]) for _ in range(2))
    plain, beside, upon = rows = describe(one, photos)
    assert (beside - plain).norm() < 0.1 * (upon - plain).norm()

    assert torch.equal(CachedFeatures(one)(photos), rows)
    assert not torch.allclose(CachedFeatures(other)(photos), rows)
    monkeypatch.delattr(PlantEncoder, "forward")
    assert torch.equal(CachedFeatures(one)(photos[::-1]), rows.flip(0))


@pytest.mark.parametrize("name", ["seedling_classifier", "judge"])
def test_classify_and_the_api(trained, plants, name, tmp_path):
    run, folder = trained(name), tmp_path / "new"
    tested = read_csv(run / "figures/test_images.csv")
    for row in tested:
        save(folder / row["image"], pixels(plants / row["image"]))
    save(folder / "=soil().png", draw_soil(64, "loam", np.random.default_rng(0)))
    (folder / "cut.png").write_bytes((folder / "=soil().png").read_bytes()[:2000])
    with zipfile.ZipFile(tmp_path / "new.zip", "w") as archive:
        for file in folder.rglob("*.png"):
            archive.write(file, file.relative_to(folder))
    images = tmp_path / ("new.zip" if name == "judge" else "new")
    succeed("task=classify", f"checkpoint={run}", f"images={images}", f"out={tmp_path / 'out'}")

    assert (
        (tmp_path / "out/predictions.csv").read_text().startswith("file,class,confidence\n'=soil")
    )
    rows = {row["file"]: row for row in read_csv(tmp_path / "out/predictions.csv")}
    agrees = [rows[row["image"]]["class"] == row["predicted"] for row in tested]
    assert np.mean(agrees) >= (0.8 if name == "judge" else 1)  # a judge is tested at random turns
    assert (rows["=soil().png"]["class"] == "") == (name == "judge")
    assert rows["cut.png"]["class"] == "" and len(rows) == len(tested) + 2
    assert results(tmp_path / "out")["notes"]["calibrated"]
    assert ("temperature" in checkpoint(run)) == (name == "judge")
    assert pixels(tmp_path / "out/figures/least_certain.png").ndim == 3

    file = tested[0]["image"]
    found = SeedlingClassifier(run).classify(folder / file)
    assert found.name == rows[file]["class"] and sum(found.probabilities.values()) == pytest.approx(
        1
    )
    assert found.confidence == pytest.approx(float(rows[file]["confidence"]), abs=0.01)


def test_all_labels_train_and_a_run_can_be_continued_on_others(arguments, trained, tmp_path):
    start = trained("seedling_classifier")
    assert results(start)["metrics"]["judge/macro_accuracy"] > 0.8
    words = *arguments("seedling_classifier"), "split=all", f"init={start}", "budget.steps=1"
    succeed(*words, "model.learning_rate=0", f"out={tmp_path}")
    assert results(tmp_path)["data"]["train_images"] == len(checkpoint(tmp_path)["labels"]) == 54
    photos = [draw_seedling(each, 64, np.random.default_rng(5)) for each in SPECIES.values()]
    before, after = (SeedlingClassifier(run) for run in (start, tmp_path))
    assert [before.classify(p).name for p in photos] == [after.classify(p).name for p in photos]
