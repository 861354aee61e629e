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
from plantsynth.data.images import Pixels, write_image
from plantsynth.report.ratings import CRITERIA, rating_sheets, ratings_table
from plantsynth.report.records import find_runs, noted
from plantsynth.report.root_paper import root_paper_exhibits
from plantsynth.report.roots import root_exhibits
from plantsynth.report.seedling_paper import seedling_paper_exhibits
from plantsynth.report.seedlings import seedling_exhibits
from plantsynth.report.tables import Exhibit, Table
from plantsynth.report.verdict import findings, headline, verdict_table
from plantsynth.runs.folder import RunFolder


def report(config: DictConfig, run: RunFolder) -> dict[str, Any]:
    root = Path(config.runs)
    runs, problems = find_runs(root, skip=run.path.resolve())
    found, sheets = findings(runs), rating_sheets(runs)
    rated = [ratings_table(Path(config.ratings), sheets)] if config.ratings else []
    papers, own = ([each for each in runs if each.is_paper == side] for side in (True, False))
    sections: dict[str, list[Exhibit]] = {
        "Evidence": [verdict_table(found)] if found else [],
        "Roots": list(root_exhibits(own)),
        "Seedlings": list(seedling_exhibits(own)),
        "The root paper": list(root_paper_exhibits(papers)),
        "The seedling paper": list(seedling_paper_exhibits(papers)),
        "Ratings": list(rated),
    }

    run.begin()
    for stale in ("tables", "figures"):
        shutil.rmtree(run.path / stale, ignore_errors=True)
    for name, exhibit in _by_file_name(sections).items():
        if isinstance(exhibit, Table):
            write_text(run.path / "tables" / f"{name}.csv", exhibit.csv())
            write_text(run.path / "tables" / f"{name}.tex", exhibit.latex())
        else:
            write_image(run.figures / f"{name}.png", exhibit.pixels)
    if sheets:
        pictures = {code: sheet.pixels for code, sheet in sheets.items()}
        _write_page(run.path / "rate.html", sheets=pictures, criteria=CRITERIA)
    presets = ", ".join(sorted({each.training["labels"]["preset"] for each in runs if each.role}))
    _write_page(
        run.path / "index.html",
        folder=root.resolve().name,
        runs=len(runs),
        conditions=f"Preset: {presets}. Hardware: {noted(runs, 'hardware')}." if presets else "",
        headline=headline(found),
        findings=found,
        sections=sections,
        problems=problems,
        unrated=not rated and any(sheet.variant.runs[0].is_paper for sheet in sheets.values()),
    )
    lines = [f"  {f.verdict}: {f.variant}, on {f.test_set}: {f.reason}" for f in found]
    say("\n".join([headline(found), *lines, f"Open {run.path / 'index.html'}"]))
    return {"data": {"runs": len(runs), "problems": problems}, "verdict": headline(found)}


def _by_file_name(sections: dict[str, list[Exhibit]]) -> dict[str, Exhibit]:
    """A paper's study and a user's own runs, in one folder, can have exhibits of one name."""
    named: dict[str, Exhibit] = {}
    for exhibit in (each for section in sections.values() for each in section):
        named[f"{exhibit.name}-paper" if exhibit.name in named else exhibit.name] = exhibit
    return named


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
