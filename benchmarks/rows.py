"""What is timed. The networks have the papers' sizes; their weights make no difference."""

import json
import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.workbench import Finished, Timing, Workbench, has_gpu

COMPOSITE_TILES, JUDGED_PER_CLASS, FID_COUNT = 2227, 1024, 256
EXTRACTOR, EXTRACTOR_SIZE = "resnet18.a1_in1k", 299
SEEDLING_EXPERIMENTS = "judge", "wacgan_info", "seedling_flow"
PLANT_FIGURES = "~callbacks.samples", "~callbacks.traversal", "~callbacks.neighbours"
UNSCORED = "trainer.limit_val_batches=0", "trainer.limit_test_batches=0"
NO_EXTRACTOR = ["~callbacks.fid_kid"]  # which would be downloaded
SETTINGS = {
    "cyclegan": [*NO_EXTRACTOR, "model.batch_size=1"],
    "root_paired": NO_EXTRACTOR,
    "unet": ["model.network.pretrained=false", "model.frozen_share=0"],
    "judge": ["~callbacks.recognition", "model.network.pretrained=false"],
    "wacgan_info": [*NO_EXTRACTOR, *PLANT_FIGURES],
    "seedling_flow": ["model.encoder.pretrained=false", *NO_EXTRACTOR, *PLANT_FIGURES],
}
BARELY_TRAINED = "model.batch_size=2", "model.critic_steps=1"
FAST_STEPS = "trainer.fast_steps=true", "+task.callbacks.compiling.least_steps=0"
SELF_TRAINING = "model.self_training.start=0", "data.labelled=1"


class Baseline(NamedTuple):
    seconds: float
    tuned_seconds: float | None
    flops: float


def training(bench: Workbench, experiment: str, steps: int, *words: str) -> list[str]:
    data = bench.input("few_plants" if experiment in SEEDLING_EXPERIMENTS else "roots")
    settings = f"budget.steps={steps}", "budget.rounds=1", *UNSCORED, *SETTINGS.get(experiment, [])
    return [f"experiment={experiment}", f"data.root={data}", *settings, *words]


@cache
def checkpoint(bench: Workbench, experiment: str, *words: str) -> Path:
    out = bench.new_folder()
    bench.command(*training(bench, experiment, 1, *words), out=out)
    return out


def watched(bench: Workbench, warm_up: int, *words: str) -> tuple[dict[str, float], Finished]:
    file = bench.new_folder().with_suffix(".json")
    stopwatch = f"_target_:benchmarks.stopwatch.Stopwatch,warm_up:{warm_up},file:'{file}'"
    finished = bench.command(*words, f"+callbacks.stopwatch={{{stopwatch}}}")
    return json.loads(file.read_text()), finished


def both_baselines(bench: Workbench, function: str, *arguments: object) -> Baseline:
    """Plain and tuned. A function gives its own time, or else a correction of its process's."""

    def timed(tuned: bool) -> tuple[float, float]:
        measured, process = bench.call(function, *arguments, tuned)
        seconds = measured.get("seconds") or process.seconds + measured["correction"]
        return seconds, measured["flops"]

    seconds, flops = timed(False)
    return Baseline(seconds, None if bench.options.no_tuned else timed(True)[0], flops)


def against(ours: Finished, plain: Baseline, note: str = "") -> Timing:
    """Whole processes, start-up and files included."""
    return Timing(
        ours.seconds, plain.seconds, ours.peak_memory_gb, plain.flops, note, plain.tuned_seconds
    )


@cache
def plain_render(bench: Workbench, mask: str, generator: str) -> Baseline:
    places = bench.input(mask), bench.input("soils"), bench.new_folder()
    return both_baselines(bench, "plain_pictures.render", *places, generator)


@cache
def plain_segment(bench: Workbench, scan: str) -> Baseline:
    return both_baselines(bench, "plain_scoring.segment", bench.input(scan), bench.new_folder())


def rendered(bench: Workbench, run: Path, mask: str) -> Finished:
    sources = f"masks={bench.input(mask)}", f"soils={bench.input('soils')}"
    return bench.command("task=render", f"checkpoint={run}", *sources)


def render(bench: Workbench, mask: str = "mask", generator: str = "model1") -> Timing:
    ours = rendered(bench, checkpoint(bench, "cyclegan", f"generator={generator}"), mask)
    return against(ours, plain_render(bench, mask, generator), "baseline scaled from 16 tiles")


def render_paired(bench: Workbench) -> Timing:
    ours = rendered(bench, checkpoint(bench, "root_paired"), "mask")
    timing = against(ours, plain_render(bench, "mask", "model1"), "render's baseline")
    return timing._replace(flops=0)


def expanded(bench: Workbench, count: int) -> Finished:
    sources = f"masks={bench.input('roots')}", f"soils={bench.input('soils')}"
    return bench.command("task=expand", "composite=paste", *sources, f"count={count}")


def composite(bench: Workbench) -> Timing:
    places = bench.input("roots"), bench.input("soils"), bench.new_folder()
    measured, process = bench.call("plain_pictures.composite", *places, COMPOSITE_TILES)
    plain = Baseline(process.seconds + measured["correction"], None, 0)
    return against(expanded(bench, COMPOSITE_TILES), plain, "baseline scaled from 50 tiles")


