"""Plants on the user's soil: scenes with their labels, and `generate background=DIR`."""

import shutil

import cv2
import numpy as np
import pytest
import yaml
from helpers import checkpoint, pixels, refusal, save, succeed
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from plantsynth.api import SeedlingGenerator, draw_scenes, load_experiment
from plantsynth.common.files import read_csv, read_json
from plantsynth.data.cutout import find_vegetation
from plantsynth.data.detection import coco_annotation
from plantsynth.synthesis.demo_roots import draw_soil
from plantsynth.synthesis.demo_seedlings import SPECIES, draw_seedling
from plantsynth.synthesis.grounds import ground, soil_of
from plantsynth.synthesis.scenes import Layout, Light, compose, on_ground

SMALL = "size=96", "plant_size=[0.25,0.45]", "data.size=32"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def square(colour, side=40):
    plant = np.zeros((side, side, 3), np.uint8)
    plant[8:-8, 8:-8] = colour
    return plant


def test_pycocotools_reads_back_the_masks_and_boxes(plants, soils, tmp_path):
    words = "task=scenes", f"data.root={plants}", f"soils={soils}", "count=4", *SMALL
    succeed(*words, f"out={tmp_path}")
    coco = COCO(tmp_path / "annotations.json")
    names = yaml.safe_load((tmp_path / "data.yaml").read_text())["names"]
    made = draw_scenes(soils, photos=plants, count=4, overrides=SMALL)
    for image, (scene, classes) in zip(coco.loadImgs(coco.getImgIds()), made, strict=True):
        found = coco.loadAnns(coco.getAnnIds(image["id"]))
        assert [coco.cats[each["category_id"]]["name"] for each in found] == classes
        masks = np.stack([coco.annToMask(each) for each in found])
        assert np.array_equal(masks, scene.masks) and masks.sum(0).max() == 1

        picture = pixels(tmp_path / "images" / image["file_name"]).astype(int)
        is_green, is_plant = picture[..., 1] > picture[..., 0] + 8, masks.any(0)
        assert (is_green & is_plant).sum() / (is_green | is_plant).sum() > 0.8

        lines = (tmp_path / "labels" / image["file_name"]).with_suffix(".txt").read_text()
        for each, line in zip(found, lines.splitlines(), strict=True):
            x, y, width, height = coco_masks.toBbox(coco.annToRLE(each))
            assert each["bbox"] == [x, y, width, height]
            assert each["area"] == coco_masks.area(coco.annToRLE(each))
            label, *box = line.split()
            assert names[int(label)] == coco.cats[each["category_id"]]["name"]
            expected = x + width / 2, y + height / 2, width, height
            assert [96 * float(value) for value in box] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_run_lengths_of_any_mask(seed):
    mask = np.random.default_rng(seed).random((5, 7)) < seed / 3  # from empty to full
    lengths = coco_annotation(1, 0, (0, 0, 1, 1), mask)["segmentation"]
    assert np.array_equal(coco_masks.decode(coco_masks.frPyObjects(lengths, 5, 7)), mask)


@pytest.mark.parametrize("overlap", [0, 0.5])
def test_no_plant_is_hidden_by_more_than_the_overlap(overlap):
    soil, rng = np.full((200, 200, 3), 90, np.uint8), np.random.default_rng(0)
    layout, plants = Layout([1, 40], [0.2, 0.2], overlap), [(0, square((40, 120, 40)))] * 40
    scene = compose(plants, soil, layout, Light(soil, 90, rng), rng)
    x, y, width, height = scene.boxes.T
    is_inside = (np.minimum(x, y) > 30) & (np.maximum(x + width, y + height) < 170)
    shown = scene.masks.sum((1, 2))[is_inside] / 24**2
    assert 1 - overlap - 0.04 < shown.min() < 1 - overlap / 2 + 0.04


def test_a_plant_takes_the_soils_light_and_casts_a_shadow():
    plant, levels = square((40, 100, 40)), []
    for level in (50, 150):
        soil = np.full_like(plant, level)
        picture = on_ground(plant, soil, Light(soil, 75, np.random.default_rng(0)))
        levels.append(int(picture[20, 20, 1]))
        assert picture[~plant.any(2)].min() < 0.96 * level and picture[0, 0, 0] == level
    assert levels[1] / levels[0] == pytest.approx(3**0.6, rel=0.03)


