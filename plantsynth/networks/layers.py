"""Stock layers in faster forms, and small pieces that several networks share."""

import torch
from torch import Tensor, nn

from plantsynth.networks.convolutions import Convolution, FastConv, Layout, has_faster_kernels

VECTOR_WIDTH = 16  # channels last pays only with this many


class InstanceNorm(nn.Module):
    """`nn.InstanceNorm2d`; on a CPU a batch norm of each image, which keeps the channels last."""

    def forward(self, x: Tensor) -> Tensor:
        if torch.compiler.is_compiling():  # a form that the compiler fuses in any layout
            exact = x.to(torch.promote_types(x.dtype, torch.float32))
            variance, mean = torch.var_mean(exact, (2, 3), correction=0, keepdim=True)
            return ((exact - mean) * (variance + 1e-5).rsqrt()).to(x.dtype)
        if x.is_cuda or x.shape[1] < VECTOR_WIDTH:
            return nn.functional.instance_norm(x).contiguous(memory_format=torch.channels_last)
        normed = [nn.functional.batch_norm(each, None, None, training=True) for each in x.split(1)]
        return torch.cat(normed)


class ReflectedConv(FastConv):
    """A convolution on a reflected border, which autocast would otherwise make in fp32.

    Args:
        inputs, outputs, kernel, dilation: As for `nn.Conv2d`.
        reflection: The border's width; by default the one that keeps the size.
        zeros: The width of a further border of zeros.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        dilation: int = 1,
        reflection: int | None = None,
        zeros: int = 0,
    ) -> None:
        super().__init__(inputs, outputs, kernel, padding=zeros, dilation=dilation)
        self.reflection = dilation * (kernel // 2) if reflection is None else reflection

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(self.reflected(x))

    def reflected(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return nn.functional.pad(x, [self.reflection] * 4, "reflect")


class TransposedConv(nn.ConvTranspose2d):
    """Adds its bias afterwards: given one, oneDNN's bf16 kernel takes three times as long."""

    def forward(self, x: Tensor, output_size: object = None) -> Tensor:
        assert self.bias is not None
        if has_faster_kernels(x, self.weight):
            return Convolution.apply(x, self.weight, self.bias, Layout.of(self))
        shape = self.stride, self.padding, self.output_padding
        y = nn.functional.conv_transpose2d(x, self.weight, None, *shape)  # type: ignore[arg-type]
        return y.add_(self.bias.to(y.dtype)[:, None, None])


class LeakyDropout(nn.Module):
    """LeakyReLU and dropout as one constant factor, which a gradient penalty passes cheaply.

    Each unit gets one random byte, so the share that is dropped is rounded to 256ths.
    """

    def __init__(self, leak: float, dropout: float) -> None:
        super().__init__()
        self.leak, self.dropout = leak, round(256 * dropout) / 256

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factor(x)

    def factor(self, x: Tensor) -> Tensor:
        factor = x.detach().sign().clamp_(min=self.leak)
        if not (self.training and self.dropout):
            return factor
        if torch.compiler.is_compiling():  # the compiler draws within its fused kernel
            return nn.functional.dropout(factor, self.dropout)
        words = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)
        draws = draws.as_strided(x.shape, factor.stride()).to(x.dtype)
        return factor.mul_(draws.ge_(256 * self.dropout).div_(1 - self.dropout))


class Peak(nn.Module):
    """`nn.AdaptiveMaxPool2d(1)`, whose GPU kernel gives a whole map to a single thread."""

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda:
            return x.amax((2, 3), keepdim=True)
        return nn.functional.adaptive_max_pool2d(x, 1)


def init_normal(network: nn.Module, std: float = 0.02) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.normal_(layer.weight, std=std)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
