"""Which photos a seedling model gets: cut-outs, groups, unlabelled photos and a teacher's."""

import shutil
from collections import defaultdict

import numpy as np
import pytest
from helpers import pixels, refusal, results, save, succeed
from plantsynth.datamodules.seedling_photos import SeedlingPhotos
from plantsynth.datamodules.seedlings import Seedlings

from plantsynth.common.errors import UserError
from plantsynth.data.cutout import find_plant
from plantsynth.data.plant_groups import plant_places
from plantsynth.data.provenance import ImageSet
from plantsynth.data.species import EPPO_CODES
from plantsynth.runs.composer import Composer
from plantsynth.runs.folder import read_config
from plantsynth.synthesis.demo_roots import draw_soil
from plantsynth.synthesis.demo_seedlings import SPECIES, draw_seedling


def loaded(root, kind=Seedlings, **keys):
    data = kind(root, 32, seed=0, workers=0, **keys)
    data.load()
    return data


def drawn(number, colour=(60, 120, 65), size=48):
    species = SPECIES["rosette"]._replace(colour=colour)
    return draw_seedling(species, size, np.random.default_rng(number))


def bare(number, size=48):
    return draw_soil(size, "loam", np.random.default_rng(number))


@pytest.mark.parametrize("colour", [(100, 55, 115), (150, 40, 55), (190, 180, 40), (60, 90, 140)])
def test_a_plant_of_any_hue_is_found(colour):
    for number in range(5):
        green, other = (find_plant(drawn(number, each, 128)) for each in ((60, 120, 65), colour))
        assert (green & other).sum() / (green | other).sum() > 0.8


def test_soil_and_specks_are_no_plant():
    photo = bare(0, 200)
    assert not find_plant(photo).any()
    for top, left in ((60, 60), (130, 80), (90, 140)):
        photo[top : top + 7, left : left + 7] = 60, 140, 50
    assert not find_plant(photo).any()


def test_a_failed_cut_out_is_listed_and_a_failed_class_is_refused(plants, tmp_path):
    root = shutil.copytree(plants, tmp_path / "plants")
    save(root / "rosette/bare.png", bare(0))
    data = loaded(root, split="all")
    assert data.splits()["left_out"] == {"no plant found": ["rosette/bare.png"]}
    assert len(data.train) == 54 and "no_plant_found" in data.previews()

    for number in range(3):
        save(root / f"fallow/{number}.png", bare(number + 1) if number else drawn(0))
    with pytest.raises(UserError, match=r"2 of the 3 photos of fallow.*data.background=keep"):
        loaded(root, split="all")
    assert len(loaded(root, SeedlingPhotos, split="all", background="keep").train) == 58


def test_what_one_model_leaves_out_moves_no_photo_of_another(tmp_path):
    for label, name in enumerate([*EPPO_CODES, "Black-grass"]):
        for number in range(6):
            save(tmp_path / f"all/{name}/{number}.png", drawn(10 * label + number))
    shutil.copytree(tmp_path / "all", tmp_path / "nine", ignore=lambda *_: ["Black-grass"])
    save(tmp_path / "all/maize/bare.png", bare(0))
    nine, paper = loaded(tmp_path / "nine"), loaded(tmp_path / "all")
    whole = loaded(tmp_path / "all", SeedlingPhotos, grasses=True, background="keep")
    assert paper.train.classes == list(EPPO_CODES.values())
    assert whole.train.classes == sorted([*EPPO_CODES, "Black-grass"])
    assert set(paper.held_out().strings()) == set(whole.held_out().strings())  # so never soil
    assert nine.test.names() == paper.test.names()
    assert set(paper.test.names()) < set(whole.test.names())
    assert set(paper.train.names()) < set(whole.train.names())


@pytest.mark.parametrize(
    ("words", "keeps"),
    [
        ("experiment=seedling_classifier", True),
        ("experiment=seedling_flow", True),
        ("experiment=seedling_flow judge=a", False),
        ("experiment=wacgan", False),
        ("experiment=judge", False),
    ],
)
def test_only_the_papers_models_leave_out_the_grasses(words, keeps):
    assert Composer().resolve(words.split())["data"]["grasses"] is keeps


