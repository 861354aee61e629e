"""Both errors of the fingerprints on your own images: copies missed, and distinct images merged.

python -m benchmarks.fingerprints FOLDER_OR_ZIP ...
"""

import io
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from PIL import Image

from plantsynth.data.fingerprints import FingerprintIndex, fingerprint, first_copies
from plantsynth.data.images import read_rgb
from plantsynth.data.inventory import sort_out
from plantsynth.data.listing import is_image

SAVED_PIXELS = 30_000_000  # of each dataset, about this many are saved again in every way
WAYS: dict[str, dict[str, Any]] = {
    "TIFF": {"format": "TIFF"},
    **{f"JPEG {q}": {"format": "JPEG", "quality": q} for q in (95, 75, 50, 30, 10)},
    "WebP 80": {"format": "WEBP", "quality": 80, "method": 0},
    "half size": {"format": "JPEG", "quality": 75},
}


def photos(root: Path) -> Iterator[tuple[str, int, Image.Image]]:
    """Each photo's name, the number of photos, and the photo."""
    if root.is_dir():
        files = sort_out(root).images
        yield from ((f.name, len(files), Image.fromarray(read_rgb(f))) for f in files)
        return
    with zipfile.ZipFile(root) as archive:
        names = [name for name in archive.namelist() if is_image(PurePath(name))]
        for name in names:
            yield name, len(names), Image.fromarray(read_rgb(root / name, archive.read(name)))


def saved_again(image: Image.Image, way: str) -> Image.Image:
    if way == "half size":
        image = image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS)
    content = io.BytesIO()
    image.save(content, **WAYS[way])
    return Image.open(content)


def measure(root: Path) -> None:
    names, fingerprints, tried = [], [], 0
    missed: Counter[str] = Counter()
    for number, (name, count, image) in enumerate(photos(root)):
        names.append(name)
        fingerprints.append(fingerprint(image))
        if number % max(1, count * image.width * image.height // SAVED_PIXELS) == 0:
            index, tried = FingerprintIndex(fingerprints[-1:]), tried + 1
            missed.update(w for w in WAYS if not index.copies(fingerprint(saved_again(image, w))))
    firsts = first_copies(fingerprints)
    merged = [f"{names[first]} = {names[i]}" for i, first in enumerate(firsts) if first != i]
    print(f"{root.name}: {len(merged)} of {len(names)} merged", *merged, sep="\n  ")
    print(f"  missed, of {tried} copies:", ", ".join(f"{way} {missed[way]}" for way in WAYS))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(Path(argument))
