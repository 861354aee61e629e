"""The device, its clock, and how fast it multiplies matrices."""

import os
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from plantsynth.common.hardware import describe, has_bfloat16, pick_device

DEVICE = pick_device()
CLOCK = time.process_time if os.environ.get("BENCH_CPU_TIME") else time.perf_counter


def now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return CLOCK()


def seconds_of(work: Callable[[], object]) -> float:
    began = now()
    work()
    return now() - began


def flops_of(work: Callable[[], object], is_compiled: bool = False) -> int:
    """Does the work once, which warms it up. What is compiled cannot be counted, and gives 0."""
    if is_compiled:
        work()
        return 0
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def has_gpu() -> bool:
    return DEVICE.type == "cuda"


def survey() -> dict[str, Any]:
    """The best rate of ten products, in the number format that plantsynth picks here."""
    dtype = torch.bfloat16 if has_bfloat16(DEVICE) else torch.float32
    side = 8192 if DEVICE.type == "cuda" else 2048
    a, b = torch.randn(2, side, side, device=DEVICE).to(dtype)
    fastest = min(seconds_of(lambda: a @ b) for _ in range(10))
    hardware = f"{describe(DEVICE)}, {str(dtype).removeprefix('torch.')}, torch {torch.__version__}"
    return {"hardware": hardware, "flops": 2 * side**3 / fastest}
