import pickle
import shutil

import numpy as np
import pytest
import torch
from helpers import pixels, refusal, results, save, start, succeed, wait_for
from PIL import Image

from plantsynth.api import RootGenerator, RootSegmenter, SyntheticRoots
from plantsynth.common.files import read_csv, read_json
from plantsynth.runs.inputs import input_digests


@pytest.fixture
def expand(trained, roots, soils):
    run = trained("root_paired")
    return ["task=expand", f"checkpoint={run}", f"masks={roots}", f"soils={soils}", "count=30"]


def test_the_manifest_says_where_each_tile_came_from(expand, trained, roots, soils, tmp_path):
    succeed(*expand, "composite=paste", "composite.shadow_opacity=0", f"out={tmp_path}")
    rows = read_csv(tmp_path / "manifest.csv")
    held_out = {
        entry["file"] for entry in read_json(trained("root_paired") / "splits.json")["test"]
    }
    assert len(rows) == 30
    for row in rows:
        assert row["mask_source"].replace("masks", "images") not in held_out
        y, x, turn = (int(row[f"mask_{key}"]) for key in ("y", "x", "turn"))
        source = pixels(roots / row["mask_source"])[y : y + 96, x : x + 96]
        mask = pixels(tmp_path / row["mask"])
        assert np.array_equal(mask, np.rot90(source[:, ::-1] if turn > 3 else source, turn))
        y, x = int(row["soil_y"]), int(row["soil_x"])
        soil = pixels(soils / row["soil_source"])[y : y + 96, x : x + 96]
        turns = [np.rot90(each, k) for each in (soil, soil[:, ::-1]) for k in range(4)]
        image = pixels(tmp_path / row["image"])
        assert any(np.array_equal(image[mask == 0], each[mask == 0]) for each in turns)


def test_a_killed_expand_resumes_to_the_same_files(expand, tmp_path):
    words = [*expand, "count=300"]
    process = start(*words, f"out={tmp_path / 'killed'}")
    wait_for((tmp_path / "killed/images/000020.png").exists, process)
    process.kill()
    process.communicate()
    assert not (tmp_path / "killed/results.json").exists()
    contents = []
    for name in ("killed", "whole"):
        succeed(*words, f"out={tmp_path / name}")
        files = sorted((tmp_path / name).glob("[im]*/*"))
        contents.append([file.read_bytes() for file in files])
    assert len(contents[0]) == 600
    assert contents[0] == contents[1]


def test_a_segmenter_refuses_a_generator_that_saw_its_test_images(expand, arguments, tmp_path):
    succeed(*expand, f"out={tmp_path / 'tiles'}")
    words = [*arguments("unet"), f"data.synthetic={tmp_path / 'tiles'}"]
    assert "held out here" in refusal(*words, "fold=1", f"out={tmp_path / 'leaky'}")
    succeed(*words, "data.val_share=0", "data.synthetic_share=1", f"out={tmp_path / 'clean'}")
    assert results(tmp_path / "clean")["data"]["synthetic_tiles"] == 30
    as_real = "experiment=unet", f"data.root={tmp_path / 'tiles'}", f"out={tmp_path / 'no'}"
    assert "is synthetic" in refusal(*as_real)


def test_cut_outs_from_held_out_images_are_left_out(arguments, roots, soils, tmp_path):
    words = "task=expand", f"masks={roots}", f"soils={soils}", "count=60", "tile=96"
    succeed(*words, f"out={tmp_path / 'tiles'}")
    succeed(*arguments("unet"), f"data.synthetic={tmp_path / 'tiles'}", f"out={tmp_path / 'unet'}")
    splits = read_json(tmp_path / "unet/splits.json")
    held_out = {entry["file"] for entry in splits["test"] + splits["val"]}
    sources = [row["mask_source"] for row in read_csv(tmp_path / "tiles/manifest.csv")]
    clean = sum(source.replace("masks", "images") not in held_out for source in sources)
    assert results(tmp_path / "unet")["data"]["synthetic_tiles"] == clean < 60


