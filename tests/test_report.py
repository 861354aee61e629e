"""Reports on real runs, and the studies from end to end."""

import re
import shutil
from pathlib import Path

import pytest
from helpers import refusal, results, run, succeed

from plantsynth.common.files import read_csv, read_json, write_json
from plantsynth.report.ablation import ablation_exhibits, earlier_weights_changes, with_latest
from plantsynth.report.ratings import rating_sheets
from plantsynth.report.records import Run, find_runs
from plantsynth.report.seedling_claims import claim_exhibits
from plantsynth.report.variants import Variant
from plantsynth.runs.folder import read_config

ONE_ROUND = "budget.rounds=1"


def report(runs, *extra):
    out = runs.parent / "report"
    succeed("task=report", f"runs={runs}", f"out={out}", *extra)
    return out


def test_a_users_own_runs_are_reported_in_plain_words(trained, tmp_path):
    for name in ("cyclegan", "unet", "judge", "wacgan_info"):
        shutil.copytree(trained(name), tmp_path / "runs" / name)
    changes = {
        "cyclegan": {"test/fid_flat": 1.0, "test/fid_floor": 2.0},
        "judge": {"judge/accuracy/rosette": 0.5},
        "wacgan_info": {"judge/accuracy/rosette": 0.9},
    }
    for name, metrics in changes.items():
        record = results(tmp_path / "runs" / name)
        record["metrics"] |= metrics
        write_json(tmp_path / "runs" / name / "results.json", record)
    (tmp_path / "runs/wacgan_info/figures/confusion.csv").write_text("")
    (tmp_path / "runs/wacgan_info/figures/samples.png").write_text("")
    out = report(tmp_path / "runs")
    text = re.sub(r'src="[^"]*"', "", (out / "index.html").read_text())
    assert not re.search(r"Table \d|Figure \d|Published|Wn|Wgs|paper|mIoU", text)
    assert "unreliable" in read_csv(out / "tables/root-generators.csv")[0]["Caution"]
    rows = {row["Class"]: row for row in read_csv(out / "tables/seedlings-recognition.csv")}
    assert "more often than real" in rows["rosette"]["Caution"]


def test_the_usefulness_study_ends_in_an_interval(roots, soils, tmp_path):
    words = "study=usefulness", "experiment=unet", "preset=tiny", "logger=csv", "data.folds=2"
    words += f"data.root={roots}", f"soils={soils}", "data.train_share=0.5"
    succeed(*words, ONE_ROUND, f"out={tmp_path}")
    (row,) = read_csv(tmp_path / "report/tables/verdict.csv")
    assert (row["Pairs"], row["Test groups"]) == ("2", "15")
    assert float(row["95% interval from"]) <= float(row["Difference"])


@pytest.fixture
def rated(trained, tmp_path):
    runs = tmp_path / "runs"
    shutil.copytree(trained("cyclegan"), runs / "secret-name")
    (code,) = rating_sheets(find_runs(runs, skip=tmp_path)[0])
    (tmp_path / "ratings").mkdir()
    return runs, code, tmp_path / "ratings"


def test_ratings_as_spreadsheets_save_them(rated):
    runs, code, folder = rated
    assert not (report(runs) / "tables/root-ratings.csv").exists()
    header = "rater,sheet,background,variety,joins,cut,shadow"
    (folder / "a.csv").write_text(f"{header}\na,{code},1,2,3,2,1\n")
    lines = "\ufeffMy ratings;;", header.title().replace(",", ";"), f"b;{code};1;2,5;1;0;0", ";;;"
    (folder / "b.CSV").write_text("\r\n".join(lines))
    out = report(runs, f"ratings={folder}")
    (row,) = read_csv(out / "tables/root-ratings.csv")
    assert (row["Generator"], row["Raters"], float(row["Total"])) == ("cyclegan model1", "2", 6.75)
    page = (out / "rate.html").read_text()
    assert code in page and "model1" not in page and "secret-name" not in page

    (folder / "c.csv").write_text(f"{header}\nc,{code},1,4,3,2,1\n")
    message = refusal("task=report", f"runs={runs}", f"ratings={folder}", f"out={out}")
    assert "c.csv, line 2: variety is '4'" in message


def generator(kid, seed, steps=9, **switches):
    config = {"generator": {"skips": False, "downsamplings": 2} | switches, "seed": seed}
    scores = {"test/kid": kid, "test/kid_flat": 0.5, "test/kid_floor": 0.0}
    content = {"metrics": scores, "data": {}, "training": {"steps": steps}}
    return Run(Path(), "", config | {"inputs": {}}, content)


def test_lowest_loss_weights_face_their_own_training_unless_they_are_its_latest():
    latest = [generator(0.1, 0), generator(0.2, 1), generator(0.4, 0, skips=True)]
    best = [generator(0.35, 0, steps=3), generator(0.2, 1)]
    assert earlier_weights_changes(with_latest(best, latest)) == pytest.approx([0.25])


