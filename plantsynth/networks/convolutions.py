"""Large fp32 convolutions as matrix products, on CPUs that have AVX2 and nothing wider.

With the channels last, oneDNN's weight gradient takes up to five times as long there as its
forward pass. It also has no Winograd kernel, which halves the time of a wide 3×3 layer.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from plantsynth.networks import winograd

HAS_ONLY_AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2"
# Below these sizes oneDNN is as fast.
FEWEST_CHANNELS, FEWEST_PRODUCTS = 64, 5e8
WINOGRAD_CHANNELS, WINOGRAD_PIXELS = 128, 256
PIXELS_AT_ONCE = 512  # whose patches then stay in the cache


class Layout(NamedTuple):
    """The last arguments of `torch.convolution`."""

    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    transposed: bool
    output_padding: Sequence[int]
    groups: int

    @classmethod
    def of(cls, layer: Any) -> "Layout":
        return cls(*(getattr(layer, name) for name in cls._fields))


class FastConv(nn.Conv2d):
    """`nn.Conv2d`, with the kernels of this file wherever they are faster."""

    def forward(self, x: Tensor) -> Tensor:
        if not has_faster_kernels(x, self.weight, self.stride):
            return super().forward(x)
        return Convolution.apply(x, self.weight, self.bias, Layout.of(self))


def with_fast_convolutions(network: nn.Module) -> Any:
    """Makes each wide stock layer a `FastConv` in place, so timm's and users' networks gain too."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.out_channels >= FEWEST_CHANNELS:
            pads_with_zeros = layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
            if layer.groups == 1 and pads_with_zeros:
                layer.__class__ = FastConv
    return network


def has_faster_kernels(x: Tensor, weight: Tensor, stride: Sequence[int] = (1, 1)) -> bool:
    if torch.compiler.is_compiling() or not (HAS_ONLY_AVX2 and x.is_cpu and x.ndim == 4):
        return False
    is_fp32 = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    products = _pixels(x) * weight.numel() / (stride[0] * stride[1])
    return is_fp32 and len(weight) >= FEWEST_CHANNELS and products >= FEWEST_PRODUCTS


class Convolution(torch.autograd.Function):
    """`torch.convolution`, for tensors of which `has_faster_kernels` holds.

    Uses of one weight can share its Winograd transform, by passing a `kernels` that remembers it.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        layout: Layout,
        kernels: Callable[[], Tensor] | None = None,
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.layout, ctx.kernels = layout, kernels or partial(winograd.kernels_of, weight)
        if not _suits_winograd(x, weight, layout):
            return torch.convolution(x, weight, bias, *layout)
        # Detached, since autograd would not let a ReLU change a view in place.
        y = winograd.convolve(x, ctx.kernels(), layout.padding[0]).detach()
        return y if bias is None else y.add_(bias[:, None, None])

    @staticmethod
    def backward(ctx: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), layout = ctx.saved_tensors, ctx.layout
        for_input, for_weight, for_bias = ctx.needs_input_grad[:3]
        of_input = of_weight = None
        if torch.is_grad_enabled():  # a gradient penalty will differentiate these in turn
            of_input, of_weight = _stock_gradients(of_output, x, weight, layout, for_weight)
        else:
            if for_input and _suits_winograd(x, weight, layout):
                of_input = winograd.input_gradient(of_output, ctx.kernels(), layout.padding[0])
            elif for_input:
                of_input, _ = _stock_gradients(of_output, x, weight, layout, False)
            if for_weight:
                of_weight = weight_gradient(of_output, x, weight, layout)
        return of_input, of_weight, of_output.sum((0, 2, 3)) if for_bias else None, None, None


def weight_gradient(of_output: Tensor, x: Tensor, weight: Tensor, layout: Layout) -> Tensor:
    """The sum, over the pixels of the coarser map, of each one times the patch under it."""
    if _suits_winograd(x, weight, layout):
        return winograd.weight_gradient(of_output, x, layout.padding[0])
    coarse, fine = (x, of_output) if layout.transposed else (of_output, x)
    stride, (above, beside), dilation = layout[:3]
    fine = nn.functional.pad(fine, [beside, beside, above, above]) if above or beside else fine
    coarse, fine = (each.permute(0, 2, 3, 1).contiguous() for each in (coarse, fine))
    count, height, width, channels = coarse.shape
    image, row, column, _ = fine.stride()
    patches = fine.as_strided(
        (count, height, width, *weight.shape[2:], weight.shape[1]),
        (image, row * stride[0], column * stride[1], row * dilation[0], column * dilation[1], 1),
    )
    total = coarse.new_zeros(channels, weight[0].numel())
    rows = max(1, PIXELS_AT_ONCE // width)
    images = max(1, rows // height)
    for first, top in product(range(0, count, images), range(0, height, rows)):
        part = slice(first, first + images), slice(top, top + rows)
        total.addmm_(coarse[part].flatten(0, 2).T, patches[part].reshape(-1, total.shape[1]))
    return total.view(channels, *weight.shape[2:], -1).permute(0, 3, 1, 2)


def _stock_gradients(
    of_output: Tensor, x: Tensor, weight: Tensor, layout: Layout, for_weight: bool
) -> tuple[Tensor, Tensor | None]:
    wanted = True, for_weight, False
    return torch.ops.aten.convolution_backward(of_output, x, weight, None, *layout, wanted)[:2]


def _suits_winograd(x: Tensor, weight: Tensor, layout: Layout) -> bool:
    is_dense_3x3 = weight.shape[2:] == (3, 3) and {*layout.stride, *layout.dilation} == {1}
    is_plain = not layout.transposed and layout.padding[0] == layout.padding[1]
    is_large = min(weight.shape[:2]) >= WINOGRAD_CHANNELS and _pixels(x) >= WINOGRAD_PIXELS
    return is_dense_3x3 and is_plain and is_large


def _pixels(x: Tensor) -> int:
    return x.numel() // x.shape[1]
