import json
import shutil
import zipfile
from collections import Counter
from pathlib import PurePath

import numpy as np
import pytest
import torch
from helpers import pixels, refusal, results, save, succeed

from plantsynth.common.randomness import shuffled_stream
from plantsynth.data.cutout import cut_out, framed
from plantsynth.data.folds import fold_of_groups, judge_parts, stratified_parts
from plantsynth.data.plant_augment import draw_chances
from plantsynth.synthesis.demo_roots import write_root_set
from plantsynth.synthesis.demo_seedlings import SPECIES, draw_seedling


def inspect(experiment, root, out, *extra):
    words = f"experiment={experiment}", f"data.root={root}", f"out={out}"
    succeed("task=inspect", "preset=tiny", *words, *extra)
    return json.loads((out / "splits.json").read_text()), results(out)["data"]


def test_folds_are_even():
    groups = ["big"] * 6 + [f"g{number}" for number in range(12)]
    fold_of = fold_of_groups(groups, 3, seed=0)
    assert sorted(Counter(fold_of[group] for group in groups).values()) == [6, 6, 6]


def test_each_image_is_held_out_once(roots, tmp_path):
    held_out = []
    for fold in range(5):
        splits, _ = inspect(
            "unet", roots, tmp_path / str(fold), f"fold={fold}", r"data.group='(\d).png'"
        )
        train, test = ({entry["group"] for entry in splits[part]} for part in ("train", "test"))
        assert not train & test
        held_out += [entry["file"] for entry in splits["test"]]
    assert len(held_out) == len(set(held_out)) == 15


def test_a_single_scan_is_split_into_bands(tmp_path):
    write_root_set(tmp_path / "scan", 1, 400, "loam")
    splits, data = inspect("cyclegan", tmp_path / "scan", tmp_path / "out", "fold=2")
    assert [entry["rows"] for entry in splits["test"]] == [[0.4, 0.6]]
    assert data["root_share"] == (pixels(tmp_path / "scan/masks/loam00.png") > 0).mean()


def test_too_few_groups(other_roots, tmp_path):
    message = refusal("experiment=unet", f"data.root={other_roots}", f"out={tmp_path / 'out'}")
    assert "3 group(s) of images cannot fill 5 folds" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("seed", range(5))
def test_parts_are_stratified_and_keep_twins_together(seed):
    labels = np.random.default_rng(seed).integers(3, size=90).tolist()
    identities = [*map(str, range(89)), "0"]
    parts = stratified_parts(labels, identities, 4, seed)
    assert parts[0] == parts[-1]
    for label in range(3):
        counts = Counter(part for part, each in zip(parts, labels, strict=True) if each == label)
        assert max(counts.values()) - min(counts.values()) <= 2


def test_the_six_splits_pair_off_as_opposites():
    splits = [set(judge_parts(4, 0.5, split)) for split in range(6)]
    assert all(splits[split] ^ splits[5 - split] == {0, 1, 2, 3} for split in range(6))


def test_judge_and_generator_train_on_opposite_halves(plants, tmp_path):
    judge, _ = inspect("judge", plants, tmp_path / "a", "split=3")
    generator, _ = inspect("wacgan", plants, tmp_path / "b", "split=3")
    assert sorted(judge["train"] + judge["val"]) == generator["test"]
    assert sorted(generator["train"] + generator["val"]) == judge["test"]
    assert len({*judge["train"], *judge["val"], *judge["test"]}) == 54


def test_a_wrapped_zip_and_a_divided_folder_split_like_the_plain_folder(plants, tmp_path):
    with zipfile.ZipFile(tmp_path / "plants.zip", "w") as archive:
        for number, file in enumerate(sorted(plants.rglob("*.png"))):
            name = file.relative_to(plants)
            archive.write(file, f"my data/v2/{name}")
            archive.writestr(f"__MACOSX/my data/{name}", "clutter")
            save(tmp_path / "divided" / ("train" if number % 3 else "test") / name, pixels(file))
    found = []
    for number, root in enumerate((plants, tmp_path / "plants.zip", tmp_path / "divided")):
        splits, data = inspect("judge", root, tmp_path / f"out{number}")
        found.append(
            (sorted(PurePath(name).parts[-2:] for name in splits["test"]), data["classes"])
        )
    assert found[0] == found[1] == found[2]


