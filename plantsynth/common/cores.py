"""How many cores this process may use."""

import os


def usable_cores() -> int:
    """Those of its affinity mask and SLURM allocation. `os.cpu_count` gives the machine's."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, int(os.environ.get("SLURM_CPUS_PER_TASK") or allowed or 1))
