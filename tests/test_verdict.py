"""The rules by which a report reaches its verdict, on run folders that are written by hand."""

import numpy as np
import pytest
import yaml
from helpers import succeed
from scipy import stats

from benchmarks.verdicts import NOISES, Design, called, simulate
from plantsynth.common.files import read_csv, write_csv, write_json
from plantsynth.metrics.paired import QUANTILE, Pair, paired_difference
from plantsynth.metrics.pooled import DICE, MACRO_ACCURACY
from plantsynth.report.records import find_runs
from plantsynth.report.tables import Measure, Table
from plantsynth.report.verdict import findings
from plantsynth.runs.migration import FORMAT

EVEN = [0.6, 0.7, 0.8, 0.5, 0.6, 0.7]


def pixel_counts(dices):
    """Of images whose Dice is given, and which weigh the same."""
    return np.array([[0, 1 - dice, 1 - dice, dice] for dice in dices]) * 1000


def student_margin(values):
    return stats.t.ppf(QUANTILE, len(values) - 1) * stats.sem(values)


def test_with_disjoint_test_sets_the_interval_is_students_over_the_folds():
    gains = [0.01, 0.05, 0.02, 0.06]
    pairs = [
        Pair(n, [(n, g) for g in range(6)], pixel_counts(np.add(EVEN, gain)), pixel_counts(EVEN))
        for n, gain in enumerate(gains)
    ]
    found = paired_difference(pairs, DICE)
    assert (found.value, found.margin()) == pytest.approx((0.035, student_margin(gains)))


def test_with_seeds_that_agree_the_interval_is_students_over_the_images():
    gains = [0.1, 0, 0.02, -0.03, 0.05, 0.01]
    arms = pixel_counts(np.add(EVEN, gains)), pixel_counts(EVEN)
    found = paired_difference([Pair(seed, range(6), *arms) for seed in range(3)], DICE)
    assert (found.value, found.margin()) == pytest.approx((0.025, student_margin(gains)))


@pytest.mark.parametrize("score", [DICE, MACRO_ACCURACY], ids=["dice", "accuracy"])
@pytest.mark.parametrize("shared", [True, False])
def test_equal_arms_are_seldom_told_apart_and_a_gain_is_found(score, shared):
    few = Design(pairs=2, groups=6 if score is DICE else 30, shared=shared)
    assert np.mean([called(score, few, noise, 0, 300) for noise in NOISES[score]]) <= 0.05
    many = Design(pairs=5, groups=30 if score is DICE else 600, shared=shared)
    assert called(score, many, NOISES[score][0], 0.05, 40) >= 0.7
    pairs = simulate(
        score, many._replace(pairs=20), NOISES[score][0], 0.05, np.random.default_rng(0)
    )
    assert paired_difference(pairs, score).value == pytest.approx(0.05, abs=0.03)


