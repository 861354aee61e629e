"""Muon (Jordan et al., 2024): momentum, made orthogonal for each layer.

torch's own takes only matrices and always computes in bf16, which many CPUs merely emulate.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Its updates have Adam's size, so that the two can share a learning rate."""

    def __init__(self, kernels: Iterable[nn.Parameter], lr: float, momentum: float = 0.9) -> None:
        super().__init__(kernels, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        if closure is not None:
            closure()
        for group in self.param_groups:
            alike = defaultdict(list)  # kernels of one shape are made orthogonal in one batch
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - group["momentum"])
                alike[kernel.shape].append((kernel, kernel.grad.lerp(velocity, group["momentum"])))
            for pairs in alike.values():
                kernels, directions = zip(*pairs, strict=True)
                updates = orthogonalised(torch.stack(directions).flatten(2))
                size = 0.2 * max(updates.shape[1:]) ** 0.5
                for kernel, update in zip(kernels, updates, strict=True):
                    kernel.sub_(update.view(kernel.shape), alpha=group["lr"] * size)


def orthogonalised(matrices: Tensor, steps: int = 5) -> Tensor:
    """Each wide matrix with its singular values pushed to about 1."""
    a, b, c = NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(steps):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
