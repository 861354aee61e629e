"""A small U-Net on patches, which predicts the clean image from a noisy one."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from plantsynth.common.errors import UserError

FREQUENCIES = 16


class FlowUNet(nn.Module):
    """Conditioned on the time and on the plant's size, class and appearance.

    Class `classes` means any class and any appearance.

    Args:
        classes: How many classes there are.
        size: The images' side.
        appearance: How many numbers describe a plant's appearance.
        widths: The channels of each level, from the finest down.
        blocks: Residual blocks on each level, going down and going up.
        patch: The side of the patches that the stem embeds.
        dropout: The share of units dropped in each block.
    """

    def __init__(
        self,
        classes: int,
        size: int,
        appearance: int,
        widths: Sequence[int],
        blocks: int,
        patch: int,
        dropout: float,
    ) -> None:
        super().__init__()
        stride = patch * 2 ** (len(widths) - 1)
        if size % stride:
            raise UserError(f"data.size={size} must be a multiple of {stride} for this generator")
        context = 2 * widths[0]
        self.embed_class = nn.Embedding(classes + 1, context)
        self.embed_numbers = nn.Linear(4 * FREQUENCIES + appearance, context)
        self.mix = nn.Sequential(nn.SiLU(), nn.Linear(context, context), nn.SiLU())

        def level(width: int) -> nn.ModuleList:
            return nn.ModuleList(ResidualBlock(width, context, dropout) for _ in range(blocks))

        self.stem = nn.Conv2d(3, widths[0], patch, patch)
        # Plants are centred and aligned, so where a patch lies says much about what is in it.
        self.place = nn.Parameter(torch.zeros(1, widths[0], size // patch, size // patch))
        self.encoder = nn.ModuleList(level(width) for width in widths)
        self.downs = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in pairwise(widths))
        self.middle = ResidualBlock(widths[-1], context, dropout)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(widths))
        self.decoder = nn.ModuleList(level(width) for width in widths)
        last = nn.Conv2d(widths[0], 4 * patch**2, 3, padding=1)
        nn.init.zeros_(last.weight)
        self.head, self.patch = nn.Sequential(_norm(widths[0]), nn.SiLU(), last), patch

    def forward(
        self, noisy: Tensor, times: Tensor, sizes: Tensor, labels: Tensor, appearances: Tensor
    ) -> Tensor:
        rates = torch.logspace(0, math.log10(60), FREQUENCIES, device=noisy.device)
        phases = torch.cat([times[:, None] * rates, sizes[:, None] * rates / 8], dim=1)
        is_known = labels[:, None] < self.embed_class.num_embeddings - 1
        numbers = self.embed_numbers(
            torch.cat([phases.sin(), phases.cos(), appearances * is_known], 1)
        )
        context = self.mix(numbers + self.embed_class(labels))

        x, skips = self.stem(noisy) + self.place, []
        for depth, level in enumerate(self.encoder):
            x = _through(level, self.downs[depth - 1](x) if depth else x, context)
            skips.append(x)
        x = self.middle(skips.pop(), context)
        for depth in reversed(range(len(self.decoder))):
            x = _through(self.decoder[depth], x, context)
            if depth:
                x = self.ups[depth - 1](x) + skips.pop()
        # Each pixel keeps a share of its noisy value, so texture need not pass through the patches.
        colours, kept = self.head(x).split(3 * self.patch**2, dim=1)
        patches = nn.functional.pixel_unshuffle(noisy, self.patch)
        clean = torch.addcmul(colours, torch.cat([kept] * 3, dim=1), patches)
        return nn.functional.pixel_shuffle(clean, self.patch)


class ResidualBlock(nn.Module):
    def __init__(self, width: int, context: int, dropout: float) -> None:
        super().__init__()
        self.first = nn.Sequential(_norm(width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1))
        self.modulate = nn.Linear(context, 2 * width)
        last = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(last.weight)
        self.second = nn.Sequential(nn.SiLU(), nn.Dropout(dropout), last)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        scale, shift = self.modulate(context)[..., None, None].chunk(2, dim=1)
        return x + self.second(torch.addcmul(shift, self.first(x), 1 + scale))


def _through(blocks: nn.Module, x: Tensor, context: Tensor) -> Tensor:
    for block in blocks.children():
        x = block(x, context)
    return x


def _norm(width: int) -> nn.Module:
    return nn.GroupNorm(math.gcd(8, width), width)
