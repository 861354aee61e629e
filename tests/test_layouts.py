"""Root folders as people and their tools lay them out: each file is taken for what it is."""

import numpy as np
import pytest
from helpers import save

from plantsynth.common.errors import UserError
from plantsynth.data.inventory import sort_out

COUNT = 4


def mask(number):
    labels = np.zeros((40, 48), np.uint8)
    labels[4:, 4 * number + 3 : 4 * number + 6] = 255
    return labels


def photo(number):
    soil = np.random.default_rng(number).normal((90, 65, 45), 10, (40, 48, 3))
    return (soil + mask(number)[..., None] / 2).clip(0, 255).astype(np.uint8)


def backlit(number):
    shades = np.random.default_rng(number).integers(20, 200, (40, 48), np.uint8)
    return np.where(mask(number), shades, 255).astype(np.uint8)


def named(pattern, number):
    return pattern.format(n=number, half=number // 2, odd=number % 2, letter="ABCD"[number])


def lay_out(root, draw, pattern, numbers=range(COUNT)):
    return [save(root / named(pattern, number), draw(number)) for number in numbers]


def check_accounted_for(found):
    listed = [*found.images, *found.masks, *(f for files in found.left_out.values() for f in files)]
    assert sorted(listed) == sorted(file for file in found.root.rglob("*") if file.is_file())


LAYOUTS = [
    ("images/x.{n}.jpg", "masks/x.{n}.png"),
    ("images/x{n}.JPG", "masks/x{n}-mask.jpg"),
    ("images/x{n}.jpg", "masks/GTx{n}.png"),
    ("images/train/x{n}.jpg", "masks_pixel_gt/train/GT_x{n}.png"),
    ("根 ({n}), a=b.jpg", "根 ({n}), a=b_mask.png"),
    ("train/A/gt{n}.jpg", "train/B/gt{n}.jpg"),
    ("x{n}.jpg", "x{n}_seg.png"),
    ("x{n}.jpg", "x{n}.png"),
    ("x{n}.tif", "x{n}.tif.segmentation.png"),
    ("x{n}.png", "x{n}_traced.png"),
    ("x{letter}.png", "x{letter}Mask.png"),
    ("images/00{n}_image.png", "masks/00{n}_mask.png"),
    ("images/IMG_00{n}.jpg", "masks/{n}.png"),
    ("images/p{n}_d3.png", "masks/p{n}_roots_d3.png"),
    ("Fotos/Wurzel {n}.jpg", "Handarbeit/Wurzel {n}.png"),
    ("a/sat_{n}.jpg", "b/map_{n}.png"),
    ("imagesTr/s{n}_0000.png", "labelsTr/s{n}.png"),
    ("images/2{n}_training.tif", "1st_manual/2{n}_manual1.gif"),
    ("images/s{n}.png", "masks/s{n}_{letter}{letter}_2024.png"),
    ("plant{n}/image.png", "plant{n}/mask.png"),
    ("plant{letter}/front.jpg", "plant{letter}/roots.png"),
    ("{letter}/images/1.png", "{letter}/masks/1.png"),
    ("site{odd}_photos/{half}.jpg", "site{odd}_drawn/{half}.png"),
    ("images/{odd}/{half}/a.jpg", "masks/{odd}/{half}/a.png"),
    ("images/day{odd}/s{n}.jpg", "masks/s{n}.png"),
    ("root segmentation/labelled/s{n}.jpg", "root segmentation/labelled/s{n}_m.png"),
    ("leftImg8bit/s{n}_leftImg8bit.png", "gtFine/s{n}_gtFine_labelIds.png"),
    ("sync/datasets/d/s{n}.jpg", "sync/projects/p/annotations/{letter}/s{n}.png"),
]


@pytest.mark.parametrize(("images", "masks"), LAYOUTS)
def test_layouts(tmp_path, images, masks):
    """The first image has no mask, and stays unlabelled."""
    files = lay_out(tmp_path, photo, images), lay_out(tmp_path, mask, masks, range(1, COUNT))
    for clutter in (".DS_Store", "Thumbs.db", "._x.jpg", "notes.txt"):
        (files[0][0].parent / clutter).write_text("clutter")
    found = sort_out(tmp_path)
    assert not found.doubt
    assert found.mask_of == dict(zip(files[0][1:], files[1], strict=True))
    assert found.images == sorted(files[0])
    check_accounted_for(found)


@pytest.mark.parametrize("masks", ["masks/s{n}.jpg", "B/s{n}.png", "A/s{n}_seg.png"])
def test_backlit_scans_are_images(tmp_path, masks):
    images = lay_out(tmp_path, backlit, "A/s{n}.png")
    assert sort_out(tmp_path).images == images
    drawn = lay_out(tmp_path, mask, masks)
    assert sort_out(tmp_path).mask_of == dict(zip(images, drawn, strict=True))


@pytest.mark.parametrize("pattern", ["{letter}/1.png", "to label/seg{n}.png", "no_masks/{n}.png"])
def test_photos_are_never_masks_whatever_their_names(tmp_path, pattern):
    images = lay_out(tmp_path, photo, pattern) + lay_out(tmp_path, photo, "more/x{n}.png", [1])
    found = sort_out(tmp_path)
    assert (found.images, found.masks) == (sorted(images), [])


@pytest.mark.parametrize(
    ("draw", "pattern"),
    [
        (photo, "SegmentationClassVisualization/s{n}.jpg"),
        (mask, "SegmentationObject/s{n}.png"),
        (photo, "JPEGImages/s{n}_overlay.jpg"),
        (photo, "JPEGImages/thumbnails/s{n}.jpg"),
        (mask, "predictions/s{n}.png"),
        (mask, "thresholded/s{n}.png"),
    ],
)
def test_what_tools_save_beside_an_image_is_left_out(tmp_path, draw, pattern):
    images = lay_out(tmp_path, photo, "JPEGImages/s{n}.jpg")
    masks = lay_out(tmp_path, mask, "SegmentationClass/s{n}.png")
    lay_out(tmp_path, lambda number: draw(number + 1), pattern)
    found = sort_out(tmp_path)
    assert (found.images, list(found.mask_of.values()), found.doubt) == (images, masks, "")
    check_accounted_for(found)


def test_rootpainters_own_segmentations_are_not_labels(tmp_path):
    lay_out(tmp_path, photo, "datasets/d/s{n}.jpg")
    lay_out(tmp_path, mask, "projects/p/segmentations/s{n}.png")
    annotations = lay_out(tmp_path, mask, "projects/p/annotations/train/s{n}.png", [1, 2])
    assert list(sort_out(tmp_path).mask_of.values()) == annotations


def test_a_dark_frame_is_not_the_mask_of_its_neighbour(tmp_path):
    images = lay_out(tmp_path, photo, "soil{n}.png")
    images += lay_out(tmp_path, lambda number: 0 * mask(number), "dark{n}.png", [1])
    assert sort_out(tmp_path).images == sorted(images)


def test_a_few_masks_may_have_a_further_word(tmp_path):
    images = lay_out(tmp_path, photo, "images/s{n}.png")
    masks = lay_out(tmp_path, mask, "masks/s{n}.png", [0, 1, 2])
    masks += lay_out(tmp_path, mask, "masks/s{n} corrected.png", [3])
    assert sort_out(tmp_path).mask_of == dict(zip(images, masks, strict=True))


def test_a_name_that_occurs_once_needs_no_site(tmp_path):
    images = lay_out(tmp_path, photo, "images/batch{odd}/s{n}.png")
    masks = lay_out(tmp_path, mask, "masks/batch{half}/s{n}.png")
    assert sort_out(tmp_path).mask_of == dict(zip(images, masks, strict=True))


def test_a_mask_never_goes_to_another_site_or_date(tmp_path):
    lay_out(tmp_path / "sites", photo, "site{odd}/images/s{half}.png", [1, 2, 3])
    lay_out(tmp_path / "sites", mask, "site{odd}/masks/s{half}.png", [0, 2, 3])
    assert sort_out(tmp_path / "sites").record()["unlabelled"] == ["site1/images/s0.png"]
    lay_out(tmp_path / "dates", photo, "images/p{n}_day1.png")
    lay_out(tmp_path / "dates", mask, "masks/p{n}_day2.png")
    assert "no mask (masks/p0_day2.png" in sort_out(tmp_path / "dates").doubt
    assert len(sort_out(tmp_path / "dates", "images", "masks").mask_of) == COUNT


def test_two_readings_are_a_question_that_the_keys_settle(tmp_path):
    images = lay_out(tmp_path, photo, "colour/s{n}.png")
    lay_out(tmp_path, lambda number: mask(number + 1), "masks/anna/s{n}.png")
    masks = lay_out(tmp_path, mask, "masks/ben/s{n}.png")
    assert "has several masks, masks/anna/s3.png, masks/ben/s3.png" in sort_out(tmp_path).doubt
    found = sort_out(tmp_path, masks="masks/ben")
    assert (found.images, list(found.mask_of.values()), found.doubt) == (images, masks, "")

    lay_out(tmp_path, lambda number: photo(number + 1), "infrared/s{n}.png")
    assert "data.images=" in sort_out(tmp_path, masks="masks/ben").doubt
    for keys in [("colour", "*/ben/*.png"), (tmp_path / "colour", tmp_path / "masks/ben")]:
        found = sort_out(tmp_path, *keys)
        assert (found.images, list(found.mask_of.values()), found.doubt) == (images, masks, "")
        check_accounted_for(found)
    with pytest.raises(UserError, match=r"data.masks=carl matches no image"):
        sort_out(tmp_path, masks="carl")


def test_masks_may_lie_outside_the_root(tmp_path):
    images = lay_out(tmp_path, photo, "photos/s{n}.png")
    masks = lay_out(tmp_path, mask, "drawn/s{n}.png")
    found = sort_out(tmp_path / "photos", masks="../drawn")
    assert found.mask_of == dict(zip(images, masks, strict=True))


def test_a_link_back_up_is_not_followed(tmp_path):
    images = lay_out(tmp_path, photo, "images/s{n}.png")
    (tmp_path / "images/all").symlink_to(tmp_path)
    assert sort_out(tmp_path).images == images