def test_scores_on_synthetic_tiles_are_named_so(expand, trained, tmp_path):
    succeed(*expand, "part=test", f"out={tmp_path / 'tiles'}")
    words = "task=evaluate", f"checkpoint={trained('unet')}", f"data.root={tmp_path / 'tiles'}"
    succeed(*words, "logger=csv", f"out={tmp_path / 'scores'}")
    assert {key.split("/")[0] for key in results(tmp_path / "scores")["metrics"]} == {
        "synthetic_test"
    }


def test_segment_then_render_at_odd_sizes(trained, roots, soils, tmp_path):
    scan, truth = (np.tile(pixels(roots / f"{k}/loam00.png").T, 4).T for k in ("images", "masks"))
    sizes = {"tall (1), a=b.v2": np.s_[:777, :151], "small": np.s_[:9, :31]}
    for name, window in sizes.items():
        save(tmp_path / "scans, new" / f"{name}.TIF", scan[window], compression="tiff_lzw")
    words = "task=segment", f"checkpoint={trained('unet')}", f"images={tmp_path / 'scans, new'}"
    succeed(*words, "root_colour=black", f"out={tmp_path / 'found'}")
    found = pixels(tmp_path / "found/tall (1), a=b.v2.png") == 0
    is_root = truth[:777, :151] > 0
    assert 2 * (found & is_root).sum() / (found.sum() + is_root.sum()) > 0.6
    assert np.array_equal(RootSegmenter(trained("unet")).segment(scan[:777, :151]), found)

    words = "task=render", f"checkpoint={trained('cyclegan')}", f"masks={tmp_path / 'found'}"
    succeed(*words, f"soils={soils}", "grs_format=png", f"out={tmp_path / 'drawn'}")
    grt, grs = (pixels(tmp_path / f"drawn/tall (1), a=b.v2-{kind}.png") for kind in ("grt", "grs"))
    assert np.array_equal(grt[..., 3] == 255, found)
    assert (grt[~found] == [255, 255, 255, 0]).all()
    assert np.array_equal(grs[found], grt[found][:, :3])
    assert pixels(tmp_path / "drawn/small-grs.png").shape == (9, 31, 3)


def test_changed_images_are_not_passed_off_as_done(trained, other_roots, tmp_path):
    shutil.copytree(other_roots / "images", tmp_path / "scans")
    words = "task=segment", f"checkpoint={trained('unet')}", f"images={tmp_path / 'scans'}"
    succeed(*words, f"out={tmp_path / 'out'}")
    shutil.copy(tmp_path / "scans/sand01.png", tmp_path / "scans/sand00.png")
    assert "images (other content)" in refusal(*words, f"out={tmp_path / 'out'}")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("data.scale=abc", "data.scale=abc must be a number"),
        ("data.zoom=2", "data.zoom=2 must be a range"),
        ("data.labelled=99", "the training side has only 12"),
        ("data.root_colour=mauve", "is not a colour"),
    ],
)
def test_mistaken_data_keys(arguments, tmp_path, mistake, message):
    assert message in refusal(*arguments("unet"), mistake, f"out={tmp_path / 'out'}")
    assert not (tmp_path / "out").exists()


def test_mistakes_are_refused_before_anything_is_written(trained, other_roots, soils, tmp_path):
    out = f"out={tmp_path / 'out'}"
    words = "task=segment", f"checkpoint={trained('unet')}", f"images={other_roots}"
    assert "scale=-1 must be" in refusal(*words, "scale=-1", out)
    long = save(tmp_path / "long.png", np.eye(40, 65_501, dtype=bool))
    words = "task=render", f"checkpoint={trained('cyclegan')}", f"masks={long}", f"soils={soils}"
    assert "add grs_format=png" in refusal(*words, out)
    assert "only composite=paste" in refusal(*words, "composite=blend", out)
    assert not (tmp_path / "out").exists()


