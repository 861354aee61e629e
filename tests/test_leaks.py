"""Nothing that a model trained on is tested, however it was saved, named or passed on."""

import io
import shutil

import numpy as np
import pytest
from helpers import pixels, refusal, results, save, succeed
from PIL import Image
from plantsynth.datamodules.root_tiles import RootTiles
from plantsynth.datamodules.seedlings import Seedlings

from plantsynth.common.errors import UserError
from plantsynth.common.files import read_csv, read_json
from plantsynth.data.fingerprints import fingerprint, first_copies
from plantsynth.data.inventory import sort_out
from plantsynth.data.origins import Origin
from plantsynth.data.pictures import picture
from plantsynth.data.provenance import ImageSet, Span
from plantsynth.synthesis.compositing import Paste


class WithPool(RootTiles):
    needs_labels, trains_on_pool = False, True


def root_data(root, trained_on=None, kind=WithPool, inherited=None, **keys):
    tiles = {"augment": "turns", "zoom": [1, 1], "rooted_share": None, "synthetic_share": 0.5}
    common = {"tile": 32, "seed": 0, "workers": 0, "synthetic": None, "fresh": None}
    data = kind(root=root, **tiles | common | keys)
    data.inherited = inherited or ImageSet()
    data.load(trained_on and ImageSet(trained_on.seen().strings()))
    return data


def plant_data(root, trained_on=None, **keys):
    data = Seedlings(root, 32, seed=0, workers=0, **keys)
    data.load(trained_on and ImageSet(trained_on.seen().strings()))
    return data


def scan(number, size=96):
    rng = np.random.default_rng(number)
    y, x = np.mgrid[:size, :size]
    is_root = np.abs(x - rng.uniform(20, 70) - rng.uniform(-0.3, 0.3) * y) < 2
    soil = rng.normal((90, 65, 45), 10, (size, size, 3))
    return (soil + 120 * is_root[..., None]).clip(0, 255).astype(np.uint8), is_root


def write_scans(root, names, first=0, labelled=True):
    for number, name in enumerate(names, first):
        image, is_root = scan(number)
        save(root / "images" / name, image)
        if labelled:
            save((root / "masks" / name).with_suffix(".png"), is_root)
    return root


def numbered(count, pattern="{}.png"):
    return [pattern.format(number) for number in range(count)]


def names(regions):
    return {region.name for region in regions}


def saved_again(image, **options):
    content = io.BytesIO()
    image.save(content, **options)
    return Image.open(content)


def test_copies_are_found_and_look_alikes_are_not():
    soils = np.random.default_rng(0).normal(90, 6, (20, 128, 128)).astype(np.uint8)
    later = soils[0].copy()
    later[50:70, 60:62] += 100  # the same place, where a root has appeared
    images = [Image.fromarray(each) for each in (*soils, later)]
    copies = [saved_again(image, format="JPEG", quality=75) for image in images]
    assert first_copies([fingerprint(image) for image in images + copies]) == 2 * list(range(21))


