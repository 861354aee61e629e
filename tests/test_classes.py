"""Seedling folders, zips and tables as people have them give each photo its class."""

import zipfile
from collections import Counter

import pytest

from plantsynth.common.errors import UserError
from plantsynth.data.photos import ClassKeys, open_photos

SPECIES = "clover", "dock", "nettle"
FOUR_OF_EACH = dict.fromkeys(SPECIES, 4)


def lay_out(root, *patterns, count=12):
    """Classes are found without opening a photo, so empty files do."""
    for pattern in patterns:
        for number in range(count):
            file = root / pattern.format(n=number, odd=number % 2, name=SPECIES[number % 3])
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
    return root


def classes(root, **keys):
    with open_photos(root, ClassKeys(**keys)) as photos:
        return Counter(photos.classes.values()), len(photos.unlabelled)


@pytest.mark.parametrize(
    "pattern",
    [
        "{name}/{n}.webp",
        "{name}/{n}.HEIC",
        "export/v2/{name}/{n}.png",
        "{name}/plant {n}/a.png",
        "{name}/images/{n}.png",
        "{name}/day{odd}/{n}.png",
        "site{odd}/{name}/{n}.png",
        "2024-05-0{odd}/{name}/{n}.png",
        "part_0{odd}/{name}/{n}.png",
        "seg_train{odd}/seg_train/{name}/{n}.png",
        "{name}/test{odd}/{n}.png",
    ],
)
def test_class_folders(tmp_path, pattern):
    assert classes(lay_out(tmp_path, pattern)) == (FOUR_OF_EACH, 0)


@pytest.mark.parametrize("extra", ["contest_test/{n}.png", "test/unknown/{n}.png", "{n}.png"])
def test_photos_outside_the_classes_are_unlabelled(tmp_path, extra):
    lay_out(tmp_path, "train/{name}/{n}.png", "train_validation/{name}/{n}.png", extra)
    assert classes(tmp_path) == (dict.fromkeys(SPECIES, 8), 12)


def test_masks_are_no_class_and_spellings_are_one(tmp_path):
    lay_out(tmp_path, "images/{name}/{n}.png", "masks/{name}/{n}.png")
    lay_out(tmp_path, "images/Fat hen/{n}.png")
    lay_out(tmp_path, "images/fat_hen/{n}.png", count=1)
    assert classes(tmp_path) == (FOUR_OF_EACH | {"Fat hen": 13}, 0)


def test_a_folder_called_test_among_classes(tmp_path):
    lay_out(tmp_path, "train/{name}/{n}.png", "train/test/{n}.png")
    assert classes(tmp_path) == (FOUR_OF_EACH | {"test": 12}, 0)
    with pytest.raises(UserError, match=r"data.classes=\[clover,dock,nettle,test\]"):
        classes(tmp_path / "train")
    assert classes(tmp_path / "train", classes=[*SPECIES, "test"])[0]["test"] == 12
    assert classes(tmp_path / "train", classes=SPECIES) == (FOUR_OF_EACH, 12)


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        (["images/{n}.png", "labels/{n}.txt"], r"detection dataset \(YOLO\)"),
        (["train/images/{n}.png", "valid/images/{n}.png", "train/labels/{n}.txt"], "YOLO"),
        (["JPEGImages/{n}.jpg", "Annotations/{n}.xml"], "Pascal VOC"),
        (["weeds/{n}.png"], "only one class, weeds"),
        (["train/{n}.png", "test/{n}.png"], "no class folders"),
        (["shard-{odd}/{n}.png"], "no class folders"),
        (["north/{name}/{n}.png", "south/{name}/{n}.png"], r"data.classes=\[clover,dock,nettle\]"),
    ],
)
def test_what_is_no_set_of_classes_is_refused(tmp_path, patterns, message):
    with pytest.raises(UserError, match=message):
        classes(lay_out(tmp_path, *patterns))


def table(header, row, count=12):
    rows = [row.format(n=n, kind=n % 3, odd=n % 2, name=SPECIES[n % 3]) for n in range(count)]
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (table("Filename,Label,Species", "{n}.png,{kind},{name}"), "utf-8"),
        (table("Survey, 2024\n\nfile;site;species\n", "{n}.PNG;{odd}; {name} "), "utf-8-sig"),
        (table("Art\tBild", "{name}\tC:\\Fotos\\images\\{n}.png"), "utf-16"),
        (table(",id,split,weed", "1{n}0,00{n},train,{name}"), "utf-8"),
        (table("", "images/{n}.jpg,{name}"), "utf-8"),
    ],
)
def test_tables(tmp_path, text, encoding):
    lay_out(tmp_path, "images/{n}.png", count=13)
    (tmp_path / "labels.csv").write_text(text, encoding, newline="\r\n")
    assert classes(tmp_path) == classes(tmp_path, labels="labels.csv") == (FOUR_OF_EACH, 1)


def test_a_table_in_another_encoding_is_refused_only_if_a_class_is_garbled(tmp_path):
    lay_out(tmp_path, "{n}.png")
    text = table("file,species,site", "{n}.png,{name},Århus")
    (tmp_path / "a.csv").write_text(text, "cp1252")
    assert classes(tmp_path) == (FOUR_OF_EACH, 0)
    (tmp_path / "a.csv").write_text(text.replace("dock", "Gänsefuß"), "cp1252")
    with pytest.raises(UserError, match="save the file as CSV UTF-8"):
        classes(tmp_path)


def test_a_table_with_two_readings_is_a_question(tmp_path):
    lay_out(tmp_path, "tray{odd}/{n}.png")
    (tmp_path / "a.csv").write_text(table("file,species,class", "{n}.png,{name},{odd}"))
    with pytest.raises(UserError, match=r"different classes; add data.labels=a.csv"):
        classes(tmp_path)
    with pytest.raises(UserError, match=r"data.label_column= with one of: species, class"):
        classes(tmp_path, labels="a.csv")
    assert classes(tmp_path, labels="a.csv", label_column="Species") == (FOUR_OF_EACH, 0)
    (tmp_path / "a.csv").write_text(table("file,species", "{n}.png,{name}") + "0.png,dock")
    with pytest.raises(UserError, match=r"0.png is clover and dock"):
        classes(tmp_path, labels="a.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_names_in_a_zip_that_does_not_give_their_encoding(tmp_path, encoding):
    name = "Gänsefuß".encode(encoding)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for folder in ("X" * len(name), "dock"):
            archive.writestr(f"{folder}/1.png", "")
    content = (tmp_path / "a.zip").read_bytes()
    (tmp_path / "a.zip").write_bytes(content.replace(b"X" * len(name), name))
    assert classes(tmp_path / "a.zip")[0] == {"Gänsefuß": 1, "dock": 1}