def test_an_edit_to_a_tracing_or_a_table_changes_the_inputs(tmp_path):
    save(tmp_path / "a.png", np.eye(9, dtype=bool))
    config = {"data": {"root": str(tmp_path), "labels": None}}
    digests = [input_digests(config)]
    for name, text in [("a.rsml", "1"), ("a.rsml", "22"), ("a.csv", "1"), ("a.csv", "22")]:
        (tmp_path / name).write_text(text)
        digests.append(input_digests(config))
    (tmp_path / "notes.txt").write_text("not data")
    assert len(set(map(str, digests))) == 5 and input_digests(config) == digests[-1]


def test_the_api_takes_files_and_pil_images(trained, roots):
    image, mask = roots / "images/loam00.png", roots / "masks/loam00.png"
    segmenter, generator = RootSegmenter(trained("unet")), RootGenerator(trained("root_paired"))
    found = segmenter.segment(pixels(image))
    assert found.any()
    for given in (image, str(image), Image.open(image).convert("RGBA")):
        assert np.array_equal(segmenter.segment(given), found)
    for given in (mask, Image.fromarray(255 - pixels(mask))):
        assert np.array_equal(generator.render(given)[..., 3], pixels(mask))


def test_unsafe_output_folders(trained, other_roots, tmp_path):
    words = "task=segment", f"checkpoint={trained('unet')}", f"images={other_roots}"
    assert "lies inside" in refusal(*words, f"out={other_roots / 'new'}")
    (tmp_path / "thesis.tex").write_text("years of work")
    assert "holds other files" in refusal(*words, f"out={tmp_path}")
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(format=3), "upgrade plantsynth"),
        (lambda c: c.update(step=np.float32(1)), "not a plantsynth checkpoint"),
        (
            lambda c: c["config"]["model"].update(network={"_target_": "os.getpid"}),
            "names os.getpid",
        ),
        (lambda c: c["config"]["model"].update(_target_="plantsynth.cli.main"), "may not do"),
    ],
)
def test_foreign_checkpoints(trained, other_roots, tmp_path, change, message):
    content = torch.load(trained("unet") / "checkpoints/best.ckpt")
    change(content)
    torch.save(content, tmp_path / "a.ckpt")
    words = "task=segment", f"checkpoint={tmp_path / 'a.ckpt'}", f"images={other_roots}"
    assert message in refusal(*words, f"out={tmp_path / 'out'}")


def test_a_checkpoint_of_the_wrong_kind(trained, other_roots, tmp_path):
    words = "task=segment", f"checkpoint={trained('cyclegan')}", f"images={other_roots}"
    assert "holds a root generator; this needs a root segmenter" in refusal(
        *words, f"out={tmp_path}"
    )


def test_the_dataset_gives_what_expand_writes(expand, trained, roots, soils, tmp_path):
    succeed(*expand, f"out={tmp_path}")
    dataset = SyntheticRoots(roots, soils, trained("root_paired"), count=30)
    image, mask = dataset[7]
    assert (
        np.abs(255 * image.permute(1, 2, 0).numpy() - pixels(tmp_path / "images/000007.png")).max()
        < 6
    )
    assert np.array_equal(mask * 255, pixels(tmp_path / "masks/000007.png"))
    dataset.epoch = 1
    assert not torch.equal(dataset[7][1], mask)


def test_rendering_an_array(trained, soils):
    mask = np.eye(70, 50, dtype=bool)
    generator = RootGenerator(trained("root_paired"))
    clear, on_soil = generator.render(mask), generator.render(mask, soils)
    assert np.array_equal(clear[..., 3] > 0, mask)
    assert np.array_equal(on_soil[mask], clear[mask][:, :3])


def test_the_dataset_can_be_sent_to_spawned_workers(roots, soils):
    dataset = SyntheticRoots(roots, soils, overrides=["tile=64"])
    assert torch.equal(pickle.loads(pickle.dumps(dataset))[3][0], dataset[3][0])
