"""A folder's root images and masks as regions, each file decoded once into the cache."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say, threaded
from plantsynth.data.cache import Record, cached_array
from plantsynth.data.depth import Levels
from plantsynth.data.groups import place_of
from plantsynth.data.images import Pixels, read_rgb, resize, scaled_shape, threads_for
from plantsynth.data.inventory import KEYS, Inventory, some, sort_out
from plantsynth.data.legend import ColourKeys, Colours, read_legend
from plantsynth.data.listing import is_tracing, name_in
from plantsynth.data.masks import ROOT, SOIL, resize_labels
from plantsynth.data.origins import seen_by
from plantsynth.data.pictures import Texture, picture
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import Layer, Region
from plantsynth.data.rsml import draw_tracing, read_tracing
from plantsynth.data.tones import Colour, read_labels, read_tones

MOSTLY_ROOT = 0.6


def load_pictures(
    path: Path, scale: float = 1.0, root_colour: Colours = "auto", ignore_colour: Colours = None
) -> list[Region]:
    """Every image, with its mask if it has one."""
    found = sort_out(path)
    regions = read_images(found, scale, ColourKeys(root_colour, ignore_colour))
    say(found.tally())
    if not regions:
        raise UserError(f"{path} holds masks, but no images")
    return regions


def load_labelled(
    path: Path, scale: float = 1.0, root_colour: Colours = "auto", ignore_colour: Colours = None
) -> list[Region]:
    """The images that have masks."""
    regions = [r for r in load_pictures(path, scale, root_colour, ignore_colour) if r.mask]
    if not regions:
        raise UserError(f"no image in {path} has a mask of the same name")
    return regions


def load_masks(
    path: Path, scale: float = 1.0, root_colour: Colours = "auto", ignore_colour: Colours = None
) -> list[Region]:
    """A mask, a folder of masks, or the masks of a labelled folder."""
    found = sort_out(path)
    if not found.mask_of:  # then nothing needs to be named as a mask
        flat = [file for file in found.images if picture(file).texture != Texture.PHOTO]
        found.masks = sorted(found.masks + (flat if flat or found.masks else found.images))
        found.images = sorted(set(found.images) - set(found.masks))
    image_of = {mask: image for image, mask in found.mask_of.items()}
    lone = [mask for mask in found.masks if is_tracing(mask) and mask not in image_of]
    if lone:
        raise UserError(f"{lone[0]} needs its image beside it, which gives its size")
    if path.is_dir():
        say(found.tally())
    masks = _read_masks(found, found.masks, scale, ColourKeys(root_colour, ignore_colour))
    return [_region(found, None, mask) for mask in masks]


def read_images(
    found: Inventory, scale: float, keys: ColourKeys, levels: Levels | None = None
) -> list[Region]:
    """The inventory's images with their masks. `levels` are those of deep images."""
    if found.doubt:
        raise UserError(found.doubt)
    found.leave_out("a mask with no image", set(found.masks) - set(found.mask_of.values()))
    for image, mask in found.mask_of.items():
        if not is_tracing(mask) and picture(image).shape != picture(mask).shape:
            sizes = ["{1}×{0}".format(*picture(file).shape) for file in (image, mask)]
            raise UserError(
                f"{image} is {sizes[0]}, but its mask {mask} is {sizes[1]}; resize it, or if they "
                f"do not belong together, {KEYS}"
            )
    masks = _read_masks(found, list(found.mask_of.values()), scale, keys)
    mask_of = dict(zip(found.mask_of, masks, strict=True))
    levels = levels or found.levels()

    def read(path: Path) -> Layer:
        def decode() -> tuple[Pixels, Record]:
            pixels = read_rgb(path, levels=levels)
            pixels = resize(pixels, *scaled_shape(pixels, scale))
            return pixels, {"shape": pixels.shape[:2]}

        seen = picture(path)
        layer = _layer(found, path, (float(scale), seen.extent and levels), seen.shape, decode)
        return replace(layer, fingerprint=seen.fingerprint)

    images = threaded("reading images", read, found.images, threads_for(found.images))
    return [_region(found, image, mask_of.get(image.path)) for image in images]


