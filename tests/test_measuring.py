"""`task=measure`, the traits of `task=segment`, and `task=suggest`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import checkpoint, pixels, refusal, results, save, succeed

from plantsynth.api import RootSegmenter, measure_roots, overlay_roots
from plantsynth.common.files import read_csv, read_json
from plantsynth.inference.suggesting import Crop, choose_crops, doubtful_crops

LENGTH = "Total.Root.Length.mm"


def bar_mask(length):
    """A root five pixels wide, which crosses an image of that width."""
    mask = np.zeros((60, length), np.uint8)
    mask[20:25] = 255
    return mask


def test_any_masks_are_measured_in_millimetres(tmp_path):
    save(tmp_path / "masks/plot 1/=a.png", 255 - bar_mask(100))
    save(tmp_path / "masks/b.jpg", 255 - bar_mask(200))
    save(tmp_path / "masks/bare.png", np.full((60, 60), 255, np.uint8))
    words = "task=measure", f"masks={tmp_path / 'masks'}", f"out={tmp_path / 'out'}"
    assert "dpi=0" in refusal(*words, "dpi=0")
    assert "rising" in refusal(*words, "diameter_ranges=[2,1]")
    succeed(*words, "dpi=254", "diameter_ranges=[0.3]")
    rows = {row["File.Name"]: row for row in read_csv(tmp_path / "out/traits.csv")}
    lengths = {name: float(row[LENGTH]) for name, row in rows.items()}
    assert lengths == pytest.approx({"plot 1/=a.png": 10, "b.jpg": 20, "bare.png": 0}, rel=0.01)
    assert float(rows["b.jpg"]["Average.Diameter.mm"]) == pytest.approx(0.5, rel=0.01)
    assert rows["b.jpg"]["Root.Length.Diameter.Range.2.mm"] == rows["b.jpg"][LENGTH]
    assert rows["bare.png"]["Average.Diameter.mm"] == ""
    assert pixels(tmp_path / "out/overlays/plot 1/=a.jpg").shape == (60, 100, 3)
    assert measure_roots(tmp_path / "masks/b.jpg", 254)[LENGTH] == pytest.approx(lengths["b.jpg"])


def test_a_tracing_gives_its_own_length_and_no_width(roots, tmp_path):
    shutil.copy(next((roots / "images").iterdir()), save(tmp_path / "in/a.png", bar_mask(9)))
    points = '<point x="10" y="10"/><point x="40" y="50"/>'
    root = f"<root><geometry><polyline>{points}</polyline></geometry></root>"
    (tmp_path / "in/a.rsml").write_text(f"<rsml><scene><plant>{root}{root}</plant></scene></rsml>")
    succeed("task=measure", f"masks={tmp_path / 'in'}", f"out={tmp_path / 'out'}")
    (row,) = read_csv(tmp_path / "out/traits.csv")
    assert (float(row["Total.Root.Length.px"]), row["Average.Diameter.px"]) == (100, "")


def test_an_overlay_tints_the_roots_and_marks_their_centre():
    picture = overlay_roots(np.full((60, 90, 3), 100, np.uint8), bar_mask(90) > 0)
    assert picture[[10, 20, 22], 45].tolist() == [[100, 100, 100], [60, 162, 162], [255, 0, 90]]


def test_segment_measures_as_measure_does_also_after_an_interruption(
    trained, other_roots, tmp_path
):
    found, again = tmp_path / "found", tmp_path / "again"
    words = "task=segment", f"checkpoint={trained('unet')}", f"images={other_roots / 'images'}"
    succeed(*words, "dpi=600", "root_colour=black", f"out={found}")
    rows = read_csv(found / "traits.csv")
    assert len(rows) == 3 and all(float(row[LENGTH]) > 0 for row in rows)
    assert not results(found)["notes"]["unverified"]

    (found / "results.json").unlink()
    succeed(*words, "dpi=600", "root_colour=black", f"out={found}")
    assert read_csv(found / "traits.csv") == rows
    succeed("task=measure", f"masks={found}", "dpi=600", f"out={again}")
    assert [row[LENGTH] for row in read_csv(again / "traits.csv")] == [row[LENGTH] for row in rows]


def test_a_model_that_was_never_scored_says_so(trained, other_roots, tmp_path, capsys):
    content = checkpoint(trained("unet"))
    content["data"] |= {"test_regions": 0, "val_regions": 0}
    torch.save(content, tmp_path / "a.ckpt")
    words = "task=segment", f"checkpoint={tmp_path / 'a.ckpt'}", f"images={other_roots}"
    succeed(*words, f"out={tmp_path / 'found'}")
    assert "unverified" in capsys.readouterr().out
    succeed("task=measure", f"masks={tmp_path / 'found'}", f"out={tmp_path / 'again'}")
    assert "task=suggest" in (tmp_path / "again/UNVERIFIED.txt").read_text()
    assert not RootSegmenter(tmp_path / "a.ckpt").is_verified


def test_an_evaluation_scores_centrelines_and_length(trained):
    rows, metrics = read_csv(trained("unet") / "figures/test_images.csv"), results(trained("unet"))
    true, predicted = ([float(r[f"{k}_length"]) for r in rows] for k in ("labelled", "predicted"))
    assert metrics["metrics"]["test/length_bias"] == pytest.approx(sum(predicted) / sum(true) - 1)
    assert metrics["metrics"]["test/centreline_f1"] > 0.5
    assert (trained("unet") / "figures/lengths.png").exists()


def test_crops_go_where_the_model_doubts_and_never_overlap():
    probability = np.zeros((300, 500), np.uint8)
    probability[:100] = 255
    probability[200:260, 330:390] = 128
    crops = list(doubtful_crops(Path("a"), probability, 100))
    assert (probability[crops[0].rows, crops[0].columns] == 128).sum() == 60 * 60
    assert crops[0].doubt == pytest.approx(0.36) and crops[1].doubt == 0
    covered = np.zeros_like(probability)
    for crop in crops:
        covered[crop.rows, crop.columns] += 1
    assert covered.max() == 1 and covered.sum() == len(crops) * 100**2
    (whole,) = doubtful_crops(Path("a"), probability[:5, :7], 100)
    assert (whole.rows, whole.columns) == np.s_[0:5, 0:7]


def test_every_tube_gets_a_turn_and_labelled_parts_come_last():
    given = [
        ("a", 0.9, "1", False),
        ("b", 0.8, "1", False),
        ("c", 0.1, "2", False),
        ("d", 1, "3", True),
    ]
    crops = [Crop(Path(name), slice(9), slice(9), *rest) for name, *rest in given]
    assert [crop.file.name for crop in choose_crops(crops, 9)] == ["a", "c", "b", "d"]


def test_suggested_crops_are_read_back_on_their_sources_side(trained, roots, tmp_path):
    images, out = roots / "images", tmp_path / "to label"
    words = "task=suggest", f"checkpoint={trained('unet')}", f"images={images}"
    succeed(*words, "count=20", "size=80", f"out={out}")
    (file,) = out.glob("projects/*/*.seg_proj")
    project, rows = read_json(file), read_csv(out / "crops.csv")
    assert out / project["location"] == file.parent
    assert project["file_names"] == [row["crop"] for row in rows] and len(rows) == 20
    for row in rows:
        y, x = int(row["y"]), int(row["x"])
        window, name = np.s_[y : y + 80, x : x + 80], row["crop"]
        crop = pixels(out / "datasets" / project["dataset"] / name)
        assert np.array_equal(crop, pixels(images / row["source"])[window])
        assert pixels(file.parent / "segmentations" / name).shape == (80, 80, 4)
        is_root = pixels(next((roots / "masks").glob(f"{Path(row['source']).stem}*")))[window] > 0
        paint = np.where(is_root[..., None], [255, 0, 0, 180], [0, 255, 0, 180]).astype(np.uint8)
        save(file.parent / "annotations/train" / name, paint)

    source_of = {row["crop"]: row["source"] for row in rows}
    for name, labelled, count in (("some", roots, 35), ("none", images, 20)):
        words = "task=inspect", "experiment=unet", "preset=tiny", f"data.root=[{labelled},{out}]"
        succeed(*words, f"out={tmp_path / name}")
        splits = read_json(tmp_path / name / "splits.json")
        files = {
            part: [Path(e["file"]).name for e in splits[part]]
            for part in ("train", "val", "pool", "test")
        }
        sources = {part: {source_of.get(f, f) for f in names} for part, names in files.items()}
        assert results(tmp_path / name)["data"]["images"] == count
        assert sources["test"] and not sources["test"] & (
            sources["train"] | sources["val"] | sources["pool"]
        )
