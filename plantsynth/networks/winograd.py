"""3×3 convolutions with a quarter of the multiplications: F(4×4, 3×3) of Lavin and Gray (2016).

Each 4×4 tile of the output is Aᵀ[(G w Gᵀ) ⊙ (Bᵀ x B)]A, for the 6×6 tile x of the input. Summed
over the channels, the 36 products become 36 matrix products. Every tensor has its channels last.
"""

from collections.abc import Iterator
from itertools import product

import torch
from torch import Tensor, nn


def _both_ways(*rows: list[float]) -> Tensor:
    """The matrix that applies this one to the rows and to the columns of a flattened tile."""
    matrix = torch.tensor(rows, dtype=torch.float64)
    return torch.kron(matrix, matrix).float()


OF_INPUT = _both_ways(
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
)
OF_WEIGHT = _both_ways(
    [1 / 4, 0, 0],
    [-1 / 6, -1 / 6, -1 / 6],
    [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6],
    [1 / 24, -1 / 12, 1 / 6],
    [0, 0, 1],
)
TO_OUTPUT = _both_ways(
    [1, 1, 1, 1, 1, 0],
    [0, 1, -1, 2, -2, 0],
    [0, 1, 1, 4, 4, 0],
    [0, 1, -1, 8, -8, 1],
)
TILES_AT_ONCE = 128  # which then stay in the cache


def kernels_of(weight: Tensor) -> Tensor:
    """G w Gᵀ, as 36 × inputs × outputs."""
    return (OF_WEIGHT @ weight.permute(0, 2, 3, 1).flatten(1, 2)).permute(1, 2, 0)


def convolve(x: Tensor, kernels: Tensor, padding: int) -> Tensor:
    """`conv2d` with stride 1 and no bias."""
    height, width = (side + 2 * padding - 2 for side in x.shape[2:])
    tiles = _tiles(x, padding, 6, height, width)
    count, rows, columns = tiles.shape[2:5]
    y = x.new_empty(count, rows, 4, columns, 4, kernels.shape[2])
    for part in _parts(count, rows, columns):
        products = torch.bmm(_transformed(OF_INPUT, tiles[:, :, *part]), kernels)
        place = y[part].permute(2, 4, 0, 1, 3, 5)
        place.copy_((TO_OUTPUT @ products.flatten(1)).view(place.shape))
    y = y.view(count, 4 * rows, 4 * columns, -1)[:, :height, :width]
    return y.contiguous().permute(0, 3, 1, 2)


def input_gradient(of_output: Tensor, kernels: Tensor, padding: int) -> Tensor:
    height, width = of_output.shape[2:]
    gradients = _tiles(of_output, 0, 4, height, width)
    count, rows, columns = gradients.shape[2:5]
    total = of_output.new_zeros(count, 4 * rows + 2, 4 * columns + 2, kernels.shape[1])
    tiles = total.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
    for part in _parts(count, rows, columns):
        products = torch.bmm(_transformed(TO_OUTPUT.T, gradients[:, :, *part]), kernels.mT)
        place = tiles[:, :, *part]
        values = (OF_INPUT.T @ products.flatten(1)).view(place.shape)
        for corner in product((slice(4), slice(4, 6)), repeat=2):  # since the tiles overlap
            place[corner].add_(values[corner])
    within = total[:, padding : height + 2 - padding, padding : width + 2 - padding]
    return within.contiguous().permute(0, 3, 1, 2)


def weight_gradient(of_output: Tensor, x: Tensor, padding: int) -> Tensor:
    height, width = of_output.shape[2:]
    tiles, gradients = _tiles(x, padding, 6, height, width), _tiles(of_output, 0, 4, height, width)
    total = x.new_zeros(36, of_output.shape[1], x.shape[1])
    for part in _parts(*tiles.shape[2:5]):
        of_products = _transformed(TO_OUTPUT.T, gradients[:, :, *part])
        total.baddbmm_(of_products.mT, _transformed(OF_INPUT, tiles[:, :, *part]))
    of_weight = OF_WEIGHT.T @ total.flatten(1)
    return of_weight.view(3, 3, *total.shape[1:]).permute(2, 3, 0, 1)


def _tiles(x: Tensor, padding: int, side: int, height: int, width: int) -> Tensor:
    """side × side × images × rows × columns × channels, for an output of that height and width."""
    border = [padding, padding + -width % 4, padding, padding + -height % 4]
    x = (nn.functional.pad(x, border) if any(border) else x).permute(0, 2, 3, 1).contiguous()
    return x.unfold(1, side, 4).unfold(2, side, 4).permute(4, 5, 0, 1, 2, 3)


def _transformed(matrix: Tensor, tiles: Tensor) -> Tensor:
    """36 × tiles × channels."""
    return (matrix @ tiles.reshape(matrix.shape[1], -1)).view(36, -1, tiles.shape[-1])


def _parts(count: int, rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
    most_rows = max(1, TILES_AT_ONCE // columns)
    images = max(1, most_rows // rows)
    for first in range(0, count, images):
        for top in range(0, rows, most_rows):
            yield slice(first, first + images), slice(top, top + most_rows)