def segment(bench: Workbench, scan: str = "scan") -> Timing:
    run, image = checkpoint(bench, "unet"), bench.input(scan)
    ours = bench.command("task=segment", f"checkpoint={run}", f"images={image}")
    note = "baseline scaled from a corner" if scan == "scan" else ""
    return against(ours, plain_segment(bench, scan), note)


def scan_to_traits(bench: Workbench) -> Timing:
    """Here the weights do matter, since measuring takes longer the more roots are found."""
    if not (run := bench.options.segmenter):
        run, data = bench.new_folder(), f"data.root={bench.input('roots')}"
        bench.command("experiment=root_segmenter", "preset=cpu", data, "budget.steps=300", out=run)
    run = run.absolute()
    dice = json.loads((run / "results.json").read_text())["metrics"].get("test/root_dice", math.nan)
    words = "task=segment", f"checkpoint={run}", f"images={bench.input('scan')}", "dpi=1200"
    note = f"segment's baseline; Dice {dice:.2f} on the segmenter's own test images"
    return against(bench.command(*words), plain_segment(bench, "scan"), note)._replace(flops=0)


def step(bench: Workbench, experiment: str, repeats: int, *settings: str) -> Timing:
    # A GPU's steps are short, and its fourth is the one that is captured.
    warm_up, repeats = (5, 10 * repeats) if has_gpu() else (1, repeats)
    repeats = bench.options.repeats or repeats
    preset = f"preset={bench.options.step_preset}"
    words = training(bench, experiment, warm_up + repeats, preset, *settings)
    (times, ours), note = watched(bench, warm_up, *words), ""
    if bench.options.fast_steps:
        note = f"{times['step']:.3f} s without fast_steps; "
        times, ours = watched(bench, warm_up, *words, *FAST_STEPS)
    note += f"waits for data {times['waiting'] / times['step']:.1%} of the time"
    plain = both_baselines(bench, "plain_steps.step", words, warm_up, repeats)
    return against(ours._replace(seconds=times["step"]), plain, note)


def judge_scoring(bench: Workbench) -> Timing:
    ours = bench.command(
        "task=evaluate",
        f"checkpoint={checkpoint(bench, 'wacgan_info', *BARELY_TRAINED)}",
        f"judge={checkpoint(bench, 'judge')}",
        f"data.root={bench.input('few_plants')}",
        f"callbacks.recognition.per_class={JUDGED_PER_CLASS}",
    )
    plain = both_baselines(bench, "plain_scoring.judge", 3 * JUDGED_PER_CLASS)
    return against(ours, plain, "baseline scaled from 4 batches")


def fid_kid(bench: Workbench) -> Timing:
    """The later of three validations, on a validation part that is large enough for the count."""
    times, ours = watched(
        bench,
        1,
        *("experiment=wacgan_info", f"data.root={bench.input('plants')}"),
        *("budget.steps=3", "budget.rounds=3", *BARELY_TRAINED, *PLANT_FIGURES),
        "data.val_share=0.5",
        *(f"extractor.name={EXTRACTOR}", f"extractor.size={EXTRACTOR_SIZE}"),
        f"callbacks.fid_kid.count={FID_COUNT}",
    )
    plain, _ = bench.call("plain_scoring.fid_kid", EXTRACTOR, EXTRACTOR_SIZE, FID_COUNT)
    return Timing(times["validation"], plain["seconds"], ours.peak_memory_gb, plain["flops"])


def answer(bench: Workbench, exit_code: int, *words: str) -> Timing:
    ours = bench.command(*words, exit_code=exit_code)
    return Timing(ours.seconds, 1.0, ours.peak_memory_gb, note="against one second")


def tenfold(bench: Workbench) -> Timing:
    few, many = expanded(bench, 500), expanded(bench, 5000)
    note = f"5,000 tiles against ten times 500, which took {few.peak_memory_gb:.2f} GB"
    return Timing(many.seconds, 10 * few.seconds, many.peak_memory_gb, note=note)


ROWS: dict[str, Callable[[Workbench], Timing]] = {
    "render": render,
    "render_paired": render_paired,
    "composite": composite,
    "segment": segment,
    "scan_to_traits": scan_to_traits,
    "cyclegan_step": lambda bench: step(bench, "cyclegan", 3, "generator=model1"),
    "cyclegan_step_16": lambda bench: step(
        bench, "cyclegan", 1, "generator=model1", "model.batch_size=16"
    ),
    "wacgan_step": lambda bench: step(bench, "wacgan_info", 2),
    "unet_step": lambda bench: step(bench, "unet", 5),
    "flow_step": lambda bench: step(bench, "seedling_flow", 3),
    "root_segmenter_step": lambda bench: step(bench, "root_segmenter", 5, *SELF_TRAINING),
    "judge_scoring": judge_scoring,
    "fid_kid": fid_kid,
    "render_700px": partial(render, mask="small_mask"),
    "render_dense": partial(render, mask="dense_mask"),
    "render_model0": partial(render, mask="dense_mask", generator="model0"),
    "segment_700px": partial(segment, scan="small_scan"),
    "model0_step": lambda bench: step(bench, "cyclegan", 1, "generator=model0"),
    "at_model4_step": lambda bench: step(bench, "cyclegan", 1, "generator=at_model4"),
    "help": lambda bench: answer(bench, 0, "--help"),
    "mistyped_key": lambda bench: answer(bench, 1, "experiment=unet", "data.rot=x"),
    "tenfold": tenfold,
}
