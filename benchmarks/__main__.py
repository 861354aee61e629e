"""`make bench`: times the rows, prints a table and adds them to results.json."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.rows import ROWS
from benchmarks.workbench import Timing, Workbench

COLUMNS = "plain s", "tuned s", "ours s", "× plain", "× tuned", "peak GB", "of rate"


def main() -> None:
    options = _options()
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(Path(folder), options)
        machine, _ = bench.call("machine.survey")
        print(f"{machine['hardware']}: {machine['flops'] / 1e9:,.0f} GFLOP/s in matrix products")
        print(f"{'row':<20}" + "".join(f"{column:>10}" for column in COLUMNS))
        for name in options.rows or [name for name in ROWS if bench.suits(name)]:
            timing = ROWS[name](bench)
            results[name] = row = _described(timing, machine, options)
            cells = (
                *(
                    _cell(row[key], ".3f")
                    for key in ("baseline_seconds", "tuned_seconds", "seconds")
                ),
                *(_cell(row[key], ".2f") for key in ("ratio", "tuned_ratio", "peak_memory_gb")),
                _cell(row["share_of_matmul_rate"], ".0%"),
            )
            print(f"{name:<20}{''.join(cells)}  {timing.note}", flush=True)
            options.out.write_text(json.dumps(results, indent=2) + "\n")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help=f"by default all of: {', '.join(ROWS)}")
    add("--mask", type=Path, help="a whole scan's mask, in place of a drawn one")
    add("--scan", type=Path, help="a whole scan, in place of a drawn one")
    add("--soils", type=Path, help="soil tiles, in place of drawn ones")
    add("--segmenter", type=Path, help="a run for scan_to_traits, in place of one on drawn roots")
    add("--step-preset", default="paper", help="the sizes of the step rows")
    add("--repeats", type=int, help="how many steps each step row times")
    add("--fast-steps", action="store_true", help="time the steps with trainer.fast_steps=true")
    add("--no-tuned", action="store_true", help="leave out the baseline that needs a compiler")
    add("--cpu-time", action="store_true", help="count processor time, for one shared core")
    add("--out", type=Path, default=Path(__file__).with_name("results.json"))
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {unknown.pop()}")
    if options.segmenter and not (options.segmenter / "results.json").exists():
        parser.error(f"{options.segmenter} is not the folder of a finished training")
    return options


def _described(
    timing: Timing, machine: dict[str, Any], options: argparse.Namespace
) -> dict[str, Any]:
    return {
        "ratio": timing.baseline_seconds / timing.seconds,
        "tuned_ratio": timing.tuned_seconds and timing.tuned_seconds / timing.seconds,
        **timing._asdict(),
        "share_of_matmul_rate": timing.flops / timing.seconds / machine["flops"],
        "hardware": machine["hardware"],
        **{key: getattr(options, key) for key in ("step_preset", "fast_steps", "cpu_time")},
    }


def _cell(value: float | None, layout: str) -> str:
    return f"{format(value, layout) if value else '':>10}"


if __name__ == "__main__":
    main()
