"""The colours that a mask was drawn with, as against soft edges, JPEG noise and stray pixels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plantsynth.common.errors import UserError
from plantsynth.common.files import file_digest
from plantsynth.data.cache import Record, cached_record
from plantsynth.data.depth import mask_bytes
from plantsynth.data.images import Pixels, decode, strips

Colour = tuple[int, ...]  # red, green, blue, and an alpha of 0 or 255
Codes = NDArray[np.uint32]  # a colour in each
Table = NDArray[np.int64]

CLEAR: Colour = (0, 0, 0, 0)
VOC_IGNORE: Colour = (224, 224, 192, 255)
VOC_PALETTE = [0, 0, 0, 128, 0, 0]
NOISE = 48  # levels of 255, within which a soft mask's colours are one
SOLID_PIXELS, JOINED_PIXELS = 25, 16  # a colour with fewer of both is stray
MOST_TONES = 64
NEIGHBOURS = [(dy, dx) for dy in range(3) for dx in range(3) if (dy, dx) != (1, 1)]  # in a padding


class Tones(NamedTuple):
    shares: dict[Colour, float]  # of the pixels; the commonest first
    is_soft: bool  # its edges are blurred, so that the other colours are blends of these


def read_tones(path: Path) -> Tones:
    record = cached_record("tones", file_digest(path), lambda: _find_tones(path))
    shares = zip(map(tuple, record["colours"]), record["shares"], strict=True)
    return Tones(dict(shares), record["is_soft"])


def distance(one: Colour, other: Colour) -> int:
    return max(abs(a - b) for a, b in zip(one, other, strict=True))


def are_class_numbers(colours: Sequence[Colour]) -> bool:
    """Such as 0, 1 and 2, which differ in meaning however close they are."""
    return all(c == VOC_IGNORE or (len(set(c[:3])) == 1 and not 127 < c[0] < 255) for c in colours)


def read_labels(path: Path, palette: dict[Colour, int], background: int) -> Pixels:
    """Each pixel gets the label of its nearest colour, or `background` if it is far from all.

    A lone pixel of another colour gets the label that surrounds it, unless JPEG may have made it.
    """
    image = _decode(path)
    colours, values = np.array(list(palette)), np.array(list(palette.values()), np.uint8)
    reach = _distances(colours, colours).max()
    labels = np.empty((image.height, image.width), np.uint8)
    for rows, codes, ground in _code_strips(image):
        y, x = np.nonzero(codes != ground)
        present, inverse = np.unique(np.append(codes[y, x], ground), return_inverse=True)
        apart = _distances(_colours(present), colours)
        meant = np.where(apart.min(1) > reach, background, values[apart.argmin(1)])[inverse]
        strip = labels[rows]
        strip[:], strip[y, x] = meant[-1], meant[:-1]
        is_odd = (apart.min(1) > reach / 8)[inverse[:-1]] & (image.format != "JPEG")
        y, x, padded = y[is_odd], x[is_odd], np.pad(strip, 1, mode="reflect")
        around = np.stack([padded[y + dy, x + dx] for dy, dx in NEIGHBOURS])
        strip[y, x] = np.where((around == around[0]).all(0), around[0], strip[y, x])
    return labels


def _decode(path: Path) -> Image.Image:
    image = decode(path, mask_bytes)
    if image.mode == "P" and (image.getpalette() or [])[:6] == VOC_PALETTE:
        image.putpalette([*np.repeat(range(255), 3).tolist(), *VOC_IGNORE[:3]])  # class numbers
    return image


def _code_strips(image: Image.Image) -> Iterator[tuple[slice, Codes, np.uint32]]:
    """Each strip's colours and its commonest one. Paint counts from half its usual opacity."""
    least_alpha = 0
    if image.has_transparency_data:
        image = image.convert("RGBA")
        least_alpha = (1 + int(np.argmax(image.getchannel("A").histogram()[1:]))) // 2
    for rows, strip in strips(image):
        rgba = np.array(strip.convert("RGBA"))
        codes = rgba.view(np.uint32)[..., 0]
        if image.mode == "RGBA":
            is_clear = rgba[..., 3] <= least_alpha
            rgba[..., 3] = 255
            codes[is_clear] = 0
        sampled, counts = np.unique(codes[::7, ::7], return_counts=True)
        yield rows, codes, sampled[counts.argmax()]


