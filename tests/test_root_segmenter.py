"""`experiment=root_segmenter`, and `task=expand` without masks."""

import shutil

import numpy as np
import pytest
import torch
from helpers import refusal, results, save, succeed
from PIL import Image
from plantsynth.datamodules.root_mixture import REPEAT_GAP
from plantsynth.lightning_modules.pseudo_labels import trusted_labels

from plantsynth.api import RootSegmenter, load_experiment
from plantsynth.common.files import read_csv
from plantsynth.data.masks import ROOT, SOIL, UNKNOWN

TINY = "experiment=root_segmenter", "preset=tiny", "logger=csv"


@pytest.fixture
def photos(roots, tmp_path):
    """Ten of the fifteen images, without their masks."""
    (tmp_path / "photos").mkdir()
    for file in sorted((roots / "images").iterdir())[:10]:
        shutil.copy(file, tmp_path / "photos")
    return tmp_path / "photos"


def test_it_learns_from_images_alone_and_says_that_it_is_unverified(photos, roots, tmp_path, capfd):
    out = tmp_path / "run"
    succeed(*TINY, f"data.root={photos}", "budget.steps=150", f"out={out}")
    assert results(out)["notes"]["unverified"] and (out / "figures/overlay_1.png").exists()
    assert "task=suggest" in capfd.readouterr().out
    found = RootSegmenter(out).segment(roots / "images/loam14.png")
    truth = np.array(Image.open(roots / "masks/loam14.png")) > 0
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.75


def test_the_control_draws_nothing_and_sees_no_unlabelled_image(roots):
    words = *TINY, f"data.root={roots}", "data.labelled=2"
    recipe, control = (load_experiment(*words, f"data.real_only={x}").data for x in (False, True))
    assert recipe.splits()["labels"] == control.splits()["labels"]
    assert recipe.summary()["synthetic"] and control.summary()["synthetic"] is None
    pool = [span for region in recipe.pool for span in region.spans()]
    assert recipe.seen().touches(pool) and not control.seen().touches(pool)
    assert not recipe.seen().touches(recipe.held_out())
    for data, is_mixed in ((recipe, True), (control, False)):
        batch = data.batch(0, 32)
        assert batch["is_open"].any() == is_mixed == (batch["image"] != batch["plain"]).any()


def test_the_teacher_is_trusted_piece_by_piece():
    probability, expected = torch.full((90, 62), 0.1), torch.zeros(90, 62, dtype=torch.uint8)
    pieces = [
        (np.s_[9:13, 10:50], 0.4, SOIL),  # the blurred outline of the next
        (np.s_[10:12, 10:50], 0.95, ROOT),
        (np.s_[20:22, 10:50], 0.7, UNKNOWN),  # long, but doubtful
        (np.s_[30:34, 30:34], 0.99, SOIL),  # a grain
        (np.s_[40:42, 56:], 0.99, UNKNOWN),  # short, but cut by the edge
        (np.s_[70:72, 10:50], 0.4, UNKNOWN),  # faint, but long
        (np.s_[80:82, 10:20], 0.4, SOIL),
    ]
    for place, value, label in pieces:
        probability[place], expected[place] = value, label
    guess = torch.full_like(expected, UNKNOWN)
    guess[10, 10:50] = guess[55, 10:30] = ROOT  # one is found, and one is missed
    expected[50:61, 5:35], expected[55, 10:30] = UNKNOWN, ROOT
    assert torch.equal(trusted_labels(probability[None], guess[None], 20)[0], expected)
    assert torch.equal(trusted_labels(probability.T[None], guess.T[None], 20)[0], expected.T)


def test_a_teacher_that_is_undecided_about_the_soil_is_not_followed():
    probability, guess = torch.zeros(2, 64, 64), torch.full((2, 64, 64), SOIL, dtype=torch.uint8)
    probability[:, 20:30] = 0.95  # a root that is too wide for the search for lines
    probability[1, 40:] = 0.6
    sure, undecided = trusted_labels(probability, guess, 20)
    assert torch.equal(sure == ROOT, probability[0] > 0) and (undecided == SOIL).all()