@pytest.mark.parametrize(
    ("name", "group"), [("Plant{}_day{}", "auto"), ("tray-{}/{}", r"tray-\d+"), ("x{}.{}", r"x\d")]
)
def test_a_plants_photos_stay_together(tmp_path, name, group):
    for number in range(48):
        label, plant, day = number // 24, number // 3 % 8, number % 3
        save(tmp_path / "ab"[label] / f"{name.format(plant, day)}.png", drawn(number))
    keys = {"group": group, "val_share": 0.25, "classes": ["a", "b"]}
    data, parts = loaded(tmp_path, **keys), defaultdict(set)
    for part in ("train", "val", "test"):
        for file in getattr(data, part).names():
            parts[file[:-5]].add(part)
    assert sorted(map(list, parts.values())) == [["test"]] * 8 + [["train"]] * 6 + [["val"]] * 2

    seen = ImageSet(data.seen().strings())
    for file in tmp_path.rglob("*.png"):  # new photos of the same plants
        save(file, np.rot90(pixels(file)))
    later = Seedlings(tmp_path, 32, seed=0, workers=0, split="all", **keys)
    later.load(seen)
    assert later.test.names() == data.test.names()


def test_names_that_only_count_or_wrap_are_no_groups():
    files = [f"plant2024/{name}/plant_{n:03}.jpg" for name in "ab" for n in range(3)]
    assert plant_places(files, list("aaabbb"), "auto") == [""] * 6


def test_draws_change_the_labels_and_not_the_test(plants):
    first, second = (loaded(plants, per_class=2, draw=draw, val_share=0.1) for draw in (1, 2))
    assert first.train.names() != second.train.names()
    assert first.test.names() == second.test.names()
    classifier = loaded(plants, SeedlingPhotos, per_class=2, draw=2)
    assert classifier.splits()["labels"] == second.splits()["labels"]


def test_unlabelled_photos_count_as_seen_and_never_show_the_test_side(plants, tmp_path):
    for number, file in enumerate(sorted(plants.rglob("*.png"))):
        save(tmp_path / f"copy{number}.jpg", pixels(file), quality=95)
    save(tmp_path / "new.png", drawn(99))
    data = loaded(plants, SeedlingPhotos, per_class=2, unlabelled=tmp_path, background="keep")
    splits = data.splits()
    assert splits["pool"] == [*data.parts.spare.names(), "new.png"]
    assert all((each.labels == -1).all() for each in data.pool)
    assert len(splits["left_out_of_pool"]["shows a held-out photo or plant"]) == len(data.test)
    assert len(splits["labels"]) == 6 and len(data.seen()) == 54 - len(data.test) + 1
    assert not data.seen().touches(data.held_out())


def test_a_teachers_labels_replace_the_dropped_ones(arguments, plants, tmp_path):
    """The teacher learns two classes under each other's names, so its labels can be told."""
    swap = {"rosette": "roundleaf", "roundleaf": "rosette", "lanceleaf": "lanceleaf"}
    for name, other in swap.items():
        shutil.copytree(plants / name, tmp_path / "swapped" / other)
    words = "experiment=seedling_classifier", "preset=tiny", "logger=csv", "budget.steps=40"
    teacher = tmp_path / "teacher"
    succeed(*words, f"data.root={tmp_path / 'swapped'}", "split=all", f"out={teacher}")
    save(tmp_path / "more/new.png", drawn(99, size=64))

    keys = {"per_class": 2, "teacher": teacher, "unlabelled": tmp_path / "more"}
    data = loaded(plants, split="all", **keys)
    train = data.train
    given = {train.files[i]: train.classes[train.all_labels[i]] for i in train.chosen}
    assert len(given) == 55 and data.summary()["model_labelled_images"] == 49
    assert all(file.startswith(given[file]) for file in data.parts.train.names())
    assert all(file.startswith(swap[given[file]]) for file in data.parts.spare.names())
    assert len(data.splits()["labels"]) == 54  # the teacher had them all

    words = *arguments("judge"), "data.per_class=2", f"out={tmp_path / 'out'}"
    assert "trained on this split's test images" in refusal(*words, f"data.teacher={teacher}")
    assert "needs data.teacher" in refusal(*words, f"data.unlabelled={tmp_path / 'more'}")


def test_a_study_with_a_teacher_has_two_controls(plants, tmp_path):
    words = "study=usefulness", "experiment=judge", "preset=tiny", f"data.root={plants}"
    words += "study.teacher=seedling_classifier", "study.generator=wacgan", "study.folds=0"
    succeed(*words, "study.seeds=1", "data.per_class=2", "logger=csv", f"out={tmp_path}")
    arms = "real", "with-teacher", "with-synthetic", "generator"
    data = [results(tmp_path / arm / "split0-seed0")["data"] for arm in arms]
    assert [each["model_labelled_images"] > 0 for each in data] == [False, True, False, True]
    assert read_config(tmp_path / "with-synthetic/split0-seed0")["data"]["synthetic_share"] == 0.7
    rows = (tmp_path / "report/tables/verdict.csv").read_text().splitlines()[1:]
    assert ["against real and model-labelled photos" in row for row in rows] == [False, True]
    assert all(",1,26," in row for row in rows)  # one fair pair, on the 26 test images
