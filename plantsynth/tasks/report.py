"""`task=report`: one page that says what a folder of runs shows."""

import base64
import io
import shutil
from pathlib import Path
from typing import Any

import jinja2
from omegaconf import DictConfig
from PIL import Image

from plantsynth.common.files import write_text
from plantsynth.common.progress import say
from plantsynth.data.images import Pixels, read_rgb, write_image
from plantsynth.report.ratings import CRITERIA, rating_sheets, ratings_table
from plantsynth.report.records import find_runs, noted
from plantsynth.report.roots import root_exhibits
from plantsynth.report.seedlings import seedling_exhibits
from plantsynth.report.tables import Exhibit, Table
from plantsynth.report.verdict import findings, headline, verdict_table
from plantsynth.runs.folder import RunFolder


def report(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    root = Path(config.runs)
    runs, problems = find_runs(root, skip=run.path.resolve())
    found, sheets = findings(runs), rating_sheets(runs)
    rated = [ratings_table(Path(config.ratings), sheets)] if config.ratings else []
    sections: dict[str, list[Exhibit]] = {
        "Evidence": [verdict_table(found)] if found else [],
        "Seedlings": list(seedling_exhibits(runs)),
        "Roots": [*root_exhibits(runs), *rated],
    }

    run.begin()
    for stale in ("tables", "figures"):
        shutil.rmtree(run.path / stale, ignore_errors=True)
    for exhibit in (each for section in sections.values() for each in section):
        if isinstance(exhibit, Table):
            write_text(run.path / "tables" / f"{exhibit.name}.csv", exhibit.csv())
            write_text(run.path / "tables" / f"{exhibit.name}.tex", exhibit.latex())
        else:
            write_image(run.figures / f"{exhibit.name}.png", exhibit.pixels)
    if sheets:
        pictures = {code: read_rgb(sheet.file) for code, sheet in sheets.items()}
        _write_page(run.path / "rate.html", sheets=pictures, criteria=CRITERIA)
    presets = ", ".join(sorted({each.config["preset"]["name"] for each in runs if each.role}))
    _write_page(
        run.path / "index.html",
        folder=root.resolve().name,
        runs=len(runs),
        conditions=f"Preset: {presets}. Hardware: {noted(runs, 'hardware')}." if presets else "",
        headline=headline(found),
        findings=found,
        sections=sections,
        problems=problems,
        unrated=sheets and not rated,
    )
    say(f"{headline(found)}\nOpen {run.path / 'index.html'}")
    return {"data": {"runs": len(runs), "problems": problems}, "verdict": headline(found)}


def _write_page(path: Path, **content: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("plantsynth.report", ""), autoescape=True
    )
    pages.filters["inline"] = _data_address
    write_text(path, pages.get_template(path.name).render(content))


def _data_address(pixels: Pixels) -> str:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
