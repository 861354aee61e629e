"""A block that is applied many times in a row, with one weight gradient for all of them.

A wide kernel on a small map has more weights than activations. Autograd would write, convert and
add its whole gradient at each use.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from plantsynth.networks.convolutions import (
    Convolution,
    Layout,
    has_faster_kernels,
    weight_gradient,
)
from plantsynth.networks.layers import ReflectedConv
from plantsynth.networks.winograd import kernels_of

Uses = list[tuple[Tensor, Tensor]]  # of each call: its input, and the gradient of its output


def add_repeatedly(block: nn.Module, x: Tensor, times: int) -> Tensor:
    """x ← x + block(x), `times` over. The block is a flat sequence of layers."""
    is_eager = not torch.compiler.is_compiling()  # the compiler cannot follow the hooks below
    layers = [
        _reused(layer, x.dtype) if is_eager and isinstance(layer, ReflectedConv) else layer
        for layer in block.children()
    ]
    for _ in range(times):
        change = x
        for layer in layers:
            change = layer(change)
        x = x + change
    return x


def _reused(layer: ReflectedConv, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    uses: Uses = []
    weight = layer.weight.detach().to(dtype)
    layout, kernels = Layout.of(layer), cache(partial(kernels_of, weight))
    bias = _AfterAllUses.apply(layer.bias, layer.weight, layout, uses)
    bias = bias.to(dtype)[:, None, None]

    def convolve(x: Tensor) -> Tensor:
        padded = layer.reflected(x)
        if has_faster_kernels(padded, weight):
            y = Convolution.apply(padded, weight, None, layout, kernels)
        else:
            y = nn.functional.conv2d(padded, weight, None, *layout[:3])
        y.add_(bias)  # apart, since oneDNN finds its gradient only together with the weight's
        if bias.requires_grad:
            y.register_hook(lambda gradient: uses.append((padded, gradient)))
        return y

    return convolve


class _AfterAllUses(torch.autograd.Function):
    """Hands the bias on. Every use adds it, so autograd comes back here after the last one."""

    @staticmethod
    def forward(ctx: Any, bias: Tensor, weight: Tensor, layout: Layout, uses: Uses) -> Tensor:
        ctx.weight, ctx.layout, ctx.uses = weight.detach(), layout, uses
        return bias.clone()

    @staticmethod
    def backward(ctx: Any, of_bias: Tensor) -> tuple[Tensor | None, ...]:
        inputs, gradients = map(torch.cat, zip(*ctx.uses, strict=True))
        ctx.uses.clear()
        if has_faster_kernels(inputs, ctx.weight):
            of_weight = weight_gradient(gradients, inputs, ctx.weight, ctx.layout)
        else:
            of_weight = conv2d_weight(inputs, ctx.weight.shape, gradients, *ctx.layout[:3])
        return of_bias, of_weight, None, None
