"""Images and masks as people save them give the same pixels and labels as clean ones."""

import os

import cv2
import numpy as np
import pytest
import tifffile
from helpers import save
from PIL import Image, ImageDraw

from plantsynth.common.errors import UserError
from plantsynth.common.files import read_csv, write_csv
from plantsynth.data.images import read_rgb
from plantsynth.data.inventory import sort_out
from plantsynth.data.masks import resize_labels
from plantsynth.data.scans import load_labelled, load_masks, load_pictures

LABELS = np.zeros((48, 64), np.uint8)
LABELS[8:24, 16:32] = 1
GREY = np.random.default_rng(0).integers(256, size=(48, 64), dtype=np.uint8)
RGB = np.random.default_rng(1).integers(256, size=(48, 64, 3), dtype=np.uint8)
BLACK, WHITE, RED, BLUE = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 0, 255)


def coloured(labels, *colours):
    return np.array(colours, np.uint8)[labels]


def with_palette(indices, colours):
    image = Image.fromarray(indices, "P")
    palette = np.zeros((256, 3), int)
    palette[list(colours)] = list(colours.values())
    image.putpalette(palette.flatten().tolist())
    return image


def with_strays(mask, *values):
    mask = mask.copy()
    mask[30 : 30 + 3 * len(values) : 3, 5] = values
    return mask


