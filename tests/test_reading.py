"""Files as people have them give the same pixels and labels as clean ones."""

import os
import shutil

import numpy as np
import pytest
from helpers import save
from PIL import Image

from plantsynth.common.errors import UserError
from plantsynth.common.files import read_csv, write_csv
from plantsynth.data.images import read_rgb
from plantsynth.data.masks import resize_labels
from plantsynth.data.pairs import find_pairs
from plantsynth.data.scans import load_labelled, load_masks

LABELS = np.zeros((48, 64), np.uint8)
LABELS[8:24, 16:32] = 1
GREY = np.random.default_rng(0).integers(256, size=(48, 64), dtype=np.uint8)
RGB = np.dstack([GREY] * 3)


def coloured(labels, *colours):
    return np.array(colours, np.uint8)[labels]


def with_palette(indices, colours):
    image = Image.fromarray(indices, "P")
    palette = np.zeros((256, 3), int)
    palette[list(colours)] = list(colours.values())
    image.putpalette(palette.flatten().tolist())
    return image


IMAGES = {
    "a.bmp": RGB,
    "a.PNG": GREY,
    "16.png": GREY.astype(np.uint16) * 257,
    "16.tif": GREY.astype(np.uint16) * 257,
    "alpha.png": np.dstack([RGB, np.full_like(GREY, 255)]),
    "palette.png": with_palette(255 - GREY, {i: (255 - i,) * 3 for i in range(256)}),
    "cmyk.tiff": Image.fromarray(RGB).convert("CMYK"),
}
MASKS = {
    "255.png": LABELS * 255,
    "1.png": LABELS,
    "1.tif": LABELS.astype(np.uint16),
    "16.png": LABELS.astype(np.uint16) * 65535,
    "bit.png": LABELS.astype(bool),
    "soft.jpg": LABELS * 255,
    "rgb.bmp": coloured(LABELS, (0, 0, 0), (255, 255, 255)),
    "red.png": coloured(LABELS, (0, 0, 0), (255, 0, 0)),
    "opaque.png": coloured(LABELS, (0, 0, 0, 255), (255, 255, 255, 255)),
    "palette.png": with_palette(1 - LABELS, {0: (255, 255, 255), 1: (0, 0, 0)}),
    "rootpainter.png": coloured(LABELS, (0, 0, 0, 0), (0, 255, 255, 178)),
    "rhizovision.png": 255 - LABELS * 255,
    "voc.png": with_palette(LABELS, {1: (128, 0, 0), 255: (224, 224, 192)}),
}


@pytest.mark.parametrize("name", IMAGES)
def test_image_formats(tmp_path, name):
    assert np.array_equal(read_rgb(save(tmp_path / name, IMAGES[name])), RGB)


@pytest.mark.parametrize("name", MASKS)
def test_mask_conventions(tmp_path, name):
    (mask,) = load_masks(save(tmp_path / name, MASKS[name]))
    assert np.array_equal(mask.labels(), LABELS)


def test_unpainted_and_ignored_pixels_are_unknown(tmp_path):
    codes = LABELS.copy()
    codes[40:] = 2
    expected = np.where(codes == 2, 255, codes).astype(np.uint8)
    painted = coloured(codes, (0, 255, 0, 180), (255, 0, 0, 180), (0, 0, 0, 0))
    voc = with_palette(expected, {1: (128, 0, 0), 255: (224, 224, 192)})
    for name, image in {"painted.png": painted, "voc.png": voc, "plain.png": expected}.items():
        assert np.array_equal(load_masks(save(tmp_path / name, image))[0].labels(), expected)


def test_a_mask_without_roots_is_read_as_the_rest_of_its_set(tmp_path):
    indexed = LABELS.copy()
    indexed[40:] = 255
    save(tmp_path / "voc/a.png", indexed)
    save(tmp_path / "voc/b.png", indexed * (1 - LABELS))
    assert set(load_masks(tmp_path / "voc")[1].labels().flat) == {0, 255}
    save(tmp_path / "painted/a.png", coloured(LABELS, (0, 0, 0, 0), (255, 0, 0, 180)))
    save(tmp_path / "painted/b.png", np.zeros((48, 64, 4), np.uint8))
    assert set(load_masks(tmp_path / "painted")[1].labels().flat) == {255}


