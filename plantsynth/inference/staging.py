"""The user's soil photos, and numbered pictures of plants on them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.common.randomness import log_uniform, numpy_rng
from plantsynth.data.images import Pixels, read_rgb, resize, scaled_shape
from plantsynth.data.inventory import tally
from plantsynth.data.photos import Photos, open_photos
from plantsynth.data.plant_frames import Frame, frame_photos, headers_of, levels_in
from plantsynth.data.provenance import ImageSet, Span
from plantsynth.synthesis.grounds import Soil, ground, soil_of
from plantsynth.synthesis.scenes import Layout, Light, Scene, compose, leaf_level, on_ground

LEAST_BARE = 0.25  # of a photo that serves as soil
# A photo with less plain soil than this share is mostly labels or rims, and others are tried.
LEAST_PLAIN, MOST_CANDIDATES = 0.3, 5
KEPT_SOILS = 32  # decoded, in memory
# How much of a soil photo's shorter side a picture shows.
SCENE_SHARES, PLANT_SHARES = (0.6, 1.0), (0.35, 1.0)


class Soils:
    """Photos of ground. Plants in them are covered with their own soil.

    Args:
        photos: An open folder or zip.
        size: The side of the pictures that are made from them.
        held_out: Photos that a model is to be tested on, which are therefore not used.
    """

    def __init__(self, photos: Photos, size: int, held_out: ImageSet) -> None:
        headers = headers_of(photos, photos.unlabelled)
        framed = frame_photos(photos, headers, Frame(1))  # for what identifies each
        pairs = zip(headers, framed.digests, framed.fingerprints, strict=True)
        spans = {name: Span(digest, fingerprint=print_) for name, digest, print_ in pairs}
        self.names = [name for name, span in spans.items() if not held_out.touches([span])]
        if not self.names:
            raise UserError(f"every photo in {photos.root} is held out for testing; give others")
        left_out = dict(photos.left_out)
        if held := sorted(spans.keys() - set(self.names)):
            left_out["held out for testing"] = [str(name) for name in held]
        say(tally(photos.root, {"soil photo(s)": self.names}, left_out))
        self.photos, self.size, self.levels = photos, size, levels_in(photos, headers)
        self.seen = ImageSet(spans[name] for name in self.names)
        self._soil = lru_cache(KEPT_SOILS)(self._read)
        self.draw(SCENE_SHARES, 1, numpy_rng())  # so that a folder with no soil is refused at once

    def draw(
        self, shares: Sequence[float], plant_share: float, rng: np.random.Generator
    ) -> tuple[str, Pixels]:
        """A random photo's name, and a square of bare ground for plants of this share of it."""
        names = (self.names[index] for index in rng.permutation(len(self.names)))
        usable = ((name, soil) for name in names if (soil := self._soil(name)))
        chosen = None
        for chosen in islice(usable, MOST_CANDIDATES):
            if chosen[1].is_plain.mean() >= LEAST_PLAIN:
                break
        if chosen is None:
            raise UserError(f"plants cover every photo in {self.photos.root}; give photos of soil")
        name, soil = chosen
        return str(name), ground(soil, self.size, shares, plant_share * self.size, rng)

    def behind(self, plant: Pixels, level: float, *key: object) -> tuple[str, Pixels]:
        """The soil's name, and a plant on black laid on it. `level` is as `Light` takes it."""
        rng = numpy_rng("background", *key)
        name, soil = self.draw(PLANT_SHARES, 1, rng)
        return name, on_ground(plant, soil, Light(soil, level, rng))

    def _read(self, name: PurePosixPath) -> Soil | None:
        photo = read_rgb(self.photos.root / name, self.photos.readers[name](), self.levels)
        scale = self.size / PLANT_SHARES[0] / min(photo.shape[:2])
        soil = soil_of(resize(photo, *scaled_shape(photo, min(1, max(0.01, scale)))))
        return soil if soil.is_bare.mean() >= LEAST_BARE else None


@contextmanager
def open_soils(root: Path, size: int, held_out: ImageSet) -> Iterator[Soils]:
    with open_photos(root, None) as photos:
        yield Soils(photos, size, held_out)


class SceneMaker:
    """Makes the same scene from the same number.

    Args:
        pixels: Plants on black, in square frames.
        rows: For each class, which of them belong to it. Classes are equally likely.
        soils: What they are laid on.
        layout: How many, and where.
        seed: Decides everything.
    """

    def __init__(
        self, pixels: Pixels, rows: Sequence[Sequence[int]], soils: Soils, layout: Layout, seed: int
    ) -> None:
        self.pixels, self.rows, self.soils, self.layout = pixels, rows, soils, layout
        self.seed, self.level = seed, leaf_level(pixels[[i for each in rows for i in each[:8]]])

    def scene(self, number: int) -> tuple[str, Scene]:
        """The name of its soil photo, and the scene."""
        rng = numpy_rng("scene", self.seed, number)
        name, soil = self.soils.draw(SCENE_SHARES, log_uniform(self.layout.plant_size, rng), rng)
        count = rng.integers(self.layout.plants[0], self.layout.plants[1] + 1)
        labels = rng.integers(len(self.rows), size=count).tolist()
        plants = [(label, self.pixels[rng.choice(self.rows[label])]) for label in labels]
        return name, compose(plants, soil, self.layout, Light(soil, self.level, rng), rng)
