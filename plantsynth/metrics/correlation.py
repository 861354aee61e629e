"""How strongly a control goes with a measured size or orientation."""

import torch
from torch import Tensor


def correlation(x: Tensor, y: Tensor) -> float:
    return torch.corrcoef(torch.stack([x, y]).double())[0, 1].item()


def axial_correlation(x: Tensor, angles: Tensor) -> float:
    """Mardia's linear-circular correlation, from 0 to 1, for axes that repeat every half turn.

    A control that sweeps evenly through the whole half turn scores √6 / π = 0.78.
    """
    cos, sin = (2 * angles).cos(), (2 * angles).sin()
    xc, xs, cs = correlation(x, cos), correlation(x, sin), correlation(cos, sin)
    return abs((xc**2 + xs**2 - 2 * xc * xs * cs) / max(1 - cs**2, 1e-12)) ** 0.5