def test_the_plant_seedlings_dataset_is_recognised(tmp_path):
    names = [
        *("Charlock", "Cleavers", "Common Chickweed", "Fat Hen", "Maize", "Scentless Mayweed"),
        *("Shepherd’s Purse", "Small-flowered Cranesbill", "sugar_beet", "Black-grass"),
    ]
    rng = np.random.default_rng(0)
    for name in names:
        for size in (50, 60, 70, 80, 401):
            plant = cut_out(draw_seedling(SPECIES["rosette"], size, rng))
            save(tmp_path / "Segmented" / name / f"{size}.png", plant)
    _, data = inspect("judge", tmp_path / "Segmented", tmp_path / "out")
    assert data["classes"]["CAPBP"] == data["classes"]["BEAVA"] == 4
    assert data["left_out"] == {"grasses": 5, "over 400 px": 9}
    assert data["framing"] == "true_size"


def test_a_corrupt_photo_is_named(plants, tmp_path):
    shutil.copytree(plants, tmp_path / "plants")
    (tmp_path / "plants/rosette/003.png").write_bytes(b"not a picture")
    words = "experiment=judge", "preset=tiny", f"data.root={tmp_path / 'plants'}"
    assert "rosette/003.png cannot be read" in refusal(*words, f"out={tmp_path / 'out'}")


def test_the_plant_is_cut_out_and_a_segmented_one_is_untouched():
    photo = draw_seedling(SPECIES["roundleaf"], 128, np.random.default_rng(0))
    is_leaf = photo[..., 1].astype(int) - photo[..., 0] > 20
    photo[:12, :12] = 70, 125, 50  # a neighbour's leaf
    plant = cut_out(photo)
    kept = plant.any(2)
    assert (kept & is_leaf).sum() / (kept | is_leaf).sum() > 0.9
    assert not kept[:12, :12].any()
    plant[100:110, 100:110] = 150, 40, 40
    assert np.array_equal(cut_out(plant), plant)


def test_true_size_keeps_relative_size_and_fit_does_not():
    squares = [np.full((side, side, 3), 200, np.uint8) for side in (100, 200)]
    assert [framed(s, 128, "true_size")[64].any(1).sum() for s in squares] == [32, 64]
    fitted = [framed(s, 128, "fit")[64].any(1).sum() for s in squares]
    assert fitted == pytest.approx([0.94 * 128 / 2**0.5] * 2, abs=2)


def test_random_size_gives_each_plant_a_size_that_it_keeps():
    squares = [np.full((100, 100, 3), level, np.uint8) for level in range(150, 250)]
    first, again = (
        np.array([(framed(s, 128, "random_size")[64, :, 0] > 75).sum() for s in squares])
        for _ in range(2)
    )
    fitted = 0.94 * 128 / 2**0.5
    assert np.array_equal(first, again)
    assert [first.min(), first.max()] == pytest.approx([0.35 * fitted, fitted], abs=4)


def test_the_stream_shows_everything_once_an_epoch_in_a_new_order():
    stream = shuffled_stream(10, 0, 20, "key")
    assert sorted(stream[:10]) == sorted(stream[10:]) == list(range(10))
    assert stream[:10] != stream[10:]
    assert shuffled_stream(10, 7, 6, "key") == stream[7:13]


def test_every_class_gets_its_share_of_synthetic_samples():
    """Classes take turns by position, and 8 of them divide a batch of 32."""
    starts = range(0, 32 * 200, 32)
    made = [(torch.arange(32) % 8)[draw_chances(32, start) < 0.2] for start in starts]
    assert {len(labels) for labels in made} == {6, 7}
    assert torch.cat(made).bincount().tolist() == pytest.approx([0.2 * 4 * 200] * 8, rel=0.2)
