"""The jobs that a study plans."""

import sys

import pytest
from helpers import refusal
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.utils import get_method

from plantsynth.runs.composer import Composer, add_config_dir
from plantsynth.studies.plan import Plan

ROOTS = "study=roots", "data.root=roots", "soils=soils", "study.parts=[recipe]"


def planned(*words):
    composer = Composer()
    plan = Plan(composer, composer.job([*words, "out=out"]))
    get_method(plan.study["_target_"])(plan)
    return {str(job.out.relative_to("out")): job.config for jobs in plan.stages for job in jobs}


def test_the_folds_follow_the_data(roots):
    jobs = planned(*ROOTS, "data.folds=2")
    assert {job["fold"] for job in jobs.values() if "fold" in job} == {0, 1}
    words = "study=roots", f"data.root={roots}", f"soils={roots}", "data.folds=4"
    assert "study.folds=4" in refusal(*words, "study.folds=[4]")


def test_the_ablation_is_repeated_with_the_next_seeds():
    parts = "study.parts=[weights,segmenter]", "study.generators=model3", "study.folds=[2]"
    jobs = planned(*ROOTS[:3], *parts, "study.seeds=2", "seed=7")
    assert [jobs[f"cyclegan/model3{n}-fold2"]["seed"] for n in ("", "-repeat1")] == [7, 8]
    assert "model3-repeat1-fold2" in jobs["weights/model3-repeat1"]["checkpoint"]
    assert jobs["root_segmenter/root_segmenter-fold2"]["fold"] == 2 and len(jobs) == 6


@pytest.fixture
def config_dir(tmp_path, monkeypatch):
    """As --config-dir gives it, for one test."""
    plugins = Plugins.instance().plugin_type_to_subclass_list
    monkeypatch.setitem(plugins, SearchPathPlugin, list(plugins[SearchPathPlugin]))
    monkeypatch.setattr(sys, "path", list(sys.path))
    add_config_dir(tmp_path)
    return tmp_path


def test_keys_reach_the_jobs_that_can_take_them(config_dir):
    (config_dir / "preset").mkdir()
    (config_dir / "preset/mine.yaml").write_text(
        "# @package _global_\ndefaults: [tiny]\ntrainer: {max_time: '00:01:00:00'}\n"
    )
    timer = (
        "+callbacks.timer._target_=lightning.pytorch.callbacks.Timer",
        "+callbacks.timer.verbose=0",
    )
    keys = "trainer.gradient_clip_val=2", "logger.project=p", "callbacks.fid_kid.count=9"
    jobs = planned(*ROOTS, "study.folds=[0]", "preset=mine", *timer, *keys)
    generator, segmenter = jobs["root_paired/fold0"], jobs["unet/Wn-fold0"]
    for job in (generator, segmenter):
        assert (job["trainer"]["gradient_clip_val"], job["logger"]["project"]) == (2, "p")
        assert job["trainer"]["max_time"] and job["callbacks"]["timer"]["verbose"] == 0
    assert (
        generator["callbacks"]["fid_kid"]["count"] == 9 and "fid_kid" not in segmenter["callbacks"]
    )


def test_a_classifiers_pairs_train_on_their_generators_images():
    words = "study=usefulness", "experiment=wacgan", "data.root=plants", "study.folds=[1,2]"
    jobs = planned(*words, "model.noise_size=7", "data.per_class=5")
    assert jobs["generator/split1-seed0"]["split"] == 4
    assert jobs["generator/split1-seed0"]["model"]["noise_size"] == 7
    real, mixed = jobs["real/split1-seed0"], jobs["with-synthetic/split1-seed0"]
    assert mixed["data"] == real["data"] | {"synthetic": "out/samples/split1-seed0"}
    assert real["data"]["per_class"] == 5 and len(jobs) == 2 * 4 + 1


def test_data_made_for_one_fold_is_tried_with_five_seeds(roots):
    jobs = planned(
        "study=usefulness", "experiment=unet", f"data.root={roots}", "data.synthetic=t", "fold=2"
    )
    arms = {
        (job["fold"], job["seed"], job["data"]["synthetic"])
        for job in jobs.values()
        if "fold" in job
    }
    assert arms == {(2, seed, folder) for seed in range(5) for folder in (None, "t")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("experiment=unet budget.minutes=3", "equal steps"),
        ("experiment=unet fold=all", "add test="),
        ("experiment=unet study.folds=0 data.tiel=3", "unknown key data.tiel"),
        (
            "experiment=unet study.folds=0 callbacks.fid_kid.count=9",
            "unknown key callbacks.fid_kid.count",
        ),
        ("experiment=cyclegan study.generator=root_paired", "no use here"),
        ("preset=tiny", "needs experiment="),
    ],
)
def test_a_study_that_cannot_give_a_verdict_is_refused(roots, tmp_path, words, message):
    assert message in refusal(
        "study=usefulness", f"data.root={roots}", *words.split(), f"out={tmp_path}"
    )


def test_a_verdict_needs_labels(soils, tmp_path):
    words = "study=usefulness", "experiment=unet", "study.folds=0", f"data.root={soils}"
    assert "needs labelled images" in refusal(*words, f"out={tmp_path}")


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "data/loam").mkdir(parents=True)
    assert "holds other files" in refusal("study=demo", f"out={tmp_path}")
    assert [path.name for path in tmp_path.rglob("*")] == ["data", "loam"]