class Forge:
    """Writes the records of a segmenter from each test image's Dice, or of a classifier."""

    def __init__(self, folder):
        self.runs, self.count = folder / "runs", 0

    def run(self, scores, synthetic=None, fold=0, seed=0, steps=60, labels="abc", **data):
        self.count += 1
        folder, tested_on = self.runs / f"run{self.count:02}", data.pop("tested_on", None)
        names = [f"{fold}-{number}" for number in range(len(scores))]
        if isinstance(scores, str):  # 1 where it names an image rightly, of two classes by turns
            rows = [
                {"truth": n % 2, "predicted": n % 2 if x == "1" else 2}
                for n, x in enumerate(scores)
            ]
            role, key, value = (
                "seedling judge",
                "judge/macro_accuracy",
                scores.count("1") / len(scores),
            )
        else:
            columns = "true_soil", "false_root", "false_soil", "true_root"
            rows = [dict(zip(columns, row, strict=True)) for row in pixel_counts(scores)]
            role, key, value = "root segmenter", "test/root_dice", np.mean(scores)
        config = {
            "format": FORMAT,
            "task": {"name": "train"},
            "labels": {"experiment": "net", "preset": "cpu"},
            "data": {"root": "mine", "augment": "strong", "synthetic": synthetic} | data,
            "inputs": {"data.root": "0"} | ({"data.synthetic": synthetic} if synthetic else {}),
            "fold": fold,
            "seed": seed,
        }
        summary = {"synthetic": synthetic and "cut-outs", "classes": {"0": 9, "1": 9}}
        results = {"format": FORMAT, "role": role, "metrics": {key: value}, "data": summary}
        splits = {"test": names, "labels": list(labels)}
        if tested_on:
            results["trained"] = {"config": config, "data": summary, "labels": splits.pop("labels")}
            config = config | {"task": {"name": "evaluate"}, "labels": {"preset": "paper"}}
            config |= {"data": {"root": tested_on}, "inputs": {"data.root": tested_on}}
        write_json(folder / "results.json", results | {"training": {"steps": steps}})
        write_json(folder / "splits.json", splits)
        rows = [{"image": name, "group": name} | row for name, row in zip(names, rows, strict=True)]
        write_csv(folder / "figures/test_images.csv", rows)
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        return folder

    def pairs(self, gains, vary="fold", control=None, **both):
        for number, gain in enumerate(gains):
            self.run(EVEN, **{vary: number}, **both | (control or {}))
            self.run(np.add(EVEN, gain), "tiles", **{vary: number}, **both)

    def findings(self):
        return findings(find_runs(self.runs, skip=self.runs.parent)[0])

    def report(self):
        out = self.runs.parent / "report"
        succeed("task=report", f"runs={self.runs}", f"out={out}")
        return out, (out / "index.html").read_text()


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


@pytest.mark.parametrize(
    ("gains", "verdict", "advice"),
    [
        ([0.03, 0.04, 0.05], "helped", "root Dice 69.0 against 65.0, +4.0 points"),
        ([-0.03, -0.04, -0.05], "hurt", "interval −6.8 to −1.2; 3 pairs, 18 test images"),
        ([0.01, 0.03, 0.05], "cannot tell", "About 5 folds and 30 test images in all would settle"),
        ([0.1], "cannot tell", "Run more folds or seeds"),
        ([0, 0], "cannot tell", "too small to matter"),
        ([-0.4, 0.2], "cannot tell", "interval −100.0 to +100.0"),
    ],
)
def test_the_verdict_follows_the_interval(forge, gains, verdict, advice):
    forge.pairs(gains)
    (found,) = forge.findings()
    assert found.verdict == verdict and advice in found.reason


@pytest.mark.parametrize(
    ("control", "treated", "verdict"),
    [
        ("0" + "1" * 29, "1" * 30, "cannot tell"),
        ("0000", "1111", "cannot tell"),
        ("0" * 10 + "1" * 20, "1" * 30, "helped"),
    ],
)
def test_a_few_images_that_change_under_every_seed_prove_nothing(forge, control, treated, verdict):
    for seed in range(2):
        forge.run(control, seed=seed)
        forge.run(treated, "samples", seed=seed)
    assert forge.findings()[0].verdict == verdict


def test_seeds_of_one_fold_count_as_one_fold(forge):
    for seed in range(5):
        forge.pairs([0.02, 0.04], seed=seed)
    (found,) = forge.findings()
    assert (len(found.pairs), found.difference.repeats, found.verdict) == (10, 2, "cannot tell")


@pytest.mark.parametrize(
    ("control", "reason"),
    [
        ({"steps": 30}, "different numbers of steps"),
        ({"augment": "turns"}, "lacks strong augmentation"),
        ({"tile": 64}, "no run without synthetic data"),
        ({"labels": "a"}, "the labels of 3 images, counting those behind its synthetic data"),
        ({"labels": "abd"}, "its control had 3 others"),
    ],
)
def test_an_unfair_control_gives_no_verdict(forge, control, reason):
    forge.pairs([0.1, 0.11, 0.12], control=control)
    (found,) = forge.findings()
    assert found.verdict == "cannot tell" and reason in found.reason


