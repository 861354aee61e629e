"""From noise to an image, along x_t = t·x + (1 − t)·ε."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

from plantsynth.common.randomness import torch_rng

SPACING = 1.5  # above 1 the steps are shorter at the noisy end, where the leaves are laid out
REFRESHED = 0.5  # how much of ε each step replaces, which lets later steps mend earlier ones


def integrate(predict: Callable[[Tensor, float], Tensor], noise: Tensor, steps: int) -> Tensor:
    """`predict` estimates x from x_t and t. Each image depends on its own noise alone."""
    times = [(step / steps) ** SPACING for step in range(steps)]
    noisy = noise = noise.contiguous(memory_format=torch.channels_last)
    earlier = None
    for step, (now, then) in enumerate(pairwise(times)):
        estimate = predict(noisy, now)
        # Carried on to the middle of the step, as in Adams–Bashforth.
        clean = estimate if earlier is None else earlier.lerp(estimate, 1.5)
        left = math.sqrt(1 - REFRESHED**2) / (1 - now) * (noisy - now * clean)
        noisy = left.add_(scrambled(noise, step), alpha=REFRESHED).lerp_(clean, then)
        earlier = estimate
    return predict(noisy, times[-1])


def scrambled(noise: Tensor, key: int) -> Tensor:
    """As good as new noise, but the same on every device and in every batch."""
    pixels, rng = noise.permute(0, 2, 3, 1), torch_rng("scramble", key)
    count = pixels[0].numel()
    order = torch.randperm(count, generator=rng).to(noise.device)
    signs = (2.0 * torch.randint(2, (count,), generator=rng) - 1).to(noise.device)
    return (pixels.flatten(1)[:, order] * signs).view(pixels.shape).permute(0, 3, 1, 2)
