"""Adam, as in the papers, and Muon, which gets further in a short training."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from plantsynth.common.errors import check_choice

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def make_optimizer(
    name: str, parameters: Iterable[nn.Parameter], rate: float, betas: Sequence[float]
) -> torch.optim.Optimizer:
    check_choice("model.optimizer", name, ("adam", "muon"))
    first, second = map(float, betas)  # YAML reads [0, 0.9] with an int, which Adam refuses
    trained = [each for each in parameters if each.requires_grad]
    kind = Muon if name == "muon" else torch.optim.Adam
    return kind(trained, rate, (first, second), fused=True)


class Muon(torch.optim.Adam):
    """Convolutions follow their momentum made orthogonal (Jordan et al., 2024); the rest, Adam.

    Both updates have the same size, so they share a learning rate. timm's and torch's Muon
    compute in bf16, which many CPUs emulate at a great cost; docs/architecture.md has the times.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            alike = defaultdict(list)  # kernels of one shape are made orthogonal in one batch
            for kernel in group["params"]:
                if kernel.ndim == 4 and len(kernel) > 2 and kernel.grad is not None:
                    alike[kernel.shape].append(kernel)
            for kernels in alike.values():
                self._update(kernels, group["lr"], group["betas"][0])
        super().step()
        return loss

    def _update(self, kernels: list[Any], rate: float | Tensor, momentum: float) -> None:
        for kernel in kernels:
            if not self.state[kernel]:
                self.state[kernel] = {
                    "step": kernel.new_zeros(()),
                    "exp_avg": torch.zeros_like(kernel),
                }
        gradients = [kernel.grad for kernel in kernels]
        means = [self.state[kernel]["exp_avg"] for kernel in kernels]
        torch._foreach_add_([self.state[kernel]["step"] for kernel in kernels], 1)
        torch._foreach_lerp_(means, gradients, 1 - momentum)
        directions = torch._foreach_lerp(gradients, means, momentum)  # Nesterov's
        updates = orthogonalised(torch.stack(directions).flatten(2))
        updates.mul_(0.2 * max(updates.shape[1:]) ** 0.5).mul_(rate)
        torch._foreach_sub_(kernels, updates.view(-1, *kernels[0].shape).unbind())
        for kernel in kernels:
            kernel.grad = None  # so that Adam passes it over


def orthogonalised(matrices: Tensor, steps: int = 5) -> Tensor:
    """Each matrix with its singular values pushed to about 1.

    A step of Newton–Schulz is X ← p(XXᵀ)X. Following the small XXᵀ alone, and applying the
    product of the p's at the end, takes two products with the wide X in place of ten.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT, steps).mT.contiguous()
    a, b, c = NEWTON_SCHULZ
    with torch.autocast(matrices.device.type, enabled=False):  # in bf16 it would diverge
        x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
        gram, total = x @ x.mT, None
        for step in range(steps):
            factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
            factor.diagonal(dim1=1, dim2=2).add_(a)
            total = factor if total is None else factor @ total
            if step + 1 < steps:
                gram = factor @ gram @ factor
        return x if total is None else total @ x
