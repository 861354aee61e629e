"""Knowing an image by what it shows, so that a copy in another format is the same image.

A fingerprint has two parts, and a copy must agree in both. A 16×16 grey thumbnail tells apart
images that differ anywhere, such as two dates of one place. ImageHash's difference hash of the fine
grain tells apart images that are alike from afar, such as two tiles of bare soil.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence

import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

THUMBNAIL, HASH = 16, 32  # sides
GREY_TOLERANCE = 3  # levels of 255, at any pixel of the thumbnail
BIT_TOLERANCE = 0.33  # the share of the hash's bits that may differ; unrelated grain gives 0.5
# What undoes each EXIF orientation.
AS_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def fingerprint(image: Image.Image, orientation: int = 1) -> str:
    """An image that EXIF turns gets a second fingerprint, since saving often drops the tag."""
    grey = image.convert("L")
    grey = grey.reduce((max(1, grey.width // 512), max(1, grey.height // 512))).convert("F")
    views = [grey, grey.transpose(AS_STORED[orientation])] if orientation in AS_STORED else [grey]
    return b64encode(b"".join(map(_fingerprint, views))).decode()


def _fingerprint(grey: Image.Image) -> bytes:
    thumbnail = np.asarray(grey.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR))
    grain = np.asarray(grey.resize((HASH + 1, HASH), Image.Resampling.BILINEAR))
    # Stretched, or the grain of bare soil would be rounded away.
    stretched = (grain - grain.min()) * (255 / max(float(np.ptp(grain)), 1))
    bits = imagehash.dhash(Image.fromarray(stretched.round().astype(np.uint8)), HASH).hash
    return thumbnail.round().astype(np.uint8).tobytes() + np.packbits(bits).tobytes()


def is_blank(text: str) -> bool:
    """Whether the image with this fingerprint is of one colour."""
    thumbnail, bits = np.split(_rows(text)[0], [THUMBNAIL**2])
    return not np.ptp(thumbnail) and not bits.any()


def share_grain(one: str, other: str) -> bool:
    """Whether two images show the same ground, although something on it may differ."""
    flipped = np.bitwise_count(_rows(one)[0] ^ _rows(other)[0])[THUMBNAIL**2 :]
    return bool(flipped.sum() <= BIT_TOLERANCE * HASH**2)


def _rows(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(b64decode(text), np.uint8).reshape(-1, THUMBNAIL**2 + HASH**2 // 8)


def _coarse(rows: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The 4×4 means of the thumbnails, which differ no more than their pixels do."""
    cells = rows[:, : THUMBNAIL**2].reshape(-1, 4, THUMBNAIL // 4, 4, THUMBNAIL // 4)
    return cells.mean((2, 4)).reshape(-1, 16)


class FingerprintIndex:
    """Finds the copies of an image without comparing it with every other.

    Args:
        fingerprints: Those to search among. An empty one matches nothing.
    """

    def __init__(self, fingerprints: Sequence[str]) -> None:
        rows = [_rows(text) for text in fingerprints]
        self._owners = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        self._rows = np.concatenate([_rows(""), *rows])
        self._hashes = np.ascontiguousarray(self._rows[:, THUMBNAIL**2 :]).view(np.uint64)
        self._tree = KDTree(_coarse(self._rows))

    def copies(self, fingerprint: str) -> set[int]:
        found: set[int] = set()
        for row in _rows(fingerprint):
            reach = GREY_TOLERANCE / 2  # the errors of a copy average out
            near = np.array(self._tree.query_ball_point(_coarse(row[None])[0], reach, np.inf), int)
            flipped = np.bitwise_count(self._hashes[near] ^ row[THUMBNAIL**2 :].view(np.uint64))
            near = near[flipped.sum(1) <= BIT_TOLERANCE * HASH**2]
            errors = self._rows[near, : THUMBNAIL**2].astype(np.int16) - row[: THUMBNAIL**2]
            found.update(self._owners[near[np.abs(errors).max(1) <= GREY_TOLERANCE]].tolist())
        return found


def first_copies(fingerprints: Sequence[str]) -> list[int]:
    """For each image, the index of the first that shows the same; its own if it has no copy."""
    index = FingerprintIndex(fingerprints)
    first_equal: dict[str, int] = {}
    links = []
    for number, text in enumerate(fingerprints):
        equal = first_equal.setdefault(text, number) if text else number
        links += [(number, other) for other in (index.copies(text) if equal == number else [equal])]
    return first_linked(len(fingerprints), links)


def first_linked(count: int, links: Sequence[tuple[int, int]]) -> list[int]:
    """For each of `count` items, the first that a chain of links joins it to."""
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (ends[0], ends[1])), shape=(count, count))
    _, components = connected_components(graph, directed=False)
    return np.unique(components, return_index=True)[1][components].tolist()
