"""What is timed. The networks have the papers' sizes; their weights make no difference."""

import json
import shutil
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from benchmarks.workbench import Finished, Timing, Workbench

COMPOSITE_TILES, JUDGED_PER_CLASS, FID_COUNT = 2227, 1024, 256
EXTRACTOR, EXTRACTOR_SIZE = "resnet18.a1_in1k", 299
ROOT_SCORES = "~callbacks.samples", "~callbacks.fid_kid", "~callbacks.rating_sheet"
PLANT_FIGURES = "~callbacks.samples", "~callbacks.traversal", "~callbacks.neighbours"
UNSCORED = {
    "cyclegan": (*ROOT_SCORES, "model.batch_size=1"),
    "root_paired": ROOT_SCORES,
    "unet": ("~callbacks.scores", "model.network.pretrained=false", "model.frozen_share=0"),
    "judge": ("~callbacks.recognition", "model.network.pretrained=false"),
    "wacgan_info": (*PLANT_FIGURES, "~callbacks.fid_kid"),
}
NO_SCORING = "trainer.limit_val_batches=0", "trainer.limit_test_batches=0"
BARELY_TRAINED = "model.batch_size=2", "model.critic_steps=1"
ON_GPU = shutil.which("nvidia-smi") is not None  # whose steps are short, and need more repeats


def training(bench: Workbench, experiment: str, steps: int, *words: str) -> list[str]:
    data = bench.input("few_plants" if experiment in ("judge", "wacgan_info") else "roots")
    budget = f"budget.steps={steps}", "budget.rounds=1", *NO_SCORING
    return [f"experiment={experiment}", f"data.root={data}", *budget, *UNSCORED[experiment], *words]


@cache
def checkpoint(bench: Workbench, experiment: str, *words: str) -> Path:
    out = bench.new_folder()
    bench.command(*training(bench, experiment, 1, *words), out=out)
    return out


def watched(bench: Workbench, *words: str) -> tuple[dict[str, float], Finished]:
    file = bench.new_folder().with_suffix(".json")
    stopwatch = f"+callbacks.stopwatch={{_target_:benchmarks.stopwatch.Stopwatch,file:'{file}'}}"
    finished = bench.command(*words, stopwatch)
    return json.loads(file.read_text()), finished


def against(ours: Finished, plain: tuple[dict[str, float], Finished], note: str = "") -> Timing:
    """Two whole processes, start-up and files included."""
    measured, finished = plain
    seconds = finished.seconds + measured["correction"]
    return Timing(ours.seconds, seconds, ours.peak_memory_gb, measured["flops"], note)


@cache
def plain_render(bench: Workbench, mask: str, generator: str) -> tuple[dict[str, float], Finished]:
    places = bench.input(mask), bench.input("soils"), bench.new_folder()
    return bench.call("plain_pictures.render", *places, generator)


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
    plain = bench.call("plain_pictures.composite", *places, COMPOSITE_TILES)
    return against(expanded(bench, COMPOSITE_TILES), plain, "baseline scaled from 50 tiles")


def segment(bench: Workbench, scan: str = "scan") -> Timing:
    run, image = checkpoint(bench, "unet"), bench.input(scan)
    ours = bench.command("task=segment", f"checkpoint={run}", f"images={image}")
    plain = bench.call("plain_scoring.segment", image, bench.new_folder())
    return against(ours, plain, "baseline scaled from a corner" if scan == "scan" else "")


def step(bench: Workbench, experiment: str, repeats: int, *generator: str) -> Timing:
    repeats *= 10 if ON_GPU else 1
    words = training(bench, experiment, repeats + 1, *(f"generator={each}" for each in generator))
    times, ours = watched(bench, *words)
    plain, _ = bench.call(f"plain_steps.{experiment.removesuffix('_info')}", repeats, *generator)
    note = f"waits for data {times['waiting'] / times['step']:.1%} of the time"
    return Timing(times["step"], plain["seconds"], ours.peak_memory_gb, plain["flops"], note)


def judge_scoring(bench: Workbench) -> Timing:
    ours = bench.command(
        "task=evaluate",
        f"checkpoint={checkpoint(bench, 'wacgan_info', *BARELY_TRAINED)}",
        f"judge={checkpoint(bench, 'judge')}",
        f"data.root={bench.input('few_plants')}",
        f"callbacks.recognition.per_class={JUDGED_PER_CLASS}",
    )
    plain = bench.call("plain_scoring.judge", 3 * JUDGED_PER_CLASS)
    return against(ours, plain, "baseline scaled from 4 batches")


def fid_kid(bench: Workbench) -> Timing:
    """The later of three validations, on a validation part that is large enough for the count."""
    times, ours = watched(
        bench,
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
    "cyclegan_step": lambda bench: step(bench, "cyclegan", 3, "model1"),
    "wacgan_step": lambda bench: step(bench, "wacgan_info", 2),
    "unet_step": lambda bench: step(bench, "unet", 5),
    "judge_scoring": judge_scoring,
    "fid_kid": fid_kid,
    "render_700px": partial(render, mask="small_mask"),
    "render_dense": partial(render, mask="dense_mask"),
    "render_model0": partial(render, mask="dense_mask", generator="model0"),
    "segment_700px": partial(segment, scan="small_scan"),
    "model0_step": lambda bench: step(bench, "cyclegan", 1, "model0"),
    "at_model4_step": lambda bench: step(bench, "cyclegan", 1, "at_model4"),
    "help": lambda bench: answer(bench, 0, "--help"),
    "mistyped_key": lambda bench: answer(bench, 1, "experiment=unet", "data.rot=x"),
    "tenfold": tenfold,
}
