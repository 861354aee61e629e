"""Rows of decoded root images and masks, read from the cache by memory mapping."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from plantsynth.data.images import Pixels
from plantsynth.data.listing import is_tracing
from plantsynth.data.masks import SOIL
from plantsynth.data.origins import PREDICTING, SYNTHESISING, Origin
from plantsynth.data.provenance import ImageSet, Span
from plantsynth.data.rsml import length_between, read_tracing

MAPPED_FILES = 200  # each holds a file descriptor, of which macOS allows 256


@dataclass(frozen=True)
class Layer:
    """One decoded file: RGB bytes, or labels.

    Args:
        path: The user's file.
        digest: Of that file.
        cached: The array.
        shape: Of the array.
        original_shape: Before scaling.
        fingerprint: Of an image.
        roots_digest: Of a mask's root pixels, which is the same in any format or colours.
        root_share: Of a mask's pixels.
        origin: If plantsynth made the file.
    """

    path: Path
    digest: str
    cached: Path
    shape: tuple[int, int]
    original_shape: tuple[int, int]
    fingerprint: str = ""
    roots_digest: str = ""
    root_share: float = 0.0
    origin: Origin | None = field(default=None, compare=False)

    def read(self, rows: slice = slice(None), columns: slice = slice(None)) -> Pixels:
        return _mapped(self.cached)[rows, columns]

    def was_made_by(self, *tasks: str) -> bool:
        return self.origin is not None and self.origin.task in tasks


@lru_cache(maxsize=MAPPED_FILES)
def _mapped(file: Path) -> Pixels:
    return np.asarray(np.load(file, mmap_mode="r"))


def release_scans() -> None:
    """What has been read counts as this process's memory for as long as its file is mapped."""
    _mapped.cache_clear()


@dataclass(frozen=True)
class Region:
    """Rows of an image, of a mask, or of both.

    Args:
        image: None for a mask alone.
        mask: None for an unlabelled image.
        top: Where the rows begin, as a fraction of the height.
        bottom: Where they end.
        name: The file's path within its dataset.
        group: The regions of a group stay on one side of a split.
        place: The tube or location that it shows; see `Span`.
    """

    image: Layer | None
    mask: Layer | None
    top: float = 0.0
    bottom: float = 1.0
    name: str = ""
    group: str = ""
    place: str = ""

    @property
    def layer(self) -> Layer:
        layer = self.image or self.mask
        assert layer is not None
        return layer

    @cached_property
    def rows(self) -> slice:
        height = self.layer.shape[0]
        return slice(math.ceil(self.top * height), math.ceil(self.bottom * height))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.layer.shape[1]

    def pixels(self) -> Pixels:
        assert self.image is not None
        return self.image.read(self.rows)

    def labels(self, rows: slice = slice(None), columns: slice = slice(None)) -> Pixels:
        """An image without a mask is all soil."""
        if self.mask is None:
            return np.broadcast_to(np.uint8(SOIL), self.shape)[rows, columns]
        within = range(self.rows.start, self.rows.stop)[rows]
        return self.mask.read(slice(within.start, within.stop), columns)

    @property
    def traced(self) -> bool:
        """The labels are centrelines, and their width means nothing."""
        return self.mask is not None and is_tracing(self.mask.path)

    @cached_property
    def traced_length(self) -> float | None:
        """The length of the tracing itself within these rows, in pixels of the scaled image."""
        if self.mask is None or not self.traced:
            return None
        height = self.mask.original_shape[0]
        lines = read_tracing(self.mask.path, self.mask.original_shape)
        length = length_between(lines, self.top * height, self.bottom * height)
        return length * self.mask.shape[0] / height

    def spans(self) -> list[Span]:
        """These rows of the files themselves, and of whatever the files were made from."""
        image, mask = self.image, self.mask
        is_drawn = mask is not None and not mask.was_made_by(PREDICTING, *SYNTHESISING)
        own = [(image.digest, image.fingerprint)] if image else []
        if mask and mask.root_share > 0:  # empty masks are alike, and say nothing of their source
            own += [(mask.digest, ""), (mask.roots_digest, "")]
        spans = [
            Span(digest, self.top, self.bottom, is_drawn and number == 0, self.place, fingerprint)
            for number, (digest, fingerprint) in enumerate(own)
        ]
        for origin in self.origins:
            is_turned = origin.task in SYNTHESISING
            spans += [s if is_turned else s.part(self.top, self.bottom) for s in origin.spans]
        return list(dict.fromkeys(spans))

    @property
    def origins(self) -> list[Origin]:
        return [layer.origin for layer in (self.image, self.mask) if layer and layer.origin]

    def bands(self, count: int) -> list["Region"]:
        return [replace(self, top=i / count, bottom=(i + 1) / count) for i in range(count)]

    def cut_at(self, images: ImageSet) -> list["Region"]:
        """Pieces that each lie wholly inside the images or wholly outside them."""
        aligned = [s for s in self.spans() if (s.top, s.bottom) == (self.top, self.bottom)]
        edges = {e for span in aligned for s in images.matching(span) for e in (s.top, s.bottom)}
        inner = sorted(edge for edge in edges if self.top < edge < self.bottom)
        return [
            replace(self, top=a, bottom=b) for a, b in pairwise([self.top, *inner, self.bottom])
        ]
