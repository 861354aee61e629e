"""A block that is applied many times in a row, with one weight gradient for all of them.

A wide kernel on a small map has more weights than activations. Autograd would write, convert and
add its whole gradient at each use.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from plantsynth.networks.layers import ReflectedConv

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
    layout: dict[str, Any] = {"padding": layer.padding, "dilation": layer.dilation}
    bias = _AfterAllUses.apply(layer.bias, layer.weight, layout, uses)
    bias = bias.to(dtype)[:, None, None]

    def convolve(x: Tensor) -> Tensor:
        padded = layer.reflected(x)
        # The bias apart: oneDNN finds its gradient only together with the weight's.
        y = nn.functional.conv2d(padded, weight, **layout).add_(bias)
        if bias.requires_grad:
            y.register_hook(lambda gradient: uses.append((padded, gradient)))
        return y

    return convolve


class _AfterAllUses(torch.autograd.Function):
    """Hands the bias on. Every use adds it, so autograd comes back here after the last one."""

    @staticmethod
    def forward(
        ctx: Any, bias: Tensor, weight: Tensor, layout: dict[str, Any], uses: Uses
    ) -> Tensor:
        ctx.shape, ctx.layout, ctx.uses = weight.shape, layout, uses
        return bias.clone()

    @staticmethod
    def backward(ctx: Any, of_bias: Tensor) -> tuple[Tensor | None, ...]:
        inputs, gradients = map(torch.cat, zip(*ctx.uses, strict=True))
        ctx.uses.clear()
        of_weight = conv2d_weight(inputs, ctx.shape, gradients, **ctx.layout)
        return of_bias, of_weight, None, None
