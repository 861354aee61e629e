"""A memory of past fakes, which keeps a critic from chasing only the latest generator."""

import torch
from torch import Tensor


class ImagePool:
    """Keeps up to `size` images."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.images: list[Tensor] = []

    def swap(self, fakes: Tensor) -> Tensor:
        """Once the pool is full, each fake is exchanged for a stored one half of the time."""
        shown = []
        for image in fakes.detach().float():
            if len(self.images) < self.size:
                self.images.append(image.clone())
            elif self.size and torch.rand(()) < 0.5:
                slot = int(torch.randint(self.size, ()))
                image, self.images[slot] = self.images[slot], image.clone()
            shown.append(image.to(fakes.device))  # a restored pool is on the CPU
        return torch.stack(shown).contiguous(memory_format=torch.channels_last)
