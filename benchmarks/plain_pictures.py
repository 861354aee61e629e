"""Rendering and compositing as the root paper's authors do: every tile, and every pixel in turn."""

from itertools import product
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter

from benchmarks.machine import DEVICE, flops_of
from benchmarks.plain_networks import root_generator
from benchmarks.sampled import Sampled

TILE = 256
CLEAR, SHADOW = (255, 255, 255, 0), (0, 0, 0, 191)
Image.MAX_IMAGE_PIXELS = None


def separated(roots: Image.Image, mask: Image.Image) -> Image.Image:
    picture = roots.convert("RGBA")
    for place in product(range(TILE), range(TILE)):
        if mask.getpixel(place) < 128:  # type: ignore[operator]
            picture.putpixel(place, CLEAR)
    return picture


def shadowed(picture: Image.Image, mask: Image.Image) -> Image.Image:
    picture, widened = picture.copy(), mask.filter(ImageFilter.MaxFilter(5))
    for place in product(range(TILE), range(TILE)):
        if widened.getpixel(place) > 127 >= mask.getpixel(place):  # type: ignore[operator]
            picture.putpixel(place, SHADOW)
    return picture


def on_soil(picture: Image.Image, soil: Image.Image) -> Image.Image:
    return Image.alpha_composite(soil.convert("RGBA"), picture).convert("RGB")


@torch.no_grad()
def render(mask_file: str, soils: str, out: str, generator: str, tuned: bool) -> dict[str, float]:
    network, soil = root_generator(generator, tuned).eval(), _first_tile(soils, "RGB")
    whole = Image.open(mask_file).convert("L")
    grt, grs = Image.new("RGBA", whole.size, CLEAR), Image.new("RGB", whole.size)
    corners = list(product(range(0, whole.width, TILE), range(0, whole.height, TILE)))
    masks = {(x, y): whole.crop((x, y, x + TILE, y + TILE)) for x, y in corners}

    def draw(corner: tuple[int, int]) -> None:
        mask = masks[corner]
        pixels = torch.tensor(np.asarray(mask.convert("RGB")), device=DEVICE)
        painted = network(pixels.permute(2, 0, 1)[None].contiguous() / 127.5 - 1)[0]
        roots = Image.fromarray(((painted + 1) * 127.5).byte().permute(1, 2, 0).cpu().numpy())
        picture = separated(roots, mask)
        grt.paste(picture, corner)
        grs.paste(on_soil(shadowed(picture, mask), soil), corner)

    sampled = Sampled()
    with sampled.uncounted():
        rooted = sum(bool(np.asarray(mask).max() > 127) for mask in masks.values())
        flops = rooted * flops_of(lambda: draw(corners[0]), tuned)
    sampled.each(draw, corners, 16)
    grt.save(f"{out}-grt.png")
    grs.save(f"{out}-grs.jpg", quality=95)
    return {"correction": sampled.correction, "flops": flops}


def composite(roots: str, soils: str, out: str, count: int) -> dict[str, float]:
    def compose(number: int) -> None:
        mask = Image.open(f"{out}-mask.png")
        picture = shadowed(separated(Image.open(f"{out}-roots.png"), mask), mask)
        on_soil(picture, Image.open(f"{out}-soil.png")).save(f"{out}-{number}.png")
        mask.save(f"{out}-{number}-mask.png")

    sampled = Sampled()
    with sampled.uncounted():
        _first_tile(f"{roots}/images", "RGB").save(f"{out}-roots.png")
        _first_tile(f"{roots}/masks", "L").save(f"{out}-mask.png")
        _first_tile(soils, "RGB").save(f"{out}-soil.png")
    sampled.each(compose, range(count), 50)
    return {"correction": sampled.correction, "flops": 0}


def _first_tile(folder: str, mode: str) -> Image.Image:
    return Image.open(min(Path(folder).iterdir())).convert(mode).crop((0, 0, TILE, TILE))
