"""The same networks, in torch's stock layers and default memory layout."""

from typing import Any

import torch
from hydra.utils import instantiate
from torch import nn

from benchmarks.machine import DEVICE
from plantsynth.networks.layers import InstanceNorm, LeakyDropout, ReflectedConv, TransposedConv
from plantsynth.runs.composer import Composer

torch.backends.cudnn.benchmark = True  # as in the root paper's code


class StockNorm(nn.Module):
    """`nn.InstanceNorm2d`, for any number of channels."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.instance_norm(x)


def plain(network: nn.Module) -> Any:
    """Swaps the layers in place, keeping their weights."""
    for name, layer in network.named_children():
        setattr(network, name, _stock(layer).train(layer.training))
    return network.to(DEVICE, memory_format=torch.contiguous_format)  # type: ignore[call-overload]


def _stock(layer: nn.Module) -> nn.Module:
    if isinstance(layer, InstanceNorm):
        return StockNorm()
    if isinstance(layer, LeakyDropout):
        return nn.Sequential(nn.LeakyReLU(layer.leak), nn.Dropout(layer.dropout))
    if not isinstance(layer, ReflectedConv | TransposedConv):
        return plain(layer)
    names = "in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation"
    shape = {name: getattr(layer, name) for name in names}
    stock: nn.Module
    if isinstance(layer, ReflectedConv):
        stock = nn.Conv2d(**shape)
        stock.load_state_dict(layer.state_dict())
        return nn.Sequential(nn.ReflectionPad2d(layer.reflection), stock)
    stock = nn.ConvTranspose2d(**shape, output_padding=layer.output_padding)  # type: ignore[arg-type]
    stock.load_state_dict(layer.state_dict())
    return stock


def root_generator(name: str) -> Any:
    """One of the eleven, at the paper's size."""
    config = Composer().resolve(["experiment=cyclegan", f"generator={name}"])
    return plain(instantiate(config["generator"])())
