"""The directions in which a set of photos' features differ most, on a common scale."""

import torch
from torch import Tensor, nn

POWER = 0.35  # of a direction's variance, that it is divided by; 0.5 would whiten it fully
FLOOR_RANK = 8  # directions with less variance than this one's are raised less and less


class Whitening(nn.Module):
    """Standardises features, and gives their leading principal components as a unit vector.

    Args:
        features: The length of a row that comes in.
        components: The length of a row that goes out.
    """

    mean: Tensor
    projection: Tensor

    def __init__(self, features: int, components: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("projection", torch.zeros(features, components))

    def fit(self, rows: Tensor) -> None:
        """Needs no labels. With few rows, the last components stay zero."""
        mean, scale = rows.mean(0), 1 / (rows.std(0) + 1e-6)
        standard = nn.functional.normalize((rows - mean) * scale)
        count = min(self.projection.shape[1], len(rows) - 1, len(mean))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            _, singular, directions = torch.svd_lowrank(
                standard.cpu(), min(count + 32, *rows.shape)
            )
        variances = singular[:count] ** 2
        gains = (variances + variances[min(FLOOR_RANK, count // 2)] + 1e-6) ** -POWER
        self.mean.copy_(mean)
        self.projection.zero_()[:, :count] = scale.cpu()[:, None] * directions[:, :count] * gains

    def forward(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            return nn.functional.normalize((rows - self.mean) @ self.projection)
