"""Small pieces that several networks share."""

from torch import nn


def instance_norm(channels: int) -> nn.Module:
    """The same sums as `nn.InstanceNorm2d`, in a kernel that keeps the channels last."""
    return nn.GroupNorm(channels, channels, affine=False)


def init_normal(network: nn.Module, std: float = 0.02) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.normal_(layer.weight, std=std)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
