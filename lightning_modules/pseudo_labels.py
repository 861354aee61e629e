"""A teacher's answers made into labels, judged by whole connected pieces, on the device."""

from functools import reduce

import torch
from torch import Tensor, nn

from plantsynth.data.masks import ROOT, SOIL, UNKNOWN

FAINT, FOUND, SURE = 0.3, 0.5, 0.9  # probabilities
MOST_UNDECIDED = 0.025  # of a tile
CELL = 4  # pixels; pieces are connected on this grid, which also bridges small gaps in a root
EDGE = 2  # pixels from a root, within which a faint answer is only its blurred outline
OUTLINE = 5  # the radius of the widest root that the search for lines finds


def trusted_labels(probability: Tensor, guess: Tensor, least_length: int) -> Tensor:
    """N×H×W labels, from the teacher's answer and from the `guess` of the search for lines.

    A piece is a connected set of answers that are at least faint. If it is long, and the teacher
    is sure of some of it, its found pixels are root. A short piece is a grain of soil, unless it
    may go on beyond the tile. All else of a piece is unknown: taught as soil, the roots that the
    teacher half sees would be lost. Guessed roots stay; where the teacher misses one, its outline
    is unknown.

    A tile keeps its guess where the teacher is undecided about much of the soil. Its mistakes
    would otherwise join into long pieces, be taught, and spread over all the ground.
    """
    is_faint, is_guessed = probability > FAINT, guess == ROOT
    is_long, is_cut, is_sure = _pieces(is_faint, probability, least_length)
    is_root = is_long & is_sure & (probability > FOUND)
    is_doubtful = (is_long | is_cut) & ~_grown(is_root.byte(), EDGE).bool()
    is_unknown = is_doubtful | _grown((is_guessed & ~is_root).byte(), OUTLINE).bool()
    labels = torch.full_like(guess, SOIL).masked_fill_(is_unknown, UNKNOWN)
    labels.masked_fill_(is_root | is_guessed, ROOT)
    is_undecided = is_faint & (probability < SURE) & (guess == SOIL)
    is_trusted = is_undecided.float().mean((1, 2), keepdim=True) < MOST_UNDECIDED
    return torch.where(is_trusted, labels, guess)


def _pieces(mask: Tensor, probability: Tensor, least_length: int) -> tuple[Tensor, ...]:
    """The mask's pixels whose piece is long; is cut by the tile's edge; has a sure pixel.

    Each piece's bounds and highest probability spread through it, by one cell in each round.
    """
    height, width = mask.shape[1:]
    y = torch.arange(1.0, height + 1, device=mask.device)[:, None]
    x = torch.arange(1.0, width + 1, device=mask.device)
    values = torch.broadcast_tensors(probability, y, height + 1 - y, x, width + 1 - x)
    pixels = (torch.stack(values) * mask).flatten(0, 1)
    cells = _pooled(pixels).unflatten(0, (len(values), -1))
    is_filled = (cells[0] > 0).float()
    for _ in range(least_length // CELL + 2):
        cells = _grown(cells, 1) * is_filled
    peak, down, up, right, left = cells
    is_long = torch.hypot(down + up - height, right + left - width) >= least_length
    is_cut = (torch.maximum(down, up) == height) | (torch.maximum(right, left) == width)
    flags = torch.stack([is_long, is_cut, peak > SURE]).byte()
    flags = nn.functional.interpolate(flags, scale_factor=CELL).view(torch.bool)
    return (flags[..., :height, :width] & mask).unbind()


def _pooled(maps: Tensor) -> Tensor:
    """The highest value of each cell."""
    padded = nn.functional.pad(maps, (0, -maps.shape[-1] % CELL, 0, -maps.shape[-2] % CELL))
    rows = reduce(torch.maximum, (padded[..., i::CELL, :] for i in range(CELL)))
    return reduce(torch.maximum, (rows[..., i::CELL] for i in range(CELL)))


def _grown(maps: Tensor, reach: int) -> Tensor:
    """The highest value within `reach`. On a CPU, `max_pool2d` takes several times as long."""
    (height, width), shifts = maps.shape[-2:], range(2 * reach + 1)
    padded = nn.functional.pad(maps, [reach] * 4)
    rows = reduce(torch.maximum, (padded[..., i : i + height, :] for i in shifts))
    return reduce(torch.maximum, (rows[..., i : i + width] for i in shifts))