def test_a_tile_that_is_mostly_root_keeps_its_sets_polarity(tmp_path):
    for name, labels in {"a": LABELS, "b": LABELS, "c": LABELS, "taproot": 1 - LABELS}.items():
        save(tmp_path / f"{name}.png", labels * 255)
    assert np.array_equal(load_masks(tmp_path)[-1].labels(), 1 - LABELS)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.repeat(np.array([[0, 255]], np.uint8), 8, 0), "either tone could be root"),
        (GREY, "does not look like a mask"),
        (LABELS * 2, "has values up to 2"),
    ],
)
def test_ambiguous_masks_are_refused(tmp_path, mask, message):
    with pytest.raises(UserError, match=message):
        load_masks(save(tmp_path / "mask.png", mask))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_exif_rotation_applies_to_image_and_mask(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / f"a.{suffix}", np.rot90(RGB), exif=exif)
    save(tmp_path / f"a-mask.{suffix}", np.rot90(LABELS * 255), exif=exif)
    (region,) = load_labelled(tmp_path)
    assert np.array_equal(region.pixels(), RGB)
    assert np.array_equal(region.labels(), LABELS)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/x.1.jpg", "masks/x.1.png"),
        ("images/x.JPG", "masks/x-mask.jpg"),
        ("images/x.jpg", "masks/GTx.png"),
        ("images/train/x.jpg", "masks_pixel_gt/train/GT_x.png"),
        ("根 (1), a=b.jpg", "根 (1), a=b_mask.png"),
        ("train/A/gt1.jpg", "train/B/gt1.jpg"),
    ],
)
def test_pairing(tmp_path, image, mask):
    files = save(tmp_path / image, RGB), save(tmp_path / mask, LABELS)
    for clutter in (".DS_Store", "Thumbs.db", "._x.jpg", "__MACOSX/x.jpg"):
        (files[0].parent / clutter).parent.mkdir(exist_ok=True)
        (files[0].parent / clutter).write_text("clutter")
    assert find_pairs(tmp_path) == [files]


def test_namesakes_in_subfolders_get_their_own_masks(tmp_path):
    files = [[save(tmp_path / f"{p}/{k}/1.png", GREY) for k in ("images", "masks")] for p in "pq"]
    assert find_pairs(tmp_path) == [tuple(pair) for pair in files]


def test_bad_pairs_are_named(tmp_path):
    save(tmp_path / "masks/a.png", LABELS[:40])
    image = save(tmp_path / "images/a.jpg", RGB)
    with pytest.raises(UserError, match=r"a\.jpg is 64×48, but its mask .* is 64×40"):
        load_labelled(tmp_path)
    image.write_bytes(image.read_bytes()[:900])
    with pytest.raises(UserError, match=r"a\.jpg cannot be read"):
        load_labelled(tmp_path)
    shutil.copy(image, tmp_path / "images/b.jpg")
    with pytest.raises(UserError, match=r"b\.jpg has no mask"):
        load_labelled(tmp_path)


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path):
    file = save(tmp_path / "huge.bmp", RGB)
    content = bytearray(file.read_bytes())
    content[18:26] = (50_000).to_bytes(4, "little") * 2
    file.write_bytes(content)
    with pytest.raises(UserError, match="over the limit"):
        read_rgb(file)


def test_the_cache_notices_an_edit_that_keeps_size_and_date(tmp_path):
    file = save(tmp_path / "mask.bmp", LABELS * 255)
    before = file.stat()
    load_masks(file)
    save(file, LABELS[::-1] * 255)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert np.array_equal(load_masks(file)[0].labels(), LABELS[::-1])


def test_halving_keeps_every_one_pixel_root():
    labels = np.zeros((70, 20), np.uint8)
    labels[::7] = 1
    assert resize_labels(labels, 35, 10).all(1).sum() == 10


def test_names_stay_text_in_csv_and_read_back(tmp_path):
    rows = [{"name": name, "n": -1} for name in ("=1+1", "'=x", "-a", "plain, too")]
    write_csv(tmp_path / "a.csv", rows)
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=1+1,-1"
    assert [row["name"] for row in read_csv(tmp_path / "a.csv")] == [row["name"] for row in rows]
