"""`make gpu-check`: the tests and the rows that need a GPU, in parts of under ten minutes each."""

import argparse
import os
import signal
import subprocess
import sys
from contextlib import suppress

from benchmarks.workbench import CHECKOUT, has_gpu

LIMIT_SECONDS = 570
ROWS = (
    *("wacgan_step", "cyclegan_step", "cyclegan_step_16", "unet_step", "flow_step"),
    *("root_segmenter_step", "render", "segment", "judge_scoring", "scan_to_traits"),
)
GPU_TESTS = "pytest", "tests/test_gpu.py", "-k"
PARTS = {
    "defaults": ("pytest", "tests/test_training.py", "-k", "run_folder or evaluate or learn"),
    "captured": (*GPU_TESTS, "not compiled"),
    "compiled_gans": (*GPU_TESTS, "compiled and (gan or paired)"),
    "compiled_others": (*GPU_TESTS, "compiled and not (gan or paired)"),
    **{row: ("benchmarks", row, "--fast-steps") for row in ROWS},
}


def main() -> None:
    parser = argparse.ArgumentParser("make gpu-check", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all of: {', '.join(PARTS)}")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}; choose from {', '.join(PARTS)}")
    if not has_gpu():
        sys.exit("gpu-check needs a GPU that torch can use, and found none; nothing was checked")
    outcomes = {part: _outcome(part) for part in parts}
    print("", *(f"{part:<22}{outcome}" for part, outcome in outcomes.items()), sep="\n")
    sys.exit(any(outcome != "passed" for outcome in outcomes.values()))


def _outcome(part: str) -> str:
    print(f"\n== {part}", flush=True)
    command = sys.executable, "-m", *PARTS[part]
    with subprocess.Popen(command, cwd=CHECKOUT, start_new_session=True) as process:
        try:
            return "FAILED" if process.wait(LIMIT_SECONDS) else "passed"
        except subprocess.TimeoutExpired:
            return f"STOPPED after {LIMIT_SECONDS} s"
        finally:
            with suppress(ProcessLookupError):  # its own children would hold on to the GPU
                os.killpg(process.pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
