"""How wide a user's roots are and how they differ from their soil, with or without labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import cv2
import numpy as np
from skimage.morphology import skeletonize

from plantsynth.common.progress import say, threaded
from plantsynth.common.randomness import log_uniform, numpy_rng
from plantsynth.data.images import Pixels
from plantsynth.data.masks import ROOT, SOIL
from plantsynth.data.regions import Region
from plantsynth.data.tiles import Tile, spread
from plantsynth.metrics.centrelines import find_centrelines
from plantsynth.synthesis.fields import Field, masked_mean, shrunk
from plantsynth.synthesis.lines import LONG, SHORT, TONES, Search, find_lines, possible_tones
from plantsynth.synthesis.patches import pixels_within, windows

SECTIONS = 2000
WINDOW, WINDOW_COUNTS = 192, (128, 64, 48, 24, 12)  # at full size, at half size, and so on
OCTAVE_WIDTHS = 2.75, 5.5  # each octave measures the lines that are this wide in it
LABELLED_WINDOWS = 64
BY_CHANCE, FRAGMENTED = 0.06, 0.2  # shares of long lines: in bare soil, and among short roots
LEAST_SECTIONS = 25  # fewer may be chance
LEAST_WIDTHS = 2.5, 4.2  # after shrinking, in pixels: the lower quartile and the median
MOST_SHRINK = 16
# Roots turn brown with age, and a search for lines then finds few of them.
# Their colour is about the soil's times this tint, and may be darker or paler.
AGED_SHARE, AGED_TINT, AGED_SHADES = 0.2, np.array([1.16, 0.96, 0.78], np.float32), (0.8, 1.25)


@dataclass(frozen=True)
class Looks:
    """A fair sample of cross-sections through roots.

    Args:
        widths: In pixels.
        lifts: N×3, each root's colour less that of the soil beside it.
        tones: The names in `lines.TONES` by which such roots stand out.
        blur: How far the camera's blur widens a root on each side, in pixels.
        is_fragmented: Whether soil hides so much that roots show only in short pieces.
    """

    widths: Field
    lifts: Field
    tones: tuple[str, ...] = ("pale", "brown")
    blur: float = 0.5
    is_fragmented: bool = False

    @property
    def search(self) -> Search:
        return SHORT if self.is_fragmented else LONG

    @property
    def lengths(self) -> tuple[int, int]:
        """The range of the roots' visible lengths, in widths."""
        return (4, 25) if self.is_fragmented else (6, 60)

    @property
    def least_length(self) -> int:
        """In pixels as the network sees them. Anything shorter is a grain of soil."""
        return 10 if self.is_fragmented else 20

    @property
    def shrink(self) -> int:
        """By how much images can shrink, so that a small network sees across their roots."""
        room = np.quantile(self.widths, (0.25, 0.5)) / LEAST_WIDTHS
        return int(np.clip(room.min(), 1, MOST_SHRINK))

    def shrunk(self, factor: int) -> Self:
        return replace(self, widths=self.widths / factor, blur=self.blur / factor)

    def joined(self, other: Self) -> Self:
        widths, lifts = np.append(self.widths, other.widths), np.vstack([self.lifts, other.lifts])
        return replace(self, widths=widths, lifts=lifts)

    def pick(self, soil: Field, rng: np.random.Generator) -> tuple[float, Field]:
        """The width and lift of a new root, on soil of this colour.

        It is often thinner and fainter than those measured, as the missed ones are.
        """
        index = rng.integers(len(self.widths))
        lift = self.lifts[index]
        if rng.random() < AGED_SHARE:
            lift = soil * (AGED_TINT * log_uniform(AGED_SHADES, rng) - 1)
        lift = lift * log_uniform((0.45, 1.3), rng)
        lift += 0.08 * np.abs(lift).max() * rng.standard_normal(3, np.float32)
        return max(1.2, float(self.widths[index]) * log_uniform((0.5, 1.3), rng)), lift


def measure_looks(rooted: Sequence[Tile], unlabelled: Sequence[Region]) -> Looks:
    """Half from the labelled tiles and half from the unlabelled images, if both show roots.

    A few masks are exact, but show few of the kinds of root that a study has.
    """
    labelled = _looks_of_labels(rooted)
    tone = labelled.tones[0] if labelled else None
    guessed = _looks_of_lines(unlabelled, tone, LONG, WINDOW_COUNTS)
    long_share = _long_share(unlabelled, guessed or labelled or usual_looks())
    if long_share < BY_CHANCE:
        guessed = None if labelled else _looks_of_lines(unlabelled, tone, SHORT, WINDOW_COUNTS[:1])
    looks = labelled.joined(guessed) if labelled and guessed else labelled or guessed
    if looks is None:
        say("Found too few roots to measure; assuming pale ones, 2 to 12 px wide")
        return usual_looks()
    looks = replace(looks, is_fragmented=long_share < FRAGMENTED)
    pieces = ", in short pieces" if looks.is_fragmented else ""
    say(f"Roots are {looks.tones[0]} and about {np.median(looks.widths):.0f} px wide{pieces}")
    return looks