@pytest.mark.parametrize("size", [40, 300])
def test_plants_in_a_soil_photo_never_show(size):
    rng = np.random.default_rng(0)
    photo = draw_seedling(SPECIES["rosette"], 96, rng)
    picture = ground(soil_of(photo), size, (0.9, 1), size, rng)
    assert find_vegetation(photo).mean() > 0.1 and not find_vegetation(picture).any()
    assert np.median(picture, (0, 1)) == pytest.approx(np.median(photo[:8], (0, 1)), abs=8)


def test_a_yellowed_leaf_is_no_soil_but_a_stone_of_its_colour_is():
    photo = np.full((120, 120, 3), (90, 70, 50), np.uint8)
    photo[20:70, 40:80] = 60, 130, 50
    photo[70:90, 50:70] = photo[95:105, 10:20] = 100, 90, 30
    is_bare = soil_of(photo).is_bare
    assert not is_bare[20:90, 50:70].any() and is_bare[95:105, 10:20].all()


@pytest.mark.parametrize("plant_size", [20, 40])
def test_soil_shrinks_until_its_own_plant_is_as_large_as_the_new_ones(plant_size):
    photo = np.full((120, 120, 3), (90, 70, 50), np.uint8)
    photo[20:100, 50:70] = 60, 130, 50  # 80 px long
    photo[52:68, 16:32] = 110, 90, 70  # a stone of 16 px
    picture = ground(soil_of(photo), 200, (1, 1), plant_size, np.random.default_rng(0))
    boxes = cv2.connectedComponentsWithStats((picture[..., 0] > 100).view(np.uint8))[2][1:]
    assert np.median(boxes[:, 2:4].max(1)) == pytest.approx(16 * plant_size / 80, abs=1)


def test_a_label_in_a_soil_photo_is_not_strewn_over_the_picture():
    rng = np.random.default_rng(0)
    photo = draw_soil(64, "loam", rng)
    photo[20:44, 20:44] = 255
    picture = ground(soil_of(photo), 400, (1, 1), 400, rng)
    assert 0 < (picture.min(2) > 230).mean() < (24 / 64) ** 2 / 3


def test_scenes_keep_the_test_side_unseen_and_can_be_trained_on(arguments, plants, tmp_path):
    words = "task=scenes", f"data.root={plants}", f"soils={plants}", "count=6", *SMALL
    succeed(*words, "split=2", f"out={tmp_path / 'scenes'}")
    rows = read_csv(tmp_path / "scenes/manifest.csv")
    keys = f"data.synthetic={tmp_path / 'scenes'}", "data.background=keep"
    data = load_experiment(*arguments("judge"), *keys).data
    assert data.parts.split == 2 and len(data.synthetic) == len(rows)
    assert not {row["soil"] for row in rows} & set(data.test.names())
    assert "per_class has no use" in refusal(*words, "per_class=3", f"out={tmp_path / 'no'}")
    assert "checkpoint=RUN" in refusal("task=scenes", f"soils={plants}", f"out={tmp_path / 'no'}")


def test_generate_on_soil(trained, soils, tmp_path):
    run, out = trained("seedling_flow"), tmp_path / "out"
    words = "task=generate", f"checkpoint={run}", "per_class=2", f"out={out}"
    mine = shutil.copytree(soils, tmp_path / "my soils")
    succeed(*words, f"background={mine}")
    on_soil = SeedlingGenerator(run).sample("rosette", 2, background=mine)[1]
    assert np.array_equal(pixels(out / "rosette/000001.png"), on_soil)
    assert on_soil.max(2).min() > 0
    seen = read_json(out / "provenance.json")["seen"]
    assert len(seen) == len(checkpoint(run)["seen"]) + 3

    save(mine / "more.png", on_soil)
    assert "background (other content)" in refusal(*words, f"background={mine}")
    assert "nor one of: black" in refusal(*words, "background=blak")
    scene, names = next(draw_scenes(soils, run, count=1, overrides=["size=64", "plants=[2,2]"]))
    assert scene.image.shape == (64, 64, 3) and len(names) == len(scene.masks) == 2
