"""The one place where image files are decoded and encoded."""

import logging
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple

import cv2
import numpy as np
import pi_heif  # type: ignore[import-untyped]
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from plantsynth.common.errors import UserError, check_range
from plantsynth.common.files import atomic
from plantsynth.common.progress import threaded
from plantsynth.data.depth import Extent, Levels, Samples, extent_of, levels_of, photo_bytes

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

MAX_PIXELS = 2_000_000_000  # an A4 scan at 2,400 dpi has 573 million
MAX_JPEG_SIDE = 65_500
LARGE_IMAGE = 30_000_000
STRIP_ROWS = 512
# Soil is noise, in which zlib's search for repeats finds little: runs alone are much faster.
ENCODING = {"JPEG": {"quality": 95, "subsampling": 0}, "PNG": {"compress_type": zlib.Z_RLE}}
NOTE = "plantsynth"  # the keyword of our text in a PNG file, and the start of a JPEG's comment
DAMAGE = OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError, struct.error
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

Image.MAX_IMAGE_PIXELS = None  # an ordinary scan is past Pillow's limit; `_opened` applies ours
# malloc would keep smaller blocks after a scan has been freed.
Image.core.set_block_size(2**26)  # type: ignore[attr-defined]
pi_heif.register_heif_opener()
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # it logs odd tags that do no harm


class Header(NamedTuple):
    width: int  # as stored, before any turn
    height: int
    is_deep: bool  # more than 8 bits a sample, which Pillow would clip or cut short
    orientation: int = 1
    note: str = ""


@contextmanager
def _opened(path: Path, content: bytes | None) -> Iterator[tuple[IO[bytes], Header]]:
    """A file that is not yet decoded. A failure inside the block names it."""
    try:
        # As a stream: given a name, Pillow maps a grey TIFF and garbles it if it is rotated.
        with path.open("rb") if content is None else BytesIO(content) as stream:
            is_tiff = stream.read(4) in TIFF_MAGIC
            stream.seek(0)
            header, pages = _tiff_header(stream) if is_tiff else _header(Image.open(stream))
            if header.width * header.height > MAX_PIXELS:
                raise UserError(f"{path} is over the limit of {MAX_PIXELS:,} pixels")
            if pages > 1:
                raise UserError(f"{path} holds {pages} pages; save each as a file of its own")
            stream.seek(0)
            yield stream, header
    except UnidentifiedImageError as error:
        raise UserError(f"{path} cannot be read as an image") from error
    except DAMAGE as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"{path} cannot be read as an image: {reason}") from error


def _header(image: Image.Image) -> tuple[Header, int]:
    is_deep = image.mode[0] in "IF" or any(";16B" in str(tile[3]) for tile in _tiles(image))
    comment = image.info.get("comment", b"")
    note = image.info.get(NOTE, "")
    if isinstance(comment, bytes) and comment.startswith(NOTE.encode()):
        note = comment.decode(errors="replace").removeprefix(NOTE)
    # `Image.getexif`, since the method of a PNG file would decode it.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    # The further frames of a phone's JPEG or HEIC file are previews and depth maps.
    pages = getattr(image, "n_frames", 1) if image.format in ("GIF", "PNG", "WEBP") else 1
    return Header(*image.size, is_deep, orientation, note), pages


def _tiles(image: Image.Image) -> list[Any]:
    return getattr(image, "tile", None) or []


def _tiff_header(stream: IO[bytes]) -> tuple[Header, int]:
    with tifffile.TiffFile(stream) as file:
        first = file.pages.first
        pages = sum(page.shape == first.shape for page in file.pages)  # smaller ones are previews
        strips = zip(first.dataoffsets, first.databytecounts, strict=False)
        if any(start + size > file.filehandle.size for start, size in strips):
            raise OSError("it is cut short")  # tifffile would fill the rest with black
        is_plain = first.photometric in (0, 1, 2)  # grey or RGB
        is_deep = is_plain and first.bitspersample > 8
        orientation = int(first.tags.valueof("Orientation", 1))
        return Header(first.imagewidth, first.imagelength, is_deep, orientation), pages


def read_header(path: Path, content: bytes | None = None) -> Header:
    with _opened(path, content) as (_, header):
        return header


