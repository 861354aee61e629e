"""What the names of files and folders say."""

import re
import unicodedata
from functools import lru_cache

MASK_WORDS = {
    *("mask", "masks", "label", "labels", "gt", "groundtruth", "truth", "target", "targets"),
    *("annotation", "annotations", "ann", "seg", "segs", "segmentation", "segmentations"),
    *("binary", "rsml"),
}
IMAGE_WORDS = {
    *("image", "images", "img", "imgs", "jpegimages", "photo", "photos", "scan", "scans"),
    *("raw", "rgb", "original", "originals", "orig", "input", "inputs"),
}
NEGATIONS = {"no", "not", "without"}  # as in no_masks/
# Pictures that tools derive from an image, and save beside it.
BY_PRODUCT_WORDS = {
    *("overlay", "overlays", "visualization", "visualisation", "viz", "preview", "previews"),
    *("thumb", "thumbs", "thumbnail", "thumbnails", "pred", "preds", "prediction", "predictions"),
    *("object", "instance", "instances", "skeleton", "skeletons", "features", "masked"),
}
FORMAT_WORDS = {"jpg", "jpeg", "png", "tif", "tiff", "bmp"}  # as in x.jpg.png
ROLE_WORDS = MASK_WORDS | IMAGE_WORDS | BY_PRODUCT_WORDS | FORMAT_WORDS

_WORD_ENDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=^GT)|(?<=^JPEG)")
_GLUED = re.compile(r"(gt|mask)?(.*?)(mask|seg|gt)?")


@lru_cache(maxsize=2**18)
def words(name: str) -> tuple[str, ...]:
    """Lower-case words and numbers: `GTplot07_rootMask` gives gt, plot, 7, root, mask."""
    spaced = _WORD_ENDS.sub(" ", unicodedata.normalize("NFC", name)).casefold()
    found: list[str] = []
    for word in re.findall(r"\d+|[^\W\d_]+", spaced):
        if word.isdecimal():
            found.append(str(int(word)))
        elif word not in ROLE_WORDS and (glued := _GLUED.fullmatch(word)):
            found += filter(None, glued.groups())
        else:
            found.append(word)
    return tuple(found)


def subject(name: str) -> tuple[str, ...]:
    """The words that say what is shown, without those that say what kind of file it is."""
    return tuple(word for word in words(name) if word not in ROLE_WORDS)


def spelt(parts: tuple[str, ...]) -> str:
    """One text for `plotA_07` and `plota-7`."""
    return "".join(f"<{part}>" if part.isdecimal() else part for part in parts)