def _census(image: Image.Image) -> tuple[Table, Table]:
    """Each colour, with its counts of pixels: all, those beside a like one, and those amid such."""
    found, tables = [], []
    for _, codes, ground in _code_strips(image):
        y, x = np.nonzero(codes != ground)
        own, padded = codes[y, x], np.pad(codes, 1, constant_values=ground)
        alike = sum(padded[y + dy, x + dx] == own for dy, dx in NEIGHBOURS)
        present, inverse = np.unique(own, return_inverse=True)
        counts = [
            np.bincount(inverse[np.asarray(alike) >= n], None, len(present)) for n in (0, 1, 8)
        ]
        found += [present, np.array([ground])]
        tables.append(np.vstack([np.stack(counts, 1), np.full(3, codes.size - len(own))]))
    present, inverse = np.unique(np.concatenate(found), return_inverse=True)
    table = np.zeros((len(present), 3), np.int64)
    np.add.at(table, inverse, np.concatenate(tables))
    order = np.argsort(-table[:, 0], kind="stable")
    return _colours(present[order]), table[order]


def _find_tones(path: Path) -> Record:
    image = _decode(path)
    colours, table = _census(image)
    pixels, joined, solid = table.T
    frequent = (joined >= 5) | (pixels == pixels[0])
    is_exact = frequent.sum() <= 4 and joined[~frequent].sum() <= 0.2 * joined[1:].sum() + 8
    is_numbered = are_class_numbers([tuple(c) for c in colours[frequent].tolist()])
    is_soft = image.format == "JPEG" or not (is_exact or (is_numbered and solid[0] > pixels[0] / 4))
    if is_soft:
        tones = _soft_tones(colours, pixels, solid)
    else:
        is_drawn = (joined >= JOINED_PIXELS) & (2 * joined >= pixels)
        is_drawn &= (solid >= SOLID_PIXELS) | (joined >= 0.05 * joined[1:].max(initial=0))
        tones = colours[is_drawn | (pixels == pixels[0])]

    apart = _distances(colours, tones[:MOST_TONES])
    shares = np.bincount(apart.argmin(1), pixels, len(tones)) / pixels.sum()
    # Soft edges hug the roots. Mid-tones that outnumber them, or a grainy ground, mean a photo.
    blended = pixels[apart.min(1) > NOISE * 2].sum() / pixels.sum()
    is_grainy = NOISE < tones[0, :3].max() < 255 - NOISE and pixels[0] < 0.2 * pixels.sum()
    if (
        len(tones) > MOST_TONES
        or is_grainy
        or blended > np.clip(4 * (1 - shares.max()), 0.02, 0.33)
    ):
        raise UserError(
            f"{path} does not look like a mask: it has no flat colours; "
            "name the masks with data.masks=FOLDER_OR_GLOB"
        )
    order = np.argsort(-shares, kind="stable")
    return {"colours": tones[order].tolist(), "shares": shares[order].tolist(), "is_soft": is_soft}


def _soft_tones(colours: Table, pixels: Table, solid: Table) -> Table:
    """The ground, each colour that fills areas, and each that is no blend of those."""
    tones = colours[:1]
    while len(tones) <= MOST_TONES:
        is_new = np.abs(colours[:, None] - tones).max(2).min(1) > NOISE
        beyond = np.min([_off_line(colours, tones[0], tone) for tone in tones], axis=0)
        is_beyond = is_new & (beyond > 2 * NOISE)
        marked = pixels[np.abs(colours - tones[0]).max(1) > NOISE].sum()
        if (solid * is_new).max() >= SOLID_PIXELS:
            tone = np.argmax(solid * is_new)
        elif pixels[is_beyond].sum() >= max(JOINED_PIXELS, 0.1 * marked):
            tone = np.argmax(is_beyond * pixels * beyond**4)  # blur dims a thin line
        else:
            break
        tones = np.vstack([tones, colours[tone]])
    return np.select([tones <= 8, tones >= 247], [0, 255], tones)


def _off_line(colours: Table, start: Table, end: Table) -> NDArray[np.float64]:
    along = ((colours - start) @ (end - start) / max(1, ((end - start) ** 2).sum())).clip(0, 1)
    return np.linalg.norm(colours - start - along[:, None] * (end - start), axis=1)


def _colours(codes: Codes) -> Table:
    return codes.view(np.uint8).reshape(-1, 4).astype(np.int64)


def _distances(colours: Table, tones: Table) -> NDArray[np.float64]:
    return np.stack([np.linalg.norm(colours - tone, axis=1) for tone in tones], axis=1)
