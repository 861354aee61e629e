"""Both studies from end to end, and the rules by which a report reaches its verdict."""

import json
import shutil

import pytest
import yaml
from helpers import refusal, results, run, succeed

from plantsynth.common.files import read_csv, read_json
from plantsynth.report.ratings import rating_sheets
from plantsynth.report.records import find_runs
from plantsynth.report.tables import Measure, Table


def report(runs, *extra):
    out = runs.parent / "report"
    succeed("task=report", f"runs={runs}", f"out={out}", *extra)
    return out


@pytest.fixture
def forge(trained, tmp_path):
    """Writes a copy of a segmenter's records with another fold, score or setting."""

    def write(fold, dice, synthetic=None, steps=60, **data):
        folder = tmp_path / "runs" / f"{'mixed' if synthetic else 'real'}{fold}"
        config = yaml.safe_load((trained("unet") / "config.yaml").read_text())
        config |= {"fold": fold, "out": str(folder), "data": config["data"] | data}
        record = results(trained("unet"))
        record["metrics"]["test/root_dice"], record["training"]["steps"] = dice, steps
        record["data"]["synthetic"] = synthetic
        folder.mkdir(parents=True)
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        (folder / "results.json").write_text(json.dumps(record))
        shutil.copy(trained("unet") / "splits.json", folder)
        return folder.parent

    return write


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([0.02, 0.03, 0.04], "helped"),
        ([-0.02, -0.03, -0.04], "hurt"),
        ([0.01, 0.03, 0.05], "cannot tell"),
        ([0.3], "cannot tell"),
    ],
)
def test_the_verdict_follows_the_paired_interval(forge, gains, verdict):
    for fold, gain in enumerate(gains):
        forge(fold, 0.3 + 0.2 * fold)
        runs = forge(fold, 0.3 + 0.2 * fold + gain, "cut-outs")
    (row,) = read_csv(report(runs) / "tables/verdict.csv")
    assert row["Verdict"] == verdict
    if verdict == "helped":  # t(0.975, 2) = 4.303, and the standard error is 1 / √3
        assert float(row["Difference"]) == pytest.approx(3)
        assert float(row["Difference ±"]) == pytest.approx(4.303 / 3**0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("control", "reason"),
    [
        ({"steps": 30}, "different numbers of steps"),
        ({"augment": "turns"}, "lacks strong augmentation"),
        ({"tile": 64}, "no run without synthetic data"),
    ],
)
def test_an_unfair_control_gives_no_verdict(forge, control, reason):
    for fold in range(3):
        forge(fold, 0.3, **control)
        runs = forge(fold, 0.6 + fold / 100, "cut-outs")
    page = (report(runs) / "index.html").read_text()
    assert "<h1>Cannot tell" in page and reason in page


def test_names_stay_text(forge):
    out = report(forge(0, 0.5, r"<script>\input{x}"))
    assert "<script>" not in (out / "index.html").read_text()
    assert r"\textbackslash{}input\{x\}" in (out / "tables/verdict.tex").read_text()
    table = Table("t", "T", "", [{"Name": "=SUM(A1)", "Score": Measure(-1.5, 0.5)}])
    assert table.csv() == "Name,Score,Score ±\n'=SUM(A1),-1.5,0.5\n"


@pytest.fixture
def rated(trained, tmp_path):
    runs = tmp_path / "runs"
    shutil.copytree(trained("cyclegan"), runs / "secret-name")
    (code,) = rating_sheets(find_runs(runs, skip=tmp_path)[0])
    (tmp_path / "ratings").mkdir()
    return runs, code, tmp_path / "ratings"


def test_ratings_as_spreadsheets_save_them(rated):
    runs, code, folder = rated
    assert not (report(runs) / "tables/roots-table3.csv").exists()
    header = "rater,sheet,background,variety,joins,cut,shadow"
    (folder / "a.csv").write_text(f"{header}\na,{code},1,2,3,2,1\n")
    lines = "\ufeffMy ratings;;", header.title().replace(",", ";"), f"b;{code};1;2,5;1;0;0", ";;;"
    (folder / "b.CSV").write_text("\r\n".join(lines))
    out = report(runs, f"ratings={folder}")
    (row,) = read_csv(out / "tables/roots-table3.csv")
    assert (row["Generator"], row["Raters"], float(row["Total"])) == ("model1", "2", 6.75)
    page = (out / "rate.html").read_text()
    assert code in page and "model1" not in page and "secret-name" not in page

    (folder / "c.csv").write_text(f"{header}\nc,{code},1,4,3,2,1\n")
    message = refusal("task=report", f"runs={runs}", f"ratings={folder}", f"out={out}")
    assert "c.csv, line 2: variety is '4'" in message


def test_the_root_study(roots, soils, other_roots, tmp_path):
    words = "study=roots", "preset=tiny", "logger=csv", f"data.root={roots}", f"soils={soils}"
    fewer = "study.folds=[1]", "study.generators=[model1,at_model3]", "study.opacities=[0,0.9]"
    succeed(
        *words, *fewer, f"test={other_roots}", "study.jobs.unet.budget.steps=2", f"out={tmp_path}"
    )
    tables = {file.stem for file in (tmp_path / "report/tables").glob("*.tex")}
    assert tables == {"verdict", *(f"roots-table{number}" for number in (2, 4, 5, 6, 7, 8))}
    rows = read_csv(tmp_path / "report/tables/roots-table8.csv")
    assert len(rows) == 6 * 3
    (row,) = (r for r in rows if r["Weights"] == "Wn + Wgn" and r["Tested on"].endswith("other"))
    measured = results(tmp_path / "other-soil/Wn-Wgn-fold1")["metrics"]["test/miou"]
    assert float(row["mIoU"]) == pytest.approx(100 * measured)
    verdicts = read_csv(tmp_path / "report/tables/verdict.csv")
    assert not any("synthetic" in row["Tested on"] for row in verdicts)
    assert [row["Pairs"] for row in verdicts] == ["1", "1", "1", "0"] * 2


def test_the_seedling_study_reports_a_failure_and_what_needed_it(plants, tmp_path):
    words = (
        "study=seedlings",
        "preset=tiny",
        "logger=csv",
        f"data.root={plants}",
        "study.splits=[1]",
    )
    parts = "study.parts=[generators,usefulness,guidance]", "study.guidances=[1,2]"
    broken = "study.jobs.wacgan.data.size=48", "study.jobs.generate.min_confidence=2"
    assert run(*words, *parts, *broken, f"out={tmp_path}").exit_code == 1
    problems = results(tmp_path / "report")["data"]["problems"]
    assert "data.size=48" in problems["wacgan/split1"]
    assert problems["samples-only/split1"] == "failed: needs samples/split1"

    succeed(*words, *parts, f"out={tmp_path}")
    assert read_json(tmp_path / "jobs.json")["wacgan_info/split1"]["status"] == "already done"
    assert not results(tmp_path / "report")["data"]["problems"]
    mean = read_csv(tmp_path / "report/tables/seedlings-table3.csv")[-2]
    measured = results(tmp_path / "wacgan/split1")["metrics"]["judge/macro_accuracy"]
    assert float(mean["Samples: wacgan"]) == pytest.approx(100 * measured)
    verdicts = read_csv(tmp_path / "report/tables/verdict.csv")
    assert [row["Pairs"] for row in verdicts] == ["1"] * 4
    assert "judge on synthetic (seedling_flow, guidance 2)" in [
        r["Training data"] for r in verdicts
    ]
    assert (tmp_path / "report/figures/guidance-0.png").exists()
