"""The device and number format that suit this machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from plantsynth.common.errors import UserError, check_choice
from plantsynth.common.progress import say


def pick_device(accelerator: str = "auto") -> torch.device:
    check_choice("trainer.accelerator", accelerator, ("auto", "cpu", "gpu", "cuda"))
    if accelerator == "cpu":
        return torch.device("cpu")
    fault = _gpu_fault() if torch.cuda.is_available() else "torch sees no GPU"
    if fault is None:
        return torch.device("cuda")
    if accelerator != "auto":
        raise UserError(f"{fault}; use trainer.accelerator=cpu")
    if torch.cuda.is_available():
        say(f"Using the CPU, since {fault}")
    return torch.device("cpu")


def _gpu_fault() -> str | None:
    """Runs a kernel: torch also lists cards that its build has none for."""
    index = int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count()
    try:
        torch.ones(1, device=torch.device("cuda", index)).add_(1).item()
    except RuntimeError as error:
        return f"this torch cannot run on the GPU ({str(error).splitlines()[0]})"
    return None


def has_bfloat16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    return f"CPU, {threads} thread{'s' * (threads > 1)}"


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """No gradients, and bf16 where the hardware has it."""
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
        yield
