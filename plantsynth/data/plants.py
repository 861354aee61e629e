"""A set of plants, on black or in their photos, with their classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from plantsynth.data.images import Pixels
from plantsynth.data.poses import warp
from plantsynth.data.provenance import Span
from plantsynth.data.tensors import to_signed

Indices = NDArray[np.int64]
UNLABELLED = -1


@dataclass(frozen=True)
class Plants:
    """A selection from arrays that all selections share.

    Args:
        pixels: Where they are turned, somewhat larger than `size`, so that it does not blur.
        all_labels: The index of each one's class, or `UNLABELLED`.
        files: Their paths within the dataset.
        digests: Of their photos' pixels.
        classes: The names.
        size: The side of the images that are given to a network.
        chosen: The indices of this selection.
        fingerprints: Of their photos; synthetic plants have none.
        places: The plant that each photo shows, where several show one; see `Span.place`.
    """

    pixels: Pixels
    all_labels: Indices
    files: list[str]
    digests: Sequence[str]
    classes: list[str]
    size: int
    chosen: Indices
    fingerprints: Sequence[str] = ()
    places: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, rows: slice | Indices | list[int]) -> Self:
        return replace(self, chosen=self.chosen[rows])

    @property
    def labels(self) -> Indices:
        return self.all_labels[self.chosen]

    def groups(self) -> list[str]:
        """Photos of one group are never on both sides of a split."""
        return [self.places[index] or self.digests[index] for index in self.chosen]

    def without(self, *others: Self) -> Self:
        """The others must be selections from the same arrays."""
        taken = np.concatenate([other.chosen for other in others])
        return self[np.flatnonzero(~np.isin(self.chosen, taken))]

    def relabelled(self, labels: Indices) -> Self:
        all_labels = self.all_labels.copy()
        all_labels[self.chosen] = labels
        return replace(self, all_labels=all_labels)

    def joined(self, other: Self) -> Self:
        """These plants and then the others. Pixels are copied only if the arrays differ."""
        if not len(other):
            return self
        labels = np.concatenate([self.labels, other.labels])
        if other.pixels is self.pixels:
            return replace(self, chosen=np.append(self.chosen, other.chosen)).relabelled(labels)
        columns: dict[str, Any] = {
            name: [getattr(each, name)[index] for each in (self, other) for index in each.chosen]
            for name in ("files", "digests", "fingerprints", "places")
        }
        pixels = np.concatenate([each.pixels[each.chosen] for each in (self, other)])
        chosen = np.arange(len(labels))
        return replace(self, pixels=pixels, all_labels=labels, chosen=chosen, **columns)

    def counts(self) -> list[int]:
        return np.bincount(self.labels, minlength=len(self.classes)).tolist()

    def class_counts(self) -> dict[str, int]:
        return dict(zip(self.classes, self.counts(), strict=True))

    def by_class(self) -> list[Self]:
        return [self[np.flatnonzero(self.labels == label)] for label in range(len(self.classes))]

    def at_most(self, each: int) -> Self:
        """The first `each` of every class."""
        return replace(self, chosen=np.concatenate([p.chosen[:each] for p in self.by_class()]))

    def balanced(self, each: int) -> Self:
        """The first `each` of every class, with the classes taking turns."""
        rows = np.stack([plants.chosen[:each] for plants in self.by_class()], axis=1)
        return replace(self, chosen=rows.flatten())

    def images(self, rows: slice = slice(None)) -> Tensor:
        """Each at a fixed turn of its own, as a generator that trained on them would draw it."""
        chosen = self.chosen[rows]
        angles = torch.tensor([int(self.digests[i][:4], 16) * 2 * math.pi / 16**4 for i in chosen])
        return warp(to_signed(self.pixels[chosen]), angles, size=self.size)

    def spans(self, labelled: bool = True) -> list[Span]:
        return [
            Span(
                self.digests[index],
                0.0,
                1.0,
                labelled,
                self.places[index],
                self.fingerprints[index],
            )
            for index in self.chosen
        ]

    def names(self) -> list[str]:
        return sorted(self.files[index] for index in self.chosen)