def _deep_samples(stream: IO[bytes]) -> tuple[Samples, Samples | None]:
    """H×W×1 or H×W×3 colours, and the alpha channel if there is one."""
    is_tiff = stream.read(4) in TIFF_MAGIC
    stream.seek(0)
    if is_tiff:
        with tifffile.TiffFile(stream) as file:
            page = file.pages.first
            samples = page.asarray()
            samples = np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else samples
            if page.photometric == 0 and samples.dtype.kind == "u":  # zero is white
                samples = 2**page.bitspersample - 1 - samples
            has_alpha = any(page.extrasamples)
    else:
        flags = cv2.IMREAD_UNCHANGED
        decoded = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), flags)
        if decoded is None:
            raise OSError("it is damaged")
        samples = decoded[..., [2, 1, 0, 3][: decoded.shape[2]]] if decoded.ndim == 3 else decoded
        has_alpha = samples.shape[2:] == (4,)
    samples = np.atleast_3d(samples)
    colours = samples[..., : 3 if samples.shape[2] >= 3 else 1]
    return colours, samples[..., -1] if has_alpha else None


def read_extent(path: Path, content: bytes | None = None) -> Extent | None:
    """The range of a deep image's values, or None for an image of 8 bits."""
    with _opened(path, content) as (stream, header):
        return extent_of(_deep_samples(stream)[0]) if header.is_deep else None


def decode(
    path: Path, to_bytes: Callable[[Samples], Pixels], content: bytes | None = None
) -> Image.Image:
    """The image as a viewer shows it: turned by its EXIF tag, be it a photo or a mask."""
    with _opened(path, content) as (stream, header):
        if header.is_deep:
            colours, alpha = _deep_samples(stream)
            pixels = to_bytes(colours)
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
            if alpha is not None:
                image.putalpha(Image.fromarray(scaled_bytes(alpha)))
            image.getexif()[ExifTags.Base.Orientation] = header.orientation
        else:
            image = Image.open(stream)
            image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return image


def scaled_bytes(samples: Samples, levels: Levels | None = None) -> Pixels:
    """By the `levels` of the image's set, or else by its own."""
    if not levels or samples.dtype.name not in levels:
        levels = levels_of([extent_of(samples)])
    pixels = np.empty(samples.shape, np.uint8)
    for top in range(0, len(samples), STRIP_ROWS):
        pixels[top : top + STRIP_ROWS] = photo_bytes(samples[top : top + STRIP_ROWS], levels)
    return pixels


def threads_for(paths: Sequence[Path]) -> int:
    """Large images are decoded one at a time, to bound memory. Reads the headers alone."""
    areas = (header.width * header.height for header in map(read_header, paths))
    return 1 if max(areas, default=0) > LARGE_IMAGE else 8


def check_readable(paths: Sequence[Path]) -> None:
    def check(path: Path) -> None:
        decode(path, scaled_bytes).close()

    threaded("checking images", check, paths, threads_for(paths))


def strips(image: Image.Image) -> Iterator[tuple[slice, Image.Image]]:
    """Converting a scan strip by strip spares two copies of it."""
    for top in range(0, image.height, STRIP_ROWS):
        bottom = min(top + STRIP_ROWS, image.height)
        yield slice(top, bottom), image.crop((0, top, image.width, bottom))


def read_rgb(path: Path, content: bytes | None = None, levels: Levels | None = None) -> Pixels:
    """Any image file as H×W×3 bytes, with transparent parts black."""
    return as_rgb(decode(path, partial(scaled_bytes, levels=levels), content))


def as_rgb(image: Image.Image) -> Pixels:
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for rows, strip in strips(image):
        if strip.has_transparency_data:
            pixels[rows] = np.asarray(strip.convert("RGBA").convert("RGBa"))[..., :3]
        else:
            pixels[rows] = np.asarray(strip.convert("RGB"))
    return pixels


def write_image(path: Path, pixels: Pixels, note: str = "") -> None:
    """Grey, RGB or RGBA bytes, in the format that the suffix names. `Header` has the note."""
    kind = Image.registered_extensions()[path.suffix]
    options: dict[str, Any] = dict(ENCODING.get(kind, {}))
    if note and kind == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_text(NOTE, note, zip=len(note) > 1000)
    elif note:
        options["comment"] = NOTE + note
    if kind == "JPEG" and pixels.shape[2:] == (4,):  # drops the alpha without copying a scan
        image = Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)
    else:
        image = Image.fromarray(pixels)
    with atomic(path, durable=False) as file:
        image.save(file, kind, **options)


def resize(pixels: Pixels, height: int, width: int) -> Pixels:
    """Shrinks by area, since bilinear sampling drops thin roots."""
    if pixels.shape[:2] == (height, width):
        return pixels
    method = cv2.INTER_AREA if height < pixels.shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method))


def brightest(pixels: Pixels) -> Pixels:
    """Each pixel's brightest channel. `max` is slow along an axis of three."""
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def check_scale(key: str, scale: object) -> None:
    """None stands for a default."""
    if scale is not None:
        check_range(key, scale, 0.01, 8)


def scaled_shape(pixels: Pixels, scale: float) -> tuple[int, int]:
    check_scale("scale", scale)
    return max(1, round(pixels.shape[0] * scale)), max(1, round(pixels.shape[1] * scale))