def write(path, content):
    """Pillow cannot write most deep images."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Image.Image) or content.itemsize == 1:
        return save(path, content, lossless=True)
    if path.suffix == ".png":
        cv2.imwrite(str(path), content[..., ::-1] if content.ndim == 3 else content)
    else:
        photometric = "rgb" if content.ndim == 3 else "minisblack"
        tifffile.imwrite(path, content, photometric=photometric, compression="lzw")
    return path


def thin_roots(width=2, scale=1):
    layer = Image.new("L", (160 * scale, 160 * scale))
    for x in (30, 80, 120):
        points = [(x, 0), (x + 25, 70), (x - 10, 159)]
        ImageDraw.Draw(layer).line([(a * scale, b * scale) for a, b in points], 1, width * scale)
    return np.array(layer)


GREY_IMAGES = {
    "a.PNG": GREY,
    "a.gif": GREY,
    "a.pgm": GREY,
    "palette.png": with_palette(255 - GREY, {i: (255 - i,) * 3 for i in range(256)}),
    "10.png": GREY.astype(np.uint16) * 4,
    "12.tif": GREY.astype(np.uint16) * 16,
    "16.png": GREY.astype(np.uint16) * 257,
    "8-in-16.tif": GREY.astype(np.uint16),
    "16-in-32.tif": GREY.astype(np.int32) * 257,
    "32.tif": GREY.astype(np.uint32) << 24,
    "unit.tif": (GREY / 255).astype(np.float32),
    "double.tif": GREY.astype(np.float64),
}
COLOUR_IMAGES = {
    "a.bmp": RGB,
    "a.webp": RGB,
    "alpha.png": np.dstack([RGB, np.full_like(GREY, 255)]),
    "cmyk.tiff": Image.fromarray(RGB).convert("CMYK"),
    "12.png": RGB.astype(np.uint16) * 16,
    "48.tif": RGB.astype(np.uint16) * 257,
    "unit.tif": (RGB / 255).astype(np.float32),
}
MASKS = {
    "255.png": LABELS * 255,
    "1.png": LABELS,
    "2.png": LABELS * 2,
    "1-and-2.png": LABELS + 1,
    "greys.png": 200 - LABELS * 110,
    "1.tif": LABELS.astype(np.uint16),
    "64.tif": LABELS.astype(np.int64),
    "16.png": LABELS.astype(np.uint16) * 65535,
    "48.png": coloured(LABELS, BLACK, WHITE).astype(np.uint16),
    "float.tif": (0.02 + 0.96 * LABELS).astype(np.float32),
    "noisy-float.tif": (0.02 + 0.9 * LABELS + GREY / 4000).astype(np.float32),
    "signed.tif": 2 * LABELS.astype(np.float32) - 1,
    "bit.png": LABELS.astype(bool),
    "bit.tif": LABELS.astype(bool),
    "soft.jpg": LABELS * 255,
    "rgb.bmp": coloured(LABELS, BLACK, WHITE),
    "red.png": coloured(LABELS, BLACK, RED),
    "dark.png": coloured(LABELS, BLACK, (12, 112, 40)),
    "viridis.png": coloured(LABELS, (68, 1, 84), (253, 231, 36)),
    "palette.png": with_palette(1 - LABELS, {0: WHITE, 1: BLACK}),
    "rootpainter.png": coloured(LABELS, (0, 0, 0, 0), (0, 255, 255, 178)),
    "red-paint.png": coloured(LABELS, (255, 255, 255, 0), (255, 0, 0, 255)),
    "faint-ink.png": coloured(LABELS, (0, 0, 0, 0), (0, 0, 0, 90)),
    "rhizovision.png": 255 - LABELS * 255,
    "voc.png": with_palette(LABELS, {1: (128, 0, 0), 255: (224, 224, 192)}),
    "stray-greys.png": with_strays(LABELS * 255, 1, 1, 2, 60, 180),
    "stray-white.png": with_strays(LABELS, 255, 2),
    "scattered-ones.png": np.maximum(LABELS * 255, GREY < 8),
    "stray-alpha.png": with_strays(
        coloured(LABELS, (*BLACK, 255), (*WHITE, 255)), (0, 0, 0, 254), (0, 0, 0, 0)
    ),
}


@pytest.mark.parametrize("name", GREY_IMAGES)
def test_grey_formats(tmp_path, name):
    (image,) = load_pictures(write(tmp_path / name, GREY_IMAGES[name]))
    assert np.array_equal(image.pixels(), np.dstack([GREY] * 3))


@pytest.mark.parametrize("name", COLOUR_IMAGES)
def test_colour_formats(tmp_path, name):
    (image,) = load_pictures(write(tmp_path / name, COLOUR_IMAGES[name]))
    assert np.array_equal(image.pixels(), RGB)


def test_deep_images_share_one_scale_that_a_hot_pixel_does_not_change(tmp_path):
    bright = np.tile(GREY, (3, 3)).astype(np.uint16) * 16
    dark = bright // 16
    dark[0, 0] = 65535
    write(tmp_path / "bright.tif", bright), write(tmp_path / "dark.tif", dark)
    found = [image.pixels()[1:, :, 0] for image in load_pictures(tmp_path)]
    assert np.array_equal(found, [bright[1:] // 16, dark[1:] // 16])
    alone = sort_out(tmp_path / "dark.tif")
    as_trained = alone.read(alone.root, alone.levels(sort_out(tmp_path).levels()))
    assert np.array_equal(as_trained[1:, :, 0], found[1])


def test_a_narrow_band_of_values_is_stretched(tmp_path):
    (image,) = load_pictures(write(tmp_path / "a.png", GREY.astype(np.uint16) * 4 + 30_000))
    assert np.abs(image.pixels()[..., 0].astype(int) - GREY).max() <= 1


def test_a_stack_of_pages_is_refused_but_a_preview_page_is_not(tmp_path):
    for name, second in {"stack.tif": GREY, "previewed.tif": GREY[::4, ::4]}.items():
        save(tmp_path / name, GREY, save_all=True, append_images=[Image.fromarray(second)])
    assert np.array_equal(read_rgb(tmp_path / "previewed.tif")[..., 0], GREY)
    with pytest.raises(UserError, match="holds 2 pages"):
        read_rgb(tmp_path / "stack.tif")


@pytest.mark.parametrize("name", MASKS)
def test_mask_conventions(tmp_path, name):
    (mask,) = load_masks(write(tmp_path / name, MASKS[name]))
    assert np.array_equal(mask.labels(), LABELS)


@pytest.mark.parametrize("colours", [(BLACK, WHITE), (WHITE, BLACK), (BLACK, RED), (WHITE, BLUE)])
@pytest.mark.parametrize("quality", [60, 95])
def test_thin_roots_in_jpeg_masks(tmp_path, colours, quality):
    truth = [thin_roots(3), thin_roots(3).T, thin_roots(9), 0 * thin_roots()]
    for number, labels in enumerate(truth):
        save(tmp_path / f"{number}.jpg", coloured(labels, *colours), quality=quality)
    save(tmp_path / "4.png", read_rgb(tmp_path / "0.jpg"))
    for mask, labels in zip(load_masks(tmp_path), [*truth, truth[0]], strict=True):
        assert (mask.labels() != labels).sum() <= 0.15 * labels.sum()


@pytest.mark.parametrize("scale", [2, 8])
def test_smoothed_edges_are_cut_half_way(tmp_path, scale):
    smooth = np.array(Image.fromarray(thin_roots(2, scale) * 255).reduce(scale))
    assert np.array_equal(load_masks(save(tmp_path / "a.png", smooth))[0].labels(), smooth > 127)


def test_unpainted_and_ignored_pixels_are_unknown(tmp_path):
    codes = LABELS.copy()
    codes[40:] = 2
    expected = np.where(codes == 2, 255, codes).astype(np.uint8)
    masks = {
        "painted.png": coloured(codes, (0, 255, 0, 180), (255, 0, 0, 180), (0, 0, 0, 0)),
        "voc.png": with_palette(expected, {1: (128, 0, 0), 255: (224, 224, 192)}),
        "plain.png": expected,
        "torch.tif": np.where(codes == 2, -1, codes.astype(np.int32)),
    }
    for name, mask in masks.items():
        assert np.array_equal(load_masks(write(tmp_path / name, mask))[0].labels(), expected)


def test_a_mask_without_roots_is_read_as_the_rest_of_its_set(tmp_path):
    indexed = LABELS.copy()
    indexed[40:] = 255
    save(tmp_path / "voc/a.png", indexed)
    save(tmp_path / "voc/b.png", indexed * (1 - LABELS))
    assert set(load_masks(tmp_path / "voc")[1].labels().flat) == {0, 255}
    for name, paint in {"a": (255, 0, 0, 180), "b": (0, 0, 0, 0), "c": (0, 255, 0, 180)}.items():
        save(tmp_path / f"painted/{name}.png", coloured(LABELS, (0, 0, 0, 0), paint))
    assert [set(m.labels().flat) for m in load_masks(tmp_path / "painted")] == [
        {1, 255},
        {255},
        {0, 255},
    ]


def test_masks_from_several_tools_are_read_together(tmp_path):
    for name in ("255.png", "1.png", "soft.jpg", "rootpainter.png"):
        save(tmp_path / name, MASKS[name])
    assert all(np.array_equal(mask.labels(), LABELS) for mask in load_masks(tmp_path))
    save(tmp_path / "red.png", MASKS["red.png"])
    with pytest.raises(UserError, match="root_colour=rarer"):
        load_masks(tmp_path)
    assert all(np.array_equal(m.labels(), LABELS) for m in load_masks(tmp_path, 1, "rarer"))


@pytest.mark.parametrize(
    ("suffix", "colours", "root", "third"),
    [
        ("png", (BLACK, WHITE, RED), "white", "red"),
        ("jpg", (BLACK, WHITE, BLUE), "white", "blue"),
        ("png", (0, 255, 128), "white", 128),
        ("jpg", (0, 255, 128), "white", 128),
        ("png", (0, 1, 2), 1, 2),
    ],
)
def test_a_third_colour_is_named_and_a_key_says_what_it_is(tmp_path, suffix, colours, root, third):
    codes = LABELS.copy()
    codes[32:] = 2
    for name, each in {"a": LABELS, "b": codes}.items():
        save(tmp_path / f"{name}.{suffix}", coloured(each, *colours), quality=100, subsampling=0)
    with pytest.raises(UserError, match=rf"b\.{suffix} has .*root_colour={root}.*ignore_colour="):
        load_masks(tmp_path)

    def labels(*keys):
        return load_masks(tmp_path, 1, *keys)[1].labels()

    assert np.array_equal(labels(root), LABELS)
    assert np.array_equal(labels("auto", third), np.where(codes == 2, 255, codes))
    assert np.array_equal(labels([root, third]), codes > 0)


def test_a_number_for_each_root_needs_one_key(tmp_path):
    numbered = np.zeros((48, 64), np.uint16)
    numbered[:, 4:60:8] = np.arange(1, 8)
    file = write(tmp_path / "a.png", numbered)
    with pytest.raises(UserError, match="root_colour=rarer"):
        load_masks(file)
    assert np.array_equal(load_masks(file, 1, "rarer")[0].labels(), numbered > 0)


def test_a_taproot_keeps_its_sets_colours_but_a_swapped_mask_is_named(tmp_path):
    for name, labels in {"a": LABELS, "b": LABELS, "c": LABELS, "taproot": 1 - LABELS}.items():
        save(tmp_path / f"images/{name}.png", RGB // 4 + 150 * labels[..., None])
        save(tmp_path / f"masks/{name}.png", labels * 255)
    assert np.array_equal(load_labelled(tmp_path)[-1].labels(), 1 - LABELS)
    save(tmp_path / "images/taproot.png", RGB // 4 + 150 * LABELS[..., None])
    with pytest.raises(UserError, match=r"masks/taproot\.png would be mostly root"):
        load_labelled(tmp_path)
    assert np.array_equal(load_labelled(tmp_path, 1, "rarer")[-1].labels(), LABELS)


@pytest.mark.parametrize(
    ("mask", "colour", "message"),
    [
        (np.repeat(np.array([[0, 255]], np.uint8), 20, 0), "auto", "either could be root"),
        (GREY, "auto", "does not look like a mask"),
        (RGB // 8 + 60 + 120 * LABELS[..., None], "auto", "does not look like a mask"),
        (LABELS * 255, "red", "are black and white"),
        (LABELS * 255, "mauve", "is not a colour"),
    ],
)
def test_ambiguous_masks_are_refused(tmp_path, mask, colour, message):
    with pytest.raises(UserError, match=message):
        load_masks(save(tmp_path / "mask.png", mask), 1, colour)


@pytest.mark.parametrize(("suffix", "depth"), [("png", 1), ("tif", 1), ("tif", 257)])
def test_exif_rotation_applies_to_image_and_mask(tmp_path, suffix, depth):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = np.rot90(GREY) if depth == 1 else np.rot90(GREY).astype(np.uint16) * depth
    save(tmp_path / f"a.{suffix}", stored, exif=exif)
    save(tmp_path / f"a-mask.{suffix}", np.rot90(LABELS * 255), exif=exif)
    (region,) = load_labelled(tmp_path)
    assert np.array_equal(region.pixels()[..., 0], GREY)
    assert np.array_equal(region.labels(), LABELS)


@pytest.mark.parametrize(("unit", "resolution", "step"), [("pixel", 1, 1), ("cm", 20, 20)])
def test_a_tracing_is_drawn_and_keeps_its_true_length(tmp_path, unit, resolution, step):
    def root(*points, inner=""):
        line = "".join(f'<point x="{x / step}" y="{y / step}"/>' for x, y in points)
        return f"<root><geometry><polyline>{line}</polyline></geometry>{inner}</root>"

    save(tmp_path / "a.jpg", RGB)
    (tmp_path / "a.rsml").write_text(
        f"<rsml><metadata><unit>{unit}</unit><resolution>{resolution}</resolution></metadata>"
        f"<scene><plant>{root((10, 0), (10, 40), inner=root((10, 4), (50, 34)))}</plant></scene>"
        "</rsml>"
    )
    (region,) = load_labelled(tmp_path)
    assert region.traced and region.traced_length == pytest.approx(40 + 50)
    assert np.flatnonzero(region.labels()[38, :30]).tolist() == [8, 9, 10, 11, 12]
    assert region.labels()[19, 30] == 1
    assert region.bands(2)[1].traced_length == pytest.approx(16 + 50 / 3)
    assert load_labelled(tmp_path, 0.5)[0].traced_length == pytest.approx(45)
    (tmp_path / "a.rsml").write_text("<rsml><scene>")
    with pytest.raises(UserError, match=r"a\.rsml cannot be read as RSML"):
        load_labelled(tmp_path)


def test_bad_pairs_are_named(tmp_path):
    save(tmp_path / "masks/a.png", LABELS[:40])
    image = save(tmp_path / "images/a.jpg", RGB)
    with pytest.raises(UserError, match=r"a\.jpg is 64×48, but its mask .* is 64×40"):
        load_labelled(tmp_path)
    image.write_bytes(image.read_bytes()[:900])
    with pytest.raises(UserError, match=r"a\.jpg cannot be read"):
        load_labelled(tmp_path)


@pytest.mark.parametrize("name", ["12.png", "48.tif", "a.webp", "cmyk.tiff"])
@pytest.mark.parametrize("kept", [0, 6, 100, 3000])
def test_a_file_that_is_cut_short_is_named(tmp_path, name, kept):
    file = write(tmp_path / name, COLOUR_IMAGES[name])
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(UserError, match=f"{name} cannot be read"):
        load_pictures(file)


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


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("pattern", ["*.npy", "*.json"])
def test_a_cache_that_is_cut_short_is_made_again(tmp_path, monkeypatch, kept, pattern):
    monkeypatch.setenv("PLANTSYNTH_CACHE", str(tmp_path / "cache"))
    file = save(tmp_path / "mask.png", LABELS * 255)
    load_masks(file)
    for entry in (tmp_path / "cache").rglob(pattern):
        os.truncate(entry, int(kept * entry.stat().st_size))
    assert np.array_equal(load_masks(file)[0].labels(), LABELS)


def test_halving_keeps_every_one_pixel_root():
    labels = np.zeros((70, 20), np.uint8)
    labels[::7] = 1
    assert resize_labels(labels, 35, 10).all(1).sum() == 10


def test_names_stay_text_in_csv_and_read_back(tmp_path):
    rows = [{"name": name, "n": -1} for name in ("=1+1", "'=x", "-a", "plain, too")]
    write_csv(tmp_path / "a.csv", rows)
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=1+1,-1"
    assert [row["name"] for row in read_csv(tmp_path / "a.csv")] == [row["name"] for row in rows]