def test_a_batch_does_not_depend_on_the_batches_before_it(roots):
    words = *TINY, f"data.root={roots}", "data.labelled=2"
    used, fresh = (load_experiment(*words).data for _ in range(2))
    for start in range(0, 4 * REPEAT_GAP, REPEAT_GAP):
        batch = used.batch(start, 16)
        fresh.recent.clear()
        assert all(torch.equal(batch[k], v) for k, v in fresh.batch(start, 16).items())


def test_the_teacher_relabels_only_what_is_open(roots):
    model = load_experiment(*TINY, f"data.root={roots}").model
    plain = torch.full((2, 3, 32, 32), -1.0)
    plain[:, :, 8:10] = 1
    model.teacher.forward = lambda images: 9 * images[:, :1]  # sure of whatever is bright
    labels = torch.full((2, 32, 32), UNKNOWN, dtype=torch.uint8)
    is_open = torch.zeros(2, 32, 32, dtype=torch.bool)
    is_open[1, :, :16] = True
    expected = labels.clone()
    expected[1, :, :16], expected[1, 8:10, :16] = SOIL, ROOT
    assert torch.equal(model.relabelled(plain, labels, is_open), expected)


def test_wide_roots_are_shrunk_and_answered_at_full_size(roots):
    experiment = load_experiment(*TINY, f"data.root={roots}", "data.scale=3", "data.labelled=2")
    assert experiment.model.shrink > 1
    assert experiment.data.batch(0, 8)["image"].shape == (8, 64, 64, 3)
    assert experiment.model.eval()(torch.zeros(1, 3, 101, 67)).shape == (1, 2, 101, 67)


@pytest.mark.parametrize("key", ["data.real_only=true", "data.drawn.share=0"])
def test_no_labels_and_no_drawing_is_refused(photos, key, tmp_path):
    assert "nothing to learn" in refusal(*TINY, f"data.root={photos}", key, f"out={tmp_path / 'a'}")


def test_expand_draws_roots_on_photos_and_leaves_none_of_their_own(photos, tmp_path):
    out, words = tmp_path / "tiles", ["task=expand", f"soils={photos}", "count=20", "tile=128"]
    succeed(*words, "composite.distractors=0", f"out={out}")
    rows = read_csv(out / "manifest.csv")
    images, masks = (np.array([Image.open(out / r[k]) for r in rows]) for k in ("image", "mask"))
    assert len(rows) == 20 and {row["soil_scrambled"] for row in rows} == {"True"}
    is_pale = images[..., 1] > 66 + 50  # the soil's green, and most of a root's lift
    assert is_pale[masks > 0].mean() > 0.2 and is_pale[masks == 0].mean() < 0.02
    assert "needs masks=" in refusal(*words, "composite=paste", f"out={tmp_path / 'other'}")


def test_a_small_bold_thing_in_a_labelled_image_is_shown_often(tmp_path):
    pixels, mask = np.full((640, 640, 3), 60, np.uint8), np.zeros((640, 640), np.uint8)
    pixels[100:104], mask[100:104] = 75, 255
    pixels[520:560, 540:544] = 255  # in one tile of a hundred
    save(tmp_path / "a.png", pixels)
    save(tmp_path / "a-mask.png", mask)
    keys = "fold=all", "data.val_share=0", "data.real_only=true", "data.augment=turns"
    batch = load_experiment(*TINY, f"data.root={tmp_path}", *keys).data.batch(0, 200)
    assert 0.08 < (batch["image"] == 255).flatten(1).any(1).float().mean() < 0.25


def test_masks_without_a_root_serve_as_soil(photos):
    save(photos / "loam00-mask.png", np.zeros((200, 200), np.uint8))
    data = load_experiment(*TINY, f"data.root={photos}", "fold=all").data
    is_labelled = data.batch(0, 64)["is_open"].sum((1, 2)) == 0
    assert len(data.pool) == 9 and 0 < is_labelled.sum() < 32
