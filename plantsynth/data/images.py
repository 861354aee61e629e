"""The one place where image files are decoded and encoded."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from plantsynth.common.errors import UserError, check_range
from plantsynth.common.files import atomic
from plantsynth.common.progress import threaded

Pixels = NDArray[np.uint8]

MAX_PIXELS = 2_000_000_000  # an A4 scan at 2,400 dpi has 573 million
LARGE_IMAGE = 30_000_000
STRIP_ROWS = 512
# Soil is noise, in which zlib's search for repeats finds little: runs alone are much faster.
ENCODING = {"JPEG": {"quality": 95, "subsampling": 0}, "PNG": {"compress_type": zlib.Z_RLE}}

Image.MAX_IMAGE_PIXELS = None  # an ordinary scan is past Pillow's limit; `opened` applies ours
# malloc would keep smaller blocks after a scan has been freed.
Image.core.set_block_size(2**26)  # type: ignore[attr-defined]


@contextmanager
def opened(path: Path, content: bytes | None = None) -> Iterator[Image.Image]:
    """An image that is not yet decoded. A failure inside the block names the file."""
    try:
        # As a stream: given a name, Pillow maps a grey TIFF and garbles it if it is rotated.
        with path.open("rb") if content is None else BytesIO(content) as stream:
            image = Image.open(stream)
            if image.width * image.height > MAX_PIXELS:
                raise UserError(f"{path} is over the limit of {MAX_PIXELS:,} pixels")
            yield image
    except UnidentifiedImageError as error:
        raise UserError(f"{path} cannot be read as an image") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{path} cannot be read as an image: {error}") from error


def decode(path: Path, content: bytes | None = None) -> Image.Image:
    """The image as a viewer shows it: turned by its EXIF tag, be it a photo or a mask."""
    with opened(path, content) as image:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return image


def threads_for(paths: Sequence[Path]) -> int:
    """Large images are decoded one at a time, to bound memory. Reads the headers alone."""
    areas = [0]
    for path in paths:
        with opened(path) as image:
            areas.append(image.width * image.height)
    return 1 if max(areas) > LARGE_IMAGE else 8


def check_readable(paths: Sequence[Path]) -> None:
    threaded("checking images", lambda path: decode(path).close(), paths, threads_for(paths))


def strips(image: Image.Image) -> Iterator[tuple[slice, Image.Image]]:
    """Converting a scan strip by strip spares two copies of it."""
    for top in range(0, image.height, STRIP_ROWS):
        bottom = min(top + STRIP_ROWS, image.height)
        yield slice(top, bottom), image.crop((0, top, image.width, bottom))


def read_rgb(path: Path, content: bytes | None = None) -> Pixels:
    """Any image as H×W×3 bytes, with transparent parts black."""
    image = decode(path, content)
    if image.mode == "F":
        raise UserError(f"{path} holds floats of unknown range; save it with 8 or 16 bits")
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for rows, strip in strips(image):
        if strip.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
            pixels[rows] = (np.asarray(strip) >> 8)[..., None]
        elif strip.has_transparency_data:
            pixels[rows] = np.asarray(strip.convert("RGBA").convert("RGBa"))[..., :3]
        else:
            pixels[rows] = np.asarray(strip.convert("RGB"))
    return pixels


def write_image(path: Path, pixels: Pixels) -> None:
    """Grey, RGB or RGBA bytes, in the format that the suffix names."""
    kind = Image.registered_extensions()[path.suffix]
    if kind == "JPEG" and pixels.shape[2:] == (4,):  # drops the alpha without copying a scan
        image = Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)
    else:
        image = Image.fromarray(pixels)
    with atomic(path, durable=False) as file:
        image.save(file, kind, **ENCODING.get(kind, {}))


def resize(pixels: Pixels, height: int, width: int) -> Pixels:
    """Shrinks by area, since bilinear sampling drops thin roots."""
    if pixels.shape[:2] == (height, width):
        return pixels
    method = cv2.INTER_AREA if height < pixels.shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method))


def scaled_shape(pixels: Pixels, scale: float) -> tuple[int, int]:
    check_range("scale", scale, 0.01, 8)
    return max(1, round(pixels.shape[0] * scale)), max(1, round(pixels.shape[1] * scale))