def _long_share(regions: Sequence[Region], looks: Looks) -> float:
    """The length of the clear lines over that of the likely ones, at the roots' own scale."""
    clear = likely = 1
    for tile in windows(regions, WINDOW * looks.shrink, WINDOW_COUNTS[0]):
        lines = find_lines(shrunk(pixels_within(tile), looks.shrink), looks.tones[0])
        clear += int(skeletonize(lines.clear()).sum())
        likely += int(skeletonize(lines.likely()).sum())
    return clear / likely


def usual_looks() -> Looks:
    """Pale roots, 2 to 12 px wide."""
    rng = numpy_rng("usual looks")
    lifts = rng.uniform(20, 90, (SECTIONS, 1)) * rng.uniform((1, 0.85, 0.5), 1, (SECTIONS, 3))
    return Looks(np.geomspace(2, 12, SECTIONS, dtype=np.float32), lifts.astype(np.float32))


def _looks_of_labels(rooted: Sequence[Tile]) -> Looks | None:
    """From the masks around these tiles. None if they hold too little root."""

    def measure(tile: Tile) -> Field:
        window = tile.moved(0, 0, max(tile.size, WINDOW))
        pixels, labels = window.pixels().astype(np.float32), window.labels()
        lines = find_centrelines(labels == ROOT)
        y, x = lines.points.round().astype(np.intp).clip(0, window.size - 1).T
        core = np.zeros(labels.shape, bool)
        core[y, x] = True
        lifts = masked_mean(pixels, core, 2) - masked_mean(pixels, labels == SOIL, 12)
        return np.column_stack([lines.diameters, lifts[y, x], lines.lengths])

    sections = [measure(tile) for tile in spread(rooted, LABELLED_WINDOWS)]
    return _sampled(np.vstack([np.empty((0, 5)), *sections]))


def _looks_of_lines(
    regions: Sequence[Region], known_tone: str | None, search: Search, counts: Sequence[int]
) -> Looks | None:
    """From the clear lines in unlabelled images. None if they show too few.

    Without a `known_tone`, dark lines are cracks unless they far outnumber the pale ones.
    """
    found: dict[str, list[Field]] = {tone: [np.empty((0, 5))] for tone in TONES}
    for octave, count in enumerate(counts):
        tiles = windows(regions, WINDOW << octave, count)
        pictures = [shrunk(pixels_within(tile), 2**octave) for tile in tiles]
        area = sum(picture.size for picture in pictures) * 2**octave
        for by_tone in threaded("measuring lines", partial(_sections_by_tone, search), pictures):
            for tone, sections in by_tone.items():
                least, most = OCTAVE_WIDTHS[0] if octave else 0, OCTAVE_WIDTHS[1]
                kept = sections[(least <= sections[:, 0]) & (sections[:, 0] < most)]
                found[tone].append(kept * (2**octave, 1, 1, 1, 1 / area))
    pale, dark = (np.vstack(found[tone])[:, 4].sum() for tone in ("pale", "dark"))
    tone = known_tone or ("dark" if dark > 2 * pale else "pale")
    return _sampled(np.vstack(found[tone] + found["brown"]))


def _sampled(sections: Field) -> Looks | None:
    """Rows of width, lift and length. Faint ones weigh less, since more of them are mistakes."""
    weights = sections[:, 4] * np.sqrt(np.abs(sections[:, 1:4]).max(1))
    if np.count_nonzero(weights) < LEAST_SECTIONS:
        return None
    rows = numpy_rng("sections").choice(sections, SECTIONS, p=weights / weights.sum())
    widths, lifts = rows[:, 0].astype(np.float32), rows[:, 1:4].astype(np.float32)
    is_dark = np.median(lifts @ TONES["dark"]) > 0
    return Looks(widths, lifts, ("dark" if is_dark else "pale", "brown"))


def _sections_by_tone(search: Search, pixels: Pixels) -> dict[str, Field]:
    return {tone: _sections(pixels, tone, search) for tone in possible_tones(pixels)}


def _sections(pixels: Pixels, tone: str, search: Search) -> Field:
    """Width at half height, lift and length, along the clear lines that follow neither axis."""
    lines = find_lines(pixels, tone, search)
    points = np.argwhere(skeletonize(lines.clear()) & ~lines.is_aligned())[::4]
    if not len(points):
        return np.empty((0, 5))
    across, along = np.linspace(-7, 7, 29), np.linspace(-4, 4, 5)
    heading = np.exp(1j * lines.angle[tuple(points.T)])[:, None]
    places = (points @ (1j, 1))[:, None] + heading * (along + 1j * across[:, None]).ravel()
    maps = places.real.astype(np.float32), places.imag.astype(np.float32)
    samples = cv2.remap(pixels, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    profiles = samples.reshape(len(points), len(across), len(along), 3).mean(2)
    profiles -= np.median(profiles[:, np.abs(across) > 4], 1, keepdims=True)
    lifts = profiles[:, np.abs(across) < 1].mean(1)
    is_high = profiles @ TONES[tone] > (lifts @ TONES[tone])[:, None] / 2
    halves = is_high[:, across >= 0], is_high[:, across < 0][:, ::-1]
    widths = sum(half.cumprod(1).sum(1) for half in halves) * (across[1] - across[0])
    return np.column_stack([widths, lifts, np.ones(len(points))])
