"""Root images and masks, decoded once into a cache and then read by memory mapping."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.files import (
    atomic,
    cache_folder,
    file_digest,
    read_json,
    text_digest,
    write_json,
)
from plantsynth.common.progress import threaded
from plantsynth.data.images import Pixels, read_rgb, resize, scaled_shape, threads_for
from plantsynth.data.masks import (
    ROOT,
    SOIL,
    UNKNOWN,
    Kind,
    read_marks,
    resize_labels,
    roots_are_dark,
)
from plantsynth.data.pairs import find_pairs, sort_out
from plantsynth.data.provenance import ImageSet, Span

CACHE_FORMAT = 2
MAPPED_FILES = 200  # each holds a file descriptor, of which macOS allows 256
AS_MARKED = SOIL, ROOT


@dataclass(frozen=True)
class Layer:
    """One decoded file."""

    path: Path
    digest: str
    cached: Path
    shape: tuple[int, int]
    original_shape: tuple[int, int]
    marked_share: float = 0.0
    kind: str = ""
    has_unknown: bool = False
    meaning: tuple[int, int] = AS_MARKED  # the labels of a mask's unmarked and marked pixels

    def read(self, rows: slice = slice(None), columns: slice = slice(None)) -> Pixels:
        pixels = _mapped(self.cached)[rows, columns]
        return np.asarray(
            pixels if self.meaning == AS_MARKED else np.array(self.meaning, np.uint8)[pixels]
        )

    @property
    def root_share(self) -> float:
        shares = 1 - self.marked_share, self.marked_share
        return sum(s for s, label in zip(shares, self.meaning, strict=True) if label == ROOT)


@lru_cache(maxsize=MAPPED_FILES)
def _mapped(file: Path) -> Pixels:
    return np.asarray(np.load(file, mmap_mode="r"))


def release_scans() -> None:
    """What has been read counts as this process's memory for as long as its file is mapped."""
    _mapped.cache_clear()


@dataclass(frozen=True)
class Region:
    """Rows of an image, of a mask, or of both; `top` and `bottom` are fractions of the height."""

    image: Layer | None
    mask: Layer | None
    top: float = 0.0
    bottom: float = 1.0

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

    def spans(self) -> list[Span]:
        # Empty masks are byte for byte alike, and say nothing about where they came from.
        mask = self.mask if self.mask and self.mask.root_share > 0 else None
        return [Span(layer.digest, self.top, self.bottom) for layer in (self.image, mask) if layer]

    def bands(self, count: int) -> list["Region"]:
        return [replace(self, top=i / count, bottom=(i + 1) / count) for i in range(count)]

    def cut_at(self, images: ImageSet) -> list["Region"]:
        """Pieces that each lie wholly inside the images or wholly outside it."""
        edges = {edge for span in self.spans() for edge in images.edges(span.digest)}
        inner = sorted(edge for edge in edges if self.top < edge < self.bottom)
        return [
            replace(self, top=a, bottom=b) for a, b in pairwise([self.top, *inner, self.bottom])
        ]


def load_labelled(root: Path, scale: float = 1.0, root_colour: str = "auto") -> list[Region]:
    image_paths, mask_paths = zip(*find_pairs(root), strict=True)
    masks = _load_masks(mask_paths, scale, root_colour, root)
    images = _load("reading images", _decode_image, image_paths, scale)
    for image, mask in zip(images, masks, strict=True):
        if image.original_shape != mask.original_shape:
            sizes = ["{1}×{0}".format(*layer.original_shape) for layer in (image, mask)]
            raise UserError(f"{image.path} is {sizes[0]}, but its mask {mask.path} is {sizes[1]}")
    return [Region(image, mask) for image, mask in zip(images, masks, strict=True)]


def load_masks(path: Path, scale: float = 1.0, root_colour: str = "auto") -> list[Region]:
    """A mask, a folder of masks, or the masks of a labelled folder."""
    unmarked, marked = sort_out(path)
    return [Region(None, m) for m in _load_masks(marked or unmarked, scale, root_colour, path)]


def load_pictures(path: Path, scale: float = 1.0, root_colour: str = "auto") -> list[Region]:
    """Images with their masks if the folder has any, and else without."""
    images, masks = sort_out(path)
    if masks:
        return load_labelled(path, scale, root_colour)
    return [Region(image, None) for image in _load("reading images", _decode_image, images, scale)]


def _load_masks(paths: Sequence[Path], scale: float, root_colour: str, root: Path) -> list[Layer]:
    masks = _load("reading masks", _decode_mask, paths, scale)
    meanings = {}
    if any(mask.kind == Kind.ANNOTATED for mask in masks):
        meanings[Kind.BLANK] = UNKNOWN, UNKNOWN
    if any(mask.kind == Kind.INDEXED and mask.has_unknown for mask in masks):
        meanings[Kind.TWO_TONE] = SOIL, UNKNOWN  # as VOC's, these have 0 and 255 but no root
    elif shares := [mask.marked_share for mask in masks if mask.kind == Kind.TWO_TONE]:
        is_dark = roots_are_dark(float(np.mean(shares)), root_colour, root)
        meanings[Kind.TWO_TONE] = (ROOT, SOIL) if is_dark else AS_MARKED
    return [replace(mask, meaning=meanings.get(Kind(mask.kind), AS_MARKED)) for mask in masks]


Decoder = Callable[[Path, float], tuple[Pixels, dict[str, Any]]]


def _decode_image(path: Path, scale: float) -> tuple[Pixels, dict[str, Any]]:
    pixels = read_rgb(path)
    return resize(pixels, *scaled_shape(pixels, scale)), {"original_shape": pixels.shape[:2]}


def _decode_mask(path: Path, scale: float) -> tuple[Pixels, dict[str, Any]]:
    marks = read_marks(path)
    labels = resize_labels(marks.labels, *scaled_shape(marks.labels, scale))
    share = np.count_nonzero(labels == ROOT) / labels.size
    facts = {"original_shape": marks.labels.shape, "marked_share": share}
    return labels, facts | {"kind": marks.kind, "has_unknown": bool(labels.max() == UNKNOWN)}


def _load(label: str, decoder: Decoder, paths: Sequence[Path], scale: float) -> list[Layer]:
    def load(path: Path) -> Layer:
        digest = file_digest(path)
        key = text_digest(CACHE_FORMAT, decoder.__name__, digest, float(scale))
        cached = cache_folder() / "scans" / f"{key}.npy"
        notes = cached.with_suffix(".json")
        if not (cached.exists() and notes.exists()):
            pixels, facts = decoder(path, scale)
            with atomic(cached) as file:
                np.save(file, pixels)
            write_json(notes, facts | {"shape": pixels.shape[:2]})
        facts = {k: tuple(v) if isinstance(v, list) else v for k, v in read_json(notes).items()}
        return Layer(path, digest, cached, **facts)

    return threaded(label, load, paths, threads_for(paths))