def models_behind(regions: Iterable[Region]) -> ImageSet:
    """What was seen by the models that made any of these files."""
    made = [(region, origin) for region in regions for origin in region.origins]
    for region, origin in made:
        if origin.seen is None:
            raise UserError(
                f"{region.layer.path} was made by task={origin.task} and moved from its folder, so "
                "its sources are not known; use the whole folder"
            )
    return seen_by(origin for _, origin in made)


def _region(found: Inventory, image: Layer | None, mask: Layer | None) -> Region:
    region = Region(image, mask)
    name = name_in(found.root, region.layer.path)
    return replace(region, name=name, place=place_of(name))


def _read_masks(found: Inventory, paths: list[Path], scale: float, keys: ColourKeys) -> list[Layer]:
    drawn = [path for path in paths if not is_tracing(path)]
    threads = threads_for(drawn)
    tones = dict(zip(drawn, threaded("looking at masks", read_tones, drawn, threads), strict=True))
    legend = read_legend(tones, keys, found.root) if tones else None
    image_of = {mask: image for image, mask in found.mask_of.items()}

    def read(path: Path) -> Layer:
        palette = legend.palettes.get(path) if legend else None
        shape = picture(path if palette else image_of[path]).shape
        key = float(scale), shape, palette and sorted(palette.items())
        return _layer(found, path, key, shape, lambda: _decode_mask(path, palette, shape, scale))

    masks = threaded("reading masks", read, paths, threads)
    if legend and legend.is_guessed:
        _refuse_inverted(found, masks, image_of, keys)
    return masks


def _decode_mask(
    path: Path, palette: dict[Colour, int] | None, shape: tuple[int, int], scale: float
) -> tuple[Pixels, Record]:
    if palette:
        whole = read_labels(path, palette, SOIL)
        labels = resize_labels(whole, *scaled_shape(whole, scale))
    else:
        lines = read_tracing(path, shape)
        whole = draw_tracing(lines, shape, 1.0)
        labels = draw_tracing(lines, scaled_shape(whole, scale), scale)
    return labels, {
        "shape": labels.shape,
        "roots_digest": hashlib.sha256(np.packbits(whole == ROOT).data).hexdigest()[:16],
        "root_share": np.count_nonzero(labels == ROOT) / labels.size,
    }


def _layer(
    found: Inventory,
    path: Path,
    key: object,
    original_shape: tuple[int, int],
    decode: Callable[[], tuple[Pixels, Record]],
) -> Layer:
    digest = picture(path).digest
    cached, record = cached_array("scans", (digest, key), decode)
    height, width = record.pop("shape")
    origin = found.origins.get(path)
    return Layer(path, digest, cached, (height, width), original_shape, origin=origin, **record)


def _refuse_inverted(
    found: Inventory, masks: Sequence[Layer], image_of: dict[Path, Path], keys: ColourKeys
) -> None:
    """A mask may be mostly root only if its roots stand out from the soil as the others' do."""
    mostly = [mask for mask in masks if mask.root_share > MOSTLY_ROOT]
    if not mostly:
        return

    def contrast(mask: Layer) -> NDArray[np.float64]:
        """The colour of the roots less that of the soil; zero if it cannot be told."""
        if mask.path not in image_of or not 0 < mask.root_share < 1:
            return np.zeros(3)
        pixels, labels = resize(found.read(image_of[mask.path]), *mask.shape), mask.read()
        root, soil = (cv2.mean(pixels, (labels == n).view(np.uint8))[:3] for n in (ROOT, SOIL))
        return np.subtract(root, soil)

    usual = [mask for mask in masks if 0 < mask.root_share <= MOSTLY_ROOT][:8]
    expected = np.sum([np.zeros(3), *map(contrast, usual)], axis=0)
    if odd := [mask for mask in mostly if contrast(mask) @ expected <= 0]:
        names = some([name_in(found.root, mask.path) for mask in odd], 6)
        raise UserError(
            f"in {found.root}, {names} would be mostly root, unlike the other masks; if their "
            f"colours are swapped, add {keys.prefix}root_colour=rarer, and if not, name the colour "
            f"of roots, as in {keys.prefix}root_colour=white"
        )
