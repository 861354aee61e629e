"""Which mask belongs to which image."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from plantsynth.common.errors import UserError
from plantsynth.data.listing import list_images

MASK_FOLDER = re.compile(
    r"(.*[-_ ])?masks?([-_ ].*)?|labels?|gt|annotations?|segmentation(s|class)?|(train|test|val)?b"
)
IMAGE_FOLDER = re.compile(r"(jpeg)?images?|imgs?|photos|scans|(train|test|val)?a")
MASK_MARK = re.compile(r"^gt[-_]?|[-_ ](mask|gt)$")


def find_pairs(root: Path) -> list[tuple[Path, Path]]:
    """Every (image, mask) below `root`. An image without exactly one mask is an error."""
    images, masks = sort_out(root)
    if not images or not masks:
        raise UserError(
            f"{root} needs images and masks: folders images/ and masks/, "
            "or each X.jpg beside its X-mask.png"
        )
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for mask in masks:
        for stem in {_stem(mask), MASK_MARK.sub("", _stem(mask), count=1)}:
            by_stem[stem].append(mask)
    pairs = []
    for image in images:
        matches = by_stem[_stem(image)]
        if len(matches) > 1:  # the same name in several subfolders
            place = _place(image, root)
            matches = [mask for mask in matches if _place(mask, root) == place] or matches
        if not matches:
            raise UserError(f"{image} has no mask (named X, X-mask, X_mask, GTX or GT_X)")
        if len(matches) > 1:
            raise UserError(f"{image} has two masks: {matches[0]} and {matches[1]}")
        pairs.append((image, matches[0]))
    return pairs


def sort_out(root: Path) -> tuple[list[Path], list[Path]]:
    """The images and the masks below `root`, told apart by their folders or their names."""
    files = list_images(root)
    stems = {_stem(file) for file in files}

    def is_mask(file: Path) -> bool:
        unmarked = MASK_MARK.sub("", _stem(file), count=1)
        has_twin = unmarked != _stem(file) and unmarked in stems
        return has_twin or any(map(MASK_FOLDER.fullmatch, _folders(file, root)))

    masks = set(filter(is_mask, files))
    return [file for file in files if file not in masks], sorted(masks)


def _stem(file: Path) -> str:
    return unicodedata.normalize("NFC", file.stem).lower()


def _folders(file: Path, root: Path) -> list[str]:
    return [name.lower() for name in file.relative_to(root).parts[:-1]]


def _place(file: Path, root: Path) -> list[str]:
    roles = (MASK_FOLDER, IMAGE_FOLDER)
    return [name for name in _folders(file, root) if not any(r.fullmatch(name) for r in roles)]
