"""The same networks, in torch's stock layers and default memory layout."""

from typing import Any

import torch
from hydra.utils import instantiate
from torch import nn
from torch.utils._pytree import tree_map_only

from benchmarks.machine import DEVICE
from plantsynth.common.hardware import has_bfloat16
from plantsynth.networks.convolutions import FastConv
from plantsynth.networks.layers import (
    InstanceNorm,
    LeakyDropout,
    Peak,
    ReflectedConv,
    TransposedConv,
)
from plantsynth.runs.composer import Composer

torch.backends.cudnn.benchmark = True  # as in the root paper's code


class StockNorm(nn.Module):
    """`nn.InstanceNorm2d`, for any number of channels."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.instance_norm(x)


def baseline(network: nn.Module, tuned: bool) -> Any:
    """The plain network; or, `tuned`, with autocast, channels last and `torch.compile` on top."""
    network = plain(network)
    if not tuned:
        return network
    network.to(memory_format=torch.channels_last)
    compiled, is_bf16 = torch.compile(network.forward, dynamic=False), has_bfloat16(DEVICE)

    def channels_last(x: torch.Tensor) -> torch.Tensor:
        return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x

    def forward(*inputs: Any) -> Any:
        with torch.autocast(DEVICE.type, torch.bfloat16, is_bf16):
            outputs = compiled(*tree_map_only(torch.Tensor, channels_last, inputs))
        return tree_map_only(torch.Tensor, torch.Tensor.float, outputs)

    network.forward = forward
    return network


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
    if isinstance(layer, Peak):
        return nn.AdaptiveMaxPool2d(1)
    if type(layer) is FastConv:
        layer.__class__ = nn.Conv2d  # type: ignore[assignment]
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


def root_generator(name: str, tuned: bool) -> Any:
    """One of the eleven, at the paper's size."""
    config = Composer().resolve(["experiment=cyclegan", f"generator={name}"])
    return baseline(instantiate(config["generator"])(), tuned)
