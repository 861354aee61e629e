"""Every random draw is a function of a key such as (purpose, seed, rank, step).

No generator state has to be saved, so a resumed run, another rank and another loader worker each
get the numbers that they should.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray


def derive_seed(*key: object) -> int:
    digest = hashlib.blake2b("/".join(map(str, key)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def numpy_rng(*key: object) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*key))


def torch_rng(*key: object) -> torch.Generator:
    """A CPU generator, so that the same key gives the same noise on every device."""
    return torch.Generator().manual_seed(derive_seed(*key))


def log_uniform(bounds: Sequence[float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def shuffled_stream(size: int, start: int, count: int, *key: object) -> list[int]:
    """Items `start` to `start + count` of an endless chain of shuffles of `range(size)`."""
    places = range(start, start + count)
    return [int(_shuffle(size, key, place // size)[place % size]) for place in places]


@lru_cache(maxsize=256)
def _shuffle(size: int, key: tuple[object, ...], epoch: int) -> NDArray[np.int64]:
    return numpy_rng(*key, epoch).permutation(size)
