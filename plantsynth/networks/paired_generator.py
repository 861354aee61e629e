"""A light generator from a mask, a colour and noise to a root's texture."""

import torch
from torch import Tensor, nn

NOISE_GRAINS = (0, 0, 1.5, 5, 16)  # blur of each noise channel, in pixels
NOISE_PERIOD = 512


class PairedGenerator(nn.Module):
    """Has no normalisation and no pooling, so a pixel depends only on what is within `reach`.

    Args:
        width: The channels at half size; there are twice as many at quarter size.
    """

    reach = 24
    stride = 4
    noise_table: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        inputs = 4 + len(NOISE_GRAINS)
        self.stem = nn.Sequential(nn.Conv2d(inputs, width, 4, 2, 1), nn.LeakyReLU(0.2))
        self.coarse = nn.Sequential(
            _activated(nn.Conv2d(width, 2 * width, 4, 2, 1)),
            _activated(nn.Conv2d(2 * width, 2 * width, 3, padding=1)),
            _activated(nn.Conv2d(2 * width, 2 * width, 3, padding=2, dilation=2)),
            nn.Conv2d(2 * width, 4 * width, 1),
            nn.PixelShuffle(2),
        )
        self.fine = nn.Sequential(
            _activated(nn.Conv2d(width, width, 3, padding=1)),
            nn.Conv2d(width, 12, 3, padding=1),
            nn.PixelShuffle(2),
        )
        self.register_buffer("noise_table", _noise_table(), persistent=False)

    def forward(self, masks: Tensor, colours: Tensor, corners: Tensor) -> Tensor:
        """`corners` say where on the endless field of noise each mask lies."""
        is_root = masks[:, :1] > 0
        base = colours[..., None, None].expand_as(masks)
        inputs = torch.cat([masks[:, :1], base, self._noise(corners, *masks.shape[2:])], dim=1)
        x = self.stem(inputs.contiguous(memory_format=torch.channels_last))
        return torch.where(is_root, base + self.fine(x + self.coarse(x)), -1)

    def _noise(self, corners: Tensor, height: int, width: int) -> Tensor:
        ys = corners[:, :1] + torch.arange(height, device=corners.device)
        xs = corners[:, 1:] + torch.arange(width, device=corners.device)
        field = self.noise_table[ys[:, :, None] % NOISE_PERIOD, xs[:, None] % NOISE_PERIOD]
        return field.permute(0, 3, 1, 2)


def _activated(layer: nn.Conv2d) -> nn.Module:
    nn.init.kaiming_normal_(layer.weight, a=0.2)
    return nn.Sequential(layer, nn.LeakyReLU(0.2, inplace=True))


def _noise_table() -> Tensor:
    """Periodic noise of unit variance, blurred in the frequency domain."""
    shape = len(NOISE_GRAINS), NOISE_PERIOD, NOISE_PERIOD
    white = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    frequencies = torch.fft.fftfreq(NOISE_PERIOD).square()
    spread = 2 * (torch.pi * torch.tensor(NOISE_GRAINS)).square().view(-1, 1, 1)
    gains = (-spread * (frequencies[:, None] + frequencies)).exp()
    table = torch.fft.ifft2(torch.fft.fft2(white) * gains).real
    return (table / table.std((1, 2), keepdim=True)).permute(1, 2, 0).contiguous()
