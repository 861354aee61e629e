"""A memory of past fakes, which keeps a critic from chasing only the latest generator."""

import torch
from torch import Tensor


class ImagePool:
    """Lives on the device, and changes in place, so that a captured step can use it.

    Args:
        size: How many images it keeps.
        images: Those that it starts with.
    """

    def __init__(self, size: int, images: list[Tensor] | None = None) -> None:
        self.size, self.first_images = size, (images or [])[:size]
        self.slots: Tensor | None = None

    def images(self) -> list[Tensor]:
        if self.slots is None:
            return self.first_images
        return list(self.slots[: int(self.seen)])

    def swap(self, fakes: Tensor) -> Tensor:
        """Once the pool is full, each fake is exchanged for a stored one half of the time."""
        fakes = fakes.detach().float()
        if not self.size:
            return fakes
        if self.slots is None:  # only now are the images' shape and device known
            self.slots = fakes.new_zeros(self.size, *fakes.shape[1:])
            self.seen = torch.tensor(len(self.first_images), device=fakes.device)
            for slot, image in zip(self.slots, self.first_images, strict=False):
                slot.copy_(image)
            self.first_images = []
        shown = [self._exchange(self.slots, part) for part in fakes.split(self.size)]
        return torch.cat(shown).contiguous(memory_format=torch.channels_last)

    def _exchange(self, slots: Tensor, fakes: Tensor) -> Tensor:
        count, device = len(fakes), fakes.device
        is_full = self.seen >= self.size
        in_turn = (self.seen + torch.arange(count, device=device)) % self.size
        at_random = torch.rand(self.size, device=device).argsort()[:count]
        places = torch.where(is_full, at_random, in_turn)
        is_swapped = is_full & (torch.rand(count, 1, 1, 1, device=device) < 0.5)
        stored = slots.index_select(0, places)
        slots.index_copy_(0, places, torch.where(is_swapped | ~is_full, fakes, stored))
        self.seen += count
        return torch.where(is_swapped, stored, fakes)
