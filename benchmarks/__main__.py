"""`make bench`: times the rows, prints a table and writes results.json."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.rows import ROWS
from benchmarks.workbench import Timing, Workbench


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all of: {', '.join(ROWS)}")
    parser.add_argument("--mask", type=Path, help="a whole scan's mask, in place of a drawn one")
    parser.add_argument("--scan", type=Path, help="a whole scan, in place of a drawn one")
    parser.add_argument("--soils", type=Path, help="soil tiles, in place of drawn ones")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results.json"))
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {unknown.pop()}")

    results = {}
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(Path(folder), options.mask, options.scan, options.soils)
        machine, _ = bench.call("machine.survey")
        print(f"{machine['hardware']}: {machine['flops'] / 1e9:,.0f} GFLOP/s in matrix products")
        print(f"{'row':<18}{'plain s':>10}{'ours s':>10}{'ratio':>8}{'peak GB':>9}{'of rate':>9}")
        for name in options.rows or ROWS:
            timing = ROWS[name](bench)
            results[name] = row = _described(timing, machine)
            share = f"{row['share_of_matmul_rate']:.0%}" if timing.flops else ""
            print(
                f"{name:<18}{timing.baseline_seconds:10.3f}{timing.seconds:10.3f}"
                f"{row['ratio']:8.2f}{timing.peak_memory_gb:9.2f}{share:>9}  {timing.note}",
                flush=True,
            )
            options.out.write_text(json.dumps(results, indent=2) + "\n")


def _described(timing: Timing, machine: dict[str, Any]) -> dict[str, Any]:
    return {
        "ratio": timing.baseline_seconds / timing.seconds,
        **timing._asdict(),
        "share_of_matmul_rate": timing.flops / timing.seconds / machine["flops"],
        "hardware": machine["hardware"],
    }


if __name__ == "__main__":
    main()
