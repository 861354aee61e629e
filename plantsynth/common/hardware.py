"""The device and number format that suit this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from plantsynth.common.errors import UserError, check_choice


def pick_device(accelerator: str = "auto") -> torch.device:
    check_choice("trainer.accelerator", accelerator, ("auto", "cpu", "gpu"))
    if accelerator != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if accelerator == "gpu":
        raise UserError("torch sees no GPU; use trainer.accelerator=cpu")
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} threads"


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """No gradients, and bf16 where the hardware has it."""
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
        yield
