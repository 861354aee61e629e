"""What one look at an image file tells: its size, its fingerprint, and if it could be a mask."""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from plantsynth.common.files import file_digest
from plantsynth.common.progress import threaded
from plantsynth.data.cache import Record, cached_record
from plantsynth.data.depth import Extent, Samples, extent_of
from plantsynth.data.fingerprints import fingerprint
from plantsynth.data.images import Pixels, decode, read_header, scaled_bytes, threads_for
from plantsynth.data.listing import is_tracing
from plantsynth.data.provenance import Span

SAMPLE_SIDE = 160
NEAR = 24  # levels of 255, within which JPEG keeps a flat colour


class Texture(IntEnum):
    PLAIN = 0  # a few exact colours, as a mask has
    FLAT = 1  # mostly a few colours, as a JPEG mask or a backlit scan has
    PHOTO = 2


class Picture(NamedTuple):
    digest: str
    shape: tuple[int, int]
    texture: Texture
    fingerprint: str = ""
    extent: Extent | None = None

    def span(self, top: float = 0.0, bottom: float = 1.0) -> Span:
        return Span(self.digest, top, bottom, fingerprint=self.fingerprint)


def picture(path: Path) -> Picture:
    return _picture(path, file_digest(path))


def pictures(paths: Sequence[Path]) -> list[Picture]:
    """Decodes each file that is not in the cache, so that an unreadable one is named early."""
    threads = threads_for([path for path in paths if not is_tracing(path)])
    return threaded("looking at files", picture, paths, threads)


@lru_cache(maxsize=2**18)
def _picture(path: Path, digest: str) -> Picture:
    if is_tracing(path):
        return Picture(digest, (0, 0), Texture.PLAIN)
    seen = cached_record("pictures", digest, lambda: _look_at(path))
    extent = Extent(*seen["extent"]) if seen["extent"] else None
    height, width = seen["shape"]
    return Picture(digest, (height, width), Texture(seen["texture"]), seen["fingerprint"], extent)


def _look_at(path: Path) -> Record:
    extents: list[Extent] = []

    def to_bytes(samples: Samples) -> Pixels:
        extents.append(extent_of(samples))
        return scaled_bytes(samples)

    image = decode(path, to_bytes)
    return {
        "shape": (image.height, image.width),
        "texture": _texture(image),
        "fingerprint": fingerprint(image, read_header(path).orientation),
        "extent": extents[0] if extents else None,
    }


def _texture(image: Image.Image) -> Texture:
    size = min(image.width, SAMPLE_SIDE), min(image.height, SAMPLE_SIDE)
    sample = np.array(image.resize(size, Image.Resampling.NEAREST).convert("RGBA"))
    sample[sample[..., 3] == 0] = 0
    codes, counts = np.unique(sample.view(np.uint32), return_counts=True)
    order = np.argsort(-counts)
    colours = codes[order].view(np.uint8).reshape(-1, 4).astype(int)
    shares = counts[order] / counts.sum()
    if shares[:8].sum() > 0.995 and shares[8:].sum() <= 0.1 * shares[1:].sum():
        return Texture.PLAIN
    if shares[:4].sum() < 0.4:
        return Texture.PHOTO
    is_near = np.abs(colours[:, None] - colours[:4]).max(2).min(1) <= NEAR
    return Texture.FLAT if shares[is_near].sum() > 0.75 else Texture.PHOTO