def test_a_copy_that_lost_its_rotation_tag_is_found(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image = scan(0)[0]
    save(tmp_path / "phone.jpg", image, exif=exif)
    save(tmp_path / "plain.png", image), save(tmp_path / "upright.png", np.rot90(image, -1))
    assert first_copies([picture(f).fingerprint for f in sorted(tmp_path.iterdir())]) == [0, 0, 0]


def test_spans_meet_by_file_or_place_and_only_in_their_rows():
    seen = ImageSet(ImageSet([Span("a", 0, 0.5), Span("b", place="my: study/T1/L2")]).strings())
    assert seen.touches([Span("a", 0.4, 1)]) and not seen.touches([Span("a", 0.5, 1)])
    places = ["my: study/T1", "my: study/T1/L2", "my: study/T1/L20", "/T1/L2", ""]
    assert [seen.touches([Span("c", place=p)]) for p in places] == [True, True, False, False, False]


def test_copies_change_no_fold_and_are_never_called_unseen(tmp_path):
    clean = root_data(write_scans(tmp_path / "a", numbered(10)))
    write_scans(tmp_path / "a", numbered(10, "again/x{}.jpg"))
    doubled = root_data(tmp_path / "a")
    assert (names(doubled.train), names(doubled.test)) == (names(clean.train), names(clean.test))
    assert len(doubled.splits()["files"]["left_out"]["a copy of another image"]) == 20

    scored = root_data(write_scans(tmp_path / "b", numbered(10, "{}.jpg")), trained_on=clean)
    assert names(scored.test) == {name.replace("png", "jpg") for name in names(clean.test)}


def test_one_image_with_two_masks_keeps_both_on_one_side(tmp_path):
    write_scans(tmp_path, numbered(10))
    shutil.copy(tmp_path / "images/3.png", tmp_path / "images/twin.png")
    save(tmp_path / "masks/twin.png", scan(99)[1])
    tested = [names(root_data(tmp_path, fold=fold).test) for fold in range(5)]
    assert any({"images/3.png", "images/twin.png"} <= each for each in tested)


@pytest.mark.parametrize(
    "pattern",
    [
        "x_T{tube:03}_L{place:03}_{day}.png",
        "T{tube:03}_L{place:03}_{day}.png",
        "tube {tube}/{place}-{day}.png",
        "day{day}/T{tube:03}/L{place}.png",
    ],
)
def test_tubes_stay_together_now_and_later(tmp_path, pattern):
    def session(day):
        return [pattern.format(tube=t, place=p, day=day) for t in range(5) for p in range(2)]

    first = root_data(write_scans(tmp_path / "first", session(1)))
    assert first.summary()["groups"] == 5
    (tube,) = {region.group for region in first.test}
    later = write_scans(tmp_path / "later", session(2), first=10)
    assert {region.group for region in root_data(later, first).test} == {tube}
    assert len(root_data(later, first, study="another").test) == 10
    with pytest.raises(UserError, match=r"init= trained on other images of T.*data\.study="):
        root_data(later, inherited=first.seen(), fold=1)


def test_later_photos_of_a_single_tube_are_not_unseen(tmp_path):
    first = root_data(write_scans(tmp_path / "first", numbered(5, "tube{}/a.png")), fold="all")
    later = write_scans(tmp_path / "later", numbered(5, "tube1/{}.png"), first=10)
    assert len(root_data(later).test) == 1
    with pytest.raises(UserError, match=r"trained on every image .*data\.study="):
        root_data(later, first)


def test_few_tubes_are_split_by_location_and_a_pattern_sees_folders(tmp_path):
    files = [f"pot{n % 5}/x_T001_L{n // 2:03}_{n}.png" for n in range(12)]
    write_scans(tmp_path, files)
    assert {r.group for r in root_data(tmp_path).parts.labelled} == set(numbered(6, "T001_L00{}"))
    assert {r.group for r in root_data(tmp_path, group=r"pot(\d)").parts.labelled} == set("01234")


def test_the_pool_holds_nothing_of_a_test_or_validation_group(tmp_path):
    write_scans(tmp_path / "a", numbered(12, "T{:03}_L001.png"))
    write_scans(tmp_path / "a", numbered(13, "T{:03}_L002.png"), first=20, labelled=False)
    write_scans(tmp_path / "b", numbered(12, "copy{}.jpg") + numbered(2, "new{}.png"), 0, False)
    data = root_data(tmp_path / "a", unlabelled=tmp_path / "b", val_share=0.1)
    assert (len(data.train), len(data.val), len(data.test)) == (8, 1, 3)
    new = {"T012", "b/images/new0.png", "b/images/new1.png"}
    assert {region.group for region in data.pool} == {r.group for r in data.train} | new
    assert all(data.seen().touches(region.spans(), places=False) for region in data.pool + data.val)
    assert len(data.splits()["labels"]) == 9


def test_an_overlay_of_a_test_image_is_not_in_the_pool(tmp_path):
    before = root_data(write_scans(tmp_path, numbered(10)))
    for number in range(10):
        image, is_root = scan(number)
        image[is_root] = 255, 0, 0
        save(tmp_path / f"check/{number}_drawn.jpg", image)
    data = root_data(tmp_path)
    assert data.test == before.test
    assert {region.group for region in data.pool} == names(data.train)


def test_fewer_labels_keep_the_test_part_and_fill_the_pool(tmp_path):
    write_scans(tmp_path, numbered(10))
    none, two, every = (root_data(tmp_path, labelled=count) for count in (0, 2, None))
    assert none.test == two.test == every.test
    assert [(len(d.train), len(d.pool)) for d in (none, two, every)] == [(0, 8), (2, 6), (8, 0)]
    assert [len(d.splits()["labels"]) for d in (none, two, every)] == [0, 2, 8]
    assert all(region.mask is None for region in two.pool)


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_validation_costs_about_its_share(tmp_path, count):
    for number in range(count):
        image, is_root = scan(number, 320)
        save(tmp_path / f"{number}.png", image), save(tmp_path / f"{number}-mask.png", is_root)
    data = root_data(tmp_path, val_share=0.1, fold="all")
    train, val = (sum(region.shape[0] for region in part) for part in (data.train, data.val))
    assert train + val == 320 * count and 0.05 <= val / (train + val) <= 0.15
    assert not data.test
    assert not ImageSet(s for r in data.train for s in r.spans()).touches(data.val[0].spans())


def test_too_few_labels_leave_no_test_part_where_that_is_allowed(tmp_path):
    write_scans(tmp_path, numbered(3, "bare{}.png"), first=5, labelled=False)
    data = root_data(tmp_path)
    assert (len(data.test), len(data.pool)) == (0, 3)
    with pytest.raises(UserError, match="no masks were found"):
        root_data(tmp_path, kind=RootTiles)
    write_scans(tmp_path, numbered(2))
    data = root_data(tmp_path)
    assert (len(data.test), len(data.train)) == (0, 2)


def test_folders_are_combined_each_by_its_own_colours(tmp_path):
    folders = [write_scans(tmp_path / name, numbered(3), 3 * n) for n, name in enumerate("ab")]
    for file in (tmp_path / "b/masks").iterdir():
        save(file, ~pixels(file))
    regions = root_data(folders).parts.labelled
    assert [region.name for region in regions[2:4]] == ["a/images/2.png", "b/images/0.png"]
    assert all(np.array_equal(region.labels(), scan(n)[1]) for n, region in enumerate(regions))


@pytest.mark.parametrize("is_recorded", [True, False])
def test_crops_stay_with_the_scan_that_they_were_cut_from(tmp_path, is_recorded):
    write_scans(tmp_path / "scans", numbered(5, "scan{}.png"), labelled=False)
    for number, file in enumerate(sorted((tmp_path / "scans/images").iterdir())):
        for half, rows in enumerate((slice(48), slice(48, 96))):
            name = f"{half}-{number}.png" if is_recorded else f"{file.stem}_00{half}.png"
            crop, image = tmp_path / "sync/datasets/d" / name, pixels(file)[rows]
            origin = Origin("suggest", [picture(file).span(half / 2, half / 2 + 0.5)])
            origin.write(crop, image) if is_recorded else save(crop, image)
            save(tmp_path / "sync/projects/p/annotations/train" / name, scan(number)[1][rows])
    data = root_data([tmp_path / "scans", tmp_path / "sync"])
    assert (len(data.test), len(data.pool)) == (2, 4)
    assert not any(np.array_equal(r.pixels()[:48], data.test[0].pixels()) for r in data.pool)


def expanded(masks, soils, out, *words):
    words = f"masks={masks}", f"soils={soils}", "count=60", "tile=64", f"out={out}", *words
    succeed("task=expand", *words)
    return out


def test_synthetic_tiles_are_known_wherever_they_lie(roots, soils, tmp_path):
    root = shutil.copytree(roots, tmp_path / "roots")
    tiles = expanded(roots, soils, root / "more")
    for kind in ("images", "masks"):
        shutil.copy(tiles / kind / "000000.png", root / kind / "moved.png")
    assert names(root_data(root).parts.labelled) == names(root_data(roots).parts.labelled)
    with pytest.raises(UserError, match="is synthetic"):
        root_data(tiles / "images")


def test_tiles_of_tiles_keep_their_sources(roots, soils, tmp_path):
    first = expanded(roots, soils, tmp_path / "first")
    second = expanded(first, soils, tmp_path / "second")
    source_of = {row["mask"]: row["mask_source"] for row in read_csv(first / "manifest.csv")}
    data = root_data(roots, synthetic=second)
    held_out = {name.replace("images", "masks") for name in names(data.test)}
    rows = read_csv(second / "manifest.csv")
    clean = [row for row in rows if source_of[row["mask_source"]] not in held_out]
    assert data.synthetic.rows == clean != rows
    assert data.splits()["labels"] == root_data(roots).splits()["labels"]
    few, control = (root_data(roots, labelled=2, synthetic=s) for s in (second, None))
    assert set(few.splits()["labels"]) > set(control.splits()["labels"])


def test_fresh_soil_from_the_dataset_itself_brings_no_further_labels(roots):
    fresh = {
        "soils": roots,
        "soil_scale": None,
        "checkpoint": None,
        "composite": Paste("spatial", "otsu", 0),
    }
    arms = [root_data(roots, train_share=0.5, fresh=each) for each in (fresh, None)]
    assert arms[0].splits()["labels"] == arms[1].splits()["labels"]
    assert len(arms[0].splits()["labels"]) == 6 and len(arms[0].seen()) > len(arms[1].seen())


def test_predicted_masks_carry_their_scans_and_their_segmenter(trained, roots, soils, tmp_path):
    found = tmp_path / "found"
    succeed("task=segment", f"checkpoint={trained('unet')}", f"images={roots}", f"out={found}")
    root = shutil.copytree(roots / "images", tmp_path / "root/images").parent
    shutil.copytree(found / "images", root / "masks")
    assert not sort_out(root, real_only=True).mask_of

    tiles = expanded(root, soils, tmp_path / "tiles")
    data = root_data(roots, synthetic=tiles)
    used = {row["mask_source"].replace("masks", "images") for row in data.synthetic.rows}
    assert len(data.synthetic.rows) < 60 and not used & names(data.test)
    with pytest.raises(UserError, match="held out here"):
        root_data(roots, synthetic=tiles, fold=1)

    painted = expanded(found, soils, tmp_path / "painted", f"checkpoint={trained('root_paired')}")
    sources = {row["mask_source"] for row in read_csv(painted / "manifest.csv")}
    assert not sources & names(data.test)


def saved_as_jpeg(photos, target):
    for file in photos.rglob("*.png"):
        save(target / file.parent.name / f"copy-{file.stem}.jpg", pixels(file))
    return target


def test_a_seedling_and_its_copy_are_never_on_both_sides(plants, tmp_path):
    both = saved_as_jpeg(plants, shutil.copytree(plants, tmp_path / "both"))
    data = plant_data(both, val_share=0.1)
    parts = [name for part in (data.train, data.val, data.test) for name in part.names()]
    assert len(parts) == len({name.replace("copy-", "")[:-4] for name in parts}) == 54

    original, copies = plant_data(plants), saved_as_jpeg(plants, tmp_path / "copies")
    unseen = {name.replace("copy-", "")[:-4] for name in plant_data(copies, original).test.names()}
    assert unseen == {name[:-4] for name in original.test.names()}


def test_a_judge_that_saw_copies_of_a_generators_images_is_refused(trained, plants, tmp_path):
    words = "experiment=wacgan", "preset=tiny", f"data.root={saved_as_jpeg(plants, tmp_path / 'a')}"
    assert "trained on this generator's" in refusal(
        *words, f"judge={trained('judge')}", f"out={tmp_path / 'out'}"
    )


def test_samples_among_real_seedlings_are_left_out(trained, plants, tmp_path):
    root = shutil.copytree(plants, tmp_path / "plants")
    succeed("task=generate", f"checkpoint={trained('wacgan')}", "per_class=2", f"out={root / 'x'}")
    shutil.copy(root / "x/rosette/000000.png", root / "rosette/moved.png")
    words = "task=inspect", "experiment=judge", "preset=tiny", f"data.root={root}"
    succeed(*words, f"out={tmp_path / 'out'}")
    assert results(tmp_path / "out")["data"]["images"] == 54
    assert "rosette/moved.png" in read_json(tmp_path / "out/splits.json")["left_out"]["synthetic"]


def test_few_seedlings_lose_none_to_validation(plants):
    few, without = (plant_data(plants, per_class=5, val_share=share) for share in (0.1, 0))
    assert few.train.names() == without.train.names() and len(few.val) == 3
    assert few.splits()["labels"] == without.splits()["labels"]
    generator = plant_data(plants, trains="generator", split=5, val_share=0.1)
    assert generator.val.names() == few.val.names()
    everything = plant_data(plants, split="all")
    assert (len(everything.train), len(everything.test)) == (54, 0)