@pytest.mark.parametrize("control", [None, {"train_share": 1.0}])
def test_equal_labels_are_fair_whatever_the_keys_say(forge, control):
    forge.pairs([0.1, 0.11, 0.12], train_share=0.5, control=control)
    assert forge.findings()[0].verdict == "helped"


@pytest.mark.parametrize("damage", ["no table", "cut table", "no labels"])
def test_runs_without_the_records_get_their_means_and_no_verdict(forge, damage):
    forge.pairs([0.1, 0.11, 0.12])
    table = forge.runs / "run02/figures/test_images.csv"
    if damage == "no labels":
        write_json(forge.runs / "run02/splits.json", {"test": [f"0-{n}" for n in range(6)]})
    elif damage == "cut table":
        table.write_text(table.read_text()[:150])
    else:
        table.unlink()
    (found,) = forge.findings()
    assert found.verdict == "cannot tell"
    assert "+11.0 points (3 pairs)" in found.reason and "study=usefulness" in found.reason


def test_test_sets_of_one_name_stay_apart(forge):
    forge.pairs([0.1, 0.11, 0.12], "seed", tested_on="/data/siteA/test")
    forge.pairs([-0.1, -0.11, -0.12], "seed", tested_on="/data/siteB/test")
    out, page = forge.report()
    rows = [(row["Tested on"], row["Verdict"]) for row in read_csv(out / "tables/verdict.csv")]
    assert rows == [("real images in siteA/test", "helped"), ("real images in siteB/test", "hurt")]
    assert "Preset: cpu." in page


@pytest.mark.parametrize(
    ("vary", "folders"),
    [("seed", ("tiles0", "tiles1")), ("fold", ("a-{}", "b-{}")), ("fold", ("v1/f{}", "v2/f{}"))],
)
def test_two_synthetic_folders_give_two_findings(forge, vary, folders):
    for number in range(3):
        forge.run(EVEN, **{vary: number})
        for folder, gain in zip(folders, (0.1, -0.1), strict=True):
            forge.run(np.add(EVEN, gain + number / 100), folder.format(number), **{vary: number})
    assert [(f.verdict, len(f.pairs)) for f in forge.findings()] == [("helped", 3), ("hurt", 3)]


def test_tables_average_the_same_runs_as_the_verdict(forge):
    forge.run("1110", fold=0)
    forge.run("1000", fold=5)
    forge.run("1100", "samples", fold=5)
    out, page = forge.report()
    (verdict,) = read_csv(out / "tables/verdict.csv")
    rows = read_csv(out / "tables/seedlings-classifiers.csv")
    assert {row["Classifier"]: float(row["Macro accuracy (%)"]) for row in rows} == {
        "net (fold 0; seed 0)": 75,
        "net (fold 5; seed 0)": float(verdict["Real alone"]),
        "net + synthetic (cut-outs)": float(verdict["With synthetic"]),
    }
    assert "Published" not in page and "Table 3" not in page


@pytest.mark.parametrize("content", ["", "{}", "[]", '{"format": 2, "metr', "\0\xff"])
@pytest.mark.parametrize("name", ["results.json", "config.yaml"])
def test_a_damaged_record_costs_only_its_own_run(forge, name, content):
    forge.pairs([0.1, 0.11, 0.12, 0.11])
    (forge.runs / "run08" / name).write_text(content)
    (forge.runs / "jobs.json").write_text(content)
    runs, problems = find_runs(forge.runs, skip=forge.runs.parent)
    assert list(problems) == ["run08"] and name in problems["run08"]
    assert findings(runs)[0].verdict == "helped"


def test_names_stay_text(forge):
    forge.run(EVEN, "tiles", tested_on=r"<script>\input{x}")
    out, page = forge.report()
    assert "<script>" not in page
    assert r"\textbackslash{}input\{x\}" in (out / "tables/verdict.tex").read_text()
    table = Table("t", "T", "", [{"Name": "=SUM(A1)", "Score": Measure(-1.5, 0.5)}])
    assert table.csv() == "Name,Score,Score ±\n'=SUM(A1),-1.5,0.5\n"
