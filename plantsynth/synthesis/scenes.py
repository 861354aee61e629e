"""Plants laid on soil under one light, with their shadows, and the part of each that shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from plantsynth.common.errors import UserError, check_count, check_range
from plantsynth.common.randomness import log_uniform
from plantsynth.data.images import Mask, Pixels, brightest, resize
from plantsynth.data.poses import PLANT_LEVEL

Layer = NDArray[np.float32]  # RGBA, with the colours multiplied by an alpha from 0 to 1

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
LEAST_INSIDE = 0.8  # the share of a plant that lies within the picture
NEIGHBOURS = 0.25  # the share of the plants that are put next to another
TRIES = 20


class Scene(NamedTuple):
    """A picture and its plants, from the lowest to the topmost.

    Args:
        image: H×W×3 bytes.
        labels: The index of each plant's class.
        boxes: Around what shows of each: left, top, width and height, in pixels.
        masks: N×H×W; what shows of each.
    """

    image: Pixels
    labels: NDArray[np.int64]
    boxes: NDArray[np.int64]
    masks: Mask


@dataclass(frozen=True)
class Layout:
    """Where plants go.

    Args:
        plants: The least and the most in a picture.
        plant_size: The same for the side of a plant's frame, as a share of the picture's.
        overlap: The most of a plant that others may hide.
    """

    plants: Sequence[int]
    plant_size: Sequence[float]
    overlap: float

    def __post_init__(self) -> None:
        for key, bounds in (("plants", self.plants), ("plant_size", self.plant_size)):
            if not isinstance(bounds, Sequence) or len(bounds) != 2:
                raise UserError(f"{key}={bounds} must be the least and the most, as in [a,b]")
        check_count("plants", self.plants[0], 0, 200)
        check_count("plants", self.plants[1], max(1, self.plants[0]), 200)
        check_range("plant_size", self.plant_size[0], 0.02, 1)
        check_range("plant_size", self.plant_size[1], self.plant_size[0], 1)
        check_range("overlap", self.overlap, 0, 0.9)


class Light:
    """The light of one picture, as its soil shows it.

    Args:
        soil: The picture without plants.
        leaf_level: The mean brightness of all the plants that may be laid on it. One gain serves
            them all, so that a dark species stays darker than a pale one.
        rng: Chooses the sun's place, and how hard its shadows are.
    """

    def __init__(self, soil: Pixels, leaf_level: float, rng: np.random.Generator) -> None:
        coarse = cv2.GaussianBlur(resize(soil, 32, 32).astype(np.float32), (0, 0), 3) @ LUMA + 1
        # Soils and leaves differ in more than their light, so a leaf follows only part of the way.
        exposure = np.clip((coarse.mean() / leaf_level) ** 0.6, 0.6, 2)
        exposure = exposure * log_uniform((0.9, 1.1), rng)
        shading = cv2.resize((coarse / coarse.mean()) ** 0.6, soil.shape[1::-1]).clip(0.6, 1.25)
        # The palest stones come nearest to the light's own colour.
        stones = np.percentile(resize(soil, 64, 64), 99, axis=(0, 1)) + 1
        self.gains = (exposure * shading[..., None] * (stones / (stones @ LUMA)) ** 0.2).astype("f")
        turn, reach = rng.uniform(0, 2 * np.pi), rng.uniform(0.02, 0.06)
        self.shadow_shift = reach * np.array([np.cos(turn), np.sin(turn)])  # in plant frames
        self.shadow_blur, self.shadow_depth = rng.uniform(0.01, 0.035), rng.uniform(0.2, 0.55)

    def lay(self, picture: Layer, plant: Layer, top: int, left: int) -> None:
        """Puts the plant's shadow on all that is in the picture, and then the plant."""
        side = len(plant)
        alpha = np.pad(plant[..., 3], pad := side // 6)
        shadow = cv2.GaussianBlur(alpha, (0, 0), max(0.5, self.shadow_blur * side))
        down, right = (self.shadow_shift * side).round().astype(int)
        there, part = _windows(len(picture), len(shadow), top - pad + down, left - pad + right)
        picture[there] *= 1 - self.shadow_depth * shadow[part][..., None]
        there, part = _windows(len(picture), side, top, left)
        picture[there] *= 1 - plant[part][..., 3:]
        picture[there] += plant[part][..., :3] * self.gains[there]


def leaf_level(plants: Pixels) -> float:
    """The mean brightness of plants on black."""
    leaves = plants[brightest(plants) > PLANT_LEVEL]
    return float(leaves.mean(0) @ LUMA) if len(leaves) else PLANT_LEVEL


def with_alpha(plant: Pixels) -> Layer:
    """From a plant on black. Its edge is mixed with that black, by as much as it is darker."""
    level = brightest(plant)
    is_plant, square = (level > PLANT_LEVEL).view(np.uint8), np.ones((3, 3), np.uint8)
    edge = level / np.maximum(cv2.dilate(level, square), 1) * is_plant
    alpha = np.where(cv2.erode(is_plant, square), 1, edge)
    return np.dstack([plant * is_plant[..., None], alpha]).astype(np.float32)


def on_ground(plant: Pixels, soil: Pixels, light: Light) -> Pixels:
    """One plant on black, as it is, on soil of the same size."""
    picture = soil.astype(np.float32)
    light.lay(picture, with_alpha(plant), 0, 0)
    return _as_bytes(picture)


def compose(
    plants: Sequence[tuple[int, Pixels]],
    soil: Pixels,
    layout: Layout,
    light: Light,
    rng: np.random.Generator,
) -> Scene:
    """Lays each labelled plant on the soil, at any turn. One that finds no room is left out."""
    picture, owners = soil.astype(np.float32), np.zeros(soil.shape[:2], np.int32)
    labels: list[int] = []
    centres: list[NDArray[np.float64]] = []
    areas = [owners.size]  # owner 0 is the soil
    for label, plant in plants:
        layer = _posed(plant, max(4, round(len(soil) * log_uniform(layout.plant_size, rng))), rng)
        side, mask = len(layer), layer[..., 3] >= 0.5
        showing = np.bincount(owners.ravel(), minlength=len(areas))
        may_lose = showing - (1 - layout.overlap) * np.array(areas)
        for _ in range(TRIES):
            centre = rng.uniform(0, len(soil), 2)
            if centres and rng.random() < NEIGHBOURS:
                centre = centres[rng.integers(len(centres))] + rng.normal(0, 0.4 * side, 2)
            top, left = (centre - side / 2).round().astype(int)
            there, part = _windows(len(soil), side, top, left)
            covered = np.bincount(owners[there][mask[part]], minlength=len(areas))
            is_inside = covered.sum() >= max(1, LEAST_INSIDE * mask.sum())
            if is_inside and (covered <= may_lose)[1:].all():
                light.lay(picture, layer, top, left)
                owners[there][mask[part]] = len(areas)
                labels.append(label)
                areas.append(int(covered.sum()))
                centres.append(centre)
                break
    masks = owners == np.arange(1, len(areas))[:, None, None]
    boxes = np.array([cv2.boundingRect(mask.view(np.uint8)) for mask in masks], int).reshape(-1, 4)
    return Scene(_as_bytes(picture), np.array(labels, int), boxes, masks)


def _posed(plant: Pixels, side: int, rng: np.random.Generator) -> Layer:
    """Resized to `side`, and mirrored and turned at random, in a frame that holds any turn."""
    method = cv2.INTER_AREA if side < len(plant) else cv2.INTER_LINEAR
    layer = cv2.resize(
        with_alpha(plant[:: rng.choice([-1, 1])].copy()), (side, side), None, 0, 0, method
    )
    layer = np.pad(layer, [(side // 5 + 1,), (side // 5 + 1,), (0,)])
    middle = (len(layer) - 1) / 2
    turn = cv2.getRotationMatrix2D((middle, middle), rng.uniform(0, 360), 1)
    return np.asarray(cv2.warpAffine(layer, turn, layer.shape[:2]), np.float32)


def _windows(
    size: int, side: int, top: int, left: int
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Where a square at this corner meets the picture: in the picture, and in the square."""
    spans = [(at, *np.clip([at, at + side], 0, size)) for at in (top, left)]
    there = tuple(slice(start, stop) for _, start, stop in spans)
    return there, tuple(slice(start - at, stop - at) for at, start, stop in spans)


def _as_bytes(picture: Layer) -> Pixels:
    return picture.round().clip(0, 255).astype(np.uint8)