def test_a_switch_is_judged_on_pairs_that_differ_in_it_alone():
    kids = {"plain": (0.30, 0.40), "skips": (0.20, 0.29), "deep": (0.35, 0.37)}
    switches = {"plain": {}, "skips": {"skips": True}, "deep": {"downsamplings": 4}}
    table, _ = ablation_exhibits(
        [
            Variant(name, [generator(kid, seed, **switches[name]) for seed, kid in enumerate(pair)])
            for name, pair in kids.items()
        ]
    )
    assert [(row["Pairs"], row["Effect"]) for row in table.rows] == [
        (2, "helps"),
        (2, "cannot tell"),
    ]
    # Student's t is 12.706 for two values, and their standard error is half of their distance.
    assert table.rows[0]["KID"][:2] == pytest.approx((-0.105, 12.706 * 0.005), abs=1e-4)


def test_info_codes_are_judged_on_pairs_that_trained_on_the_same_images():
    def series(name, accuracies, codes, **data):
        config = {"model": {"info_codes": codes}, "data": data, "seed": 0, "inputs": {}}
        contents = [
            {"metrics": {"judge/macro_accuracy": accuracy}, "data": {"split": split}}
            for split, accuracy in accuracies.items()
        ]
        trained = {"training": {"steps": 9}}
        return Variant(name, [Run(Path(), "", config, trained | each) for each in contents])

    info, plain = series("info", {1: 0.8, 2: 0.7, 3: 0.1}, 2), series("plain", {2: 0.4, 1: 0.7}, 0)
    (table,) = claim_exhibits([info, plain, series("sizes", {1: 0.9}, 2, framing="random_size")])
    (row,) = (row for row in table.rows if "against" in row["Generator"])
    assert (row["Generator"], row["Runs"]) == ("info, against plain", 2)
    assert row["Mean"][:2] == pytest.approx((20, 12.706 * 10), abs=0.01)


def test_the_root_study(roots, soils, other_roots, tmp_path):
    words = "study=roots", "preset=tiny", "logger=csv", f"data.root={roots}", f"soils={soils}"
    fewer = "study.folds=[1]", "study.generators=[model1,at_model3]", "study.opacities=[0,0.9]"
    words += "budget.steps=2", ONE_ROUND
    succeed(*words, *fewer, f"test={other_roots}", f"out={tmp_path}")
    tables = {file.stem for file in (tmp_path / "report/tables").glob("*.tex")}
    assert tables == {"verdict", *(f"roots-table{number}" for number in (2, 4, 5, 6, 7, 8))}
    rows = read_csv(tmp_path / "report/tables/roots-table8.csv")
    assert len(rows) == 6 * 3
    (row,) = (r for r in rows if r["Weights"] == "Wn + Wgn" and r["Tested on"].endswith("other"))
    measured = results(tmp_path / "other-soil/Wn-Wgn-fold1")["metrics"]["test/miou"]
    assert float(row["mIoU"]) == pytest.approx(100 * measured)
    verdicts = read_csv(tmp_path / "report/tables/verdict.csv")
    assert not any("synthetic" in row["Tested on"] for row in verdicts)
    assert [row["Pairs"] for row in verdicts] == ["1"] * 8


def test_the_seedling_study_reports_a_failure_and_what_needed_it(plants, tmp_path):
    words = "study=seedlings", "preset=tiny", "logger=csv", f"data.root={plants}"
    words += "study.splits=[1]", ONE_ROUND
    parts = "study.parts=[generators,usefulness,guidance,sizes]", "study.guidances=[1,2]"
    broken = "study.jobs.wacgan.data.size=40", "study.jobs.generate.min_confidence=2"
    assert run(*words, *parts, *broken, f"out={tmp_path}").exit_code == 1
    problems = results(tmp_path / "report")["data"]["problems"]
    assert "data.size=40" in problems["wacgan/split1"]
    assert problems["samples-only/split1"] == "failed: needs samples/split1"

    succeed(*words, *parts, f"out={tmp_path}")
    assert read_json(tmp_path / "jobs.json")["wacgan_info/split1"]["status"] == "already done"
    assert not results(tmp_path / "report")["data"]["problems"]
    mean = read_csv(tmp_path / "report/tables/seedlings-table3.csv")[-2]
    measured = results(tmp_path / "wacgan/split1")["metrics"]["judge/macro_accuracy"]
    assert float(mean["Samples: wacgan"]) == pytest.approx(100 * measured)
    claims = read_csv(tmp_path / "report/tables/seedlings-claims.csv")
    (change,) = (row["Mean"] for row in claims if row["Figure"] == "Change in accuracy")
    with_codes = results(tmp_path / "wacgan_info/split1")["metrics"]["judge/macro_accuracy"]
    assert float(change) == pytest.approx(100 * (with_codes - measured))
    verdicts = read_csv(tmp_path / "report/tables/verdict.csv")
    assert [row["Pairs"] for row in verdicts] == ["1"] * 4
    assert "judge on synthetic (seedling_flow, guidance 2)" in [
        r["Training data"] for r in verdicts
    ]
    rows = {row["Run"]: row for row in read_csv(tmp_path / "report/tables/seedlings-controls.csv")}
    measured = results(tmp_path / "seedling_flow/split1")["metrics"]["controls/size/size"]
    assert float(rows["seedling_flow/split1"]["size with size"]) == pytest.approx(measured)
    assert read_config(tmp_path / "sizes/split1")["data"]["framing"] == "random_size"
    assert (tmp_path / "report/figures/guidance-0.png").exists()
