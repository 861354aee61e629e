"""The root paper's subjective score: the sheets to be rated, and the table from raters' files."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from plantsynth.common.errors import UserError
from plantsynth.common.files import file_digest
from plantsynth.data.images import Pixels
from plantsynth.data.listing import is_clutter
from plantsynth.report import published
from plantsynth.report.records import Run
from plantsynth.report.roots import root_generators
from plantsynth.report.tables import Measure, Row, Table, summarised
from plantsynth.report.variants import Variant


class Criterion(NamedTuple):
    key: str
    most: int
    question: str


CRITERIA = (
    Criterion("background", 1, "Top row: is the background black? 0 no, 1 yes."),
    Criterion("variety", 3, "Top row: does a root's texture repeat itself? 0 much, 3 not at all."),
    Criterion("joins", 3, "Lower left: can you tell the tiles apart? 0 easily, 3 not at all."),
    Criterion("cut", 2, "Lower middle: is background left around the roots? 0 much, 2 hardly any."),
    Criterion("shadow", 1, "Lower right: do the roots sit naturally in the soil? 0 no, 1 yes."),
)


class Sheet(NamedTuple):
    pixels: Pixels
    variant: Variant


def rating_sheets(runs: Sequence[Run]) -> dict[str, Sheet]:
    """One for each generator, under a code that gives nothing away."""
    sheets = {}
    for variant in root_generators(runs):
        if (pixels := variant.runs[0].picture("rating")) is not None:
            digest = file_digest(variant.runs[0].path / "figures" / "rating.png")
            sheets[f"sheet-{digest[:8]}"] = Sheet(pixels, variant)
    return dict(sorted(sheets.items()))


def ratings_table(folder: Path, sheets: Mapping[str, Sheet]) -> Table:
    files = [folder] if folder.is_file() else sorted(folder.rglob("*.[cC][sS][vV]"))
    files = [file for file in files if not is_clutter(file.name)]
    given: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for file in files:
        for where, rater, code, scores in _read(file):
            if code not in sheets:
                raise UserError(f"{where}: {code} is not a sheet of these runs")
            if given[code].setdefault(rater, scores) != scores:
                raise UserError(f"{where}: {rater} has given {code} other scores elsewhere")
    if not given:
        raise UserError(f"ratings={folder} holds no ratings")
    rows = []
    for code in sorted(given, key=lambda code: sheets[code].variant.name):
        variant, answers = sheets[code].variant, list(given[code].values())
        row: Row = {"Generator": variant.name, "Raters": len(answers)}
        for criterion, values in zip(CRITERIA, zip(*answers, strict=True), strict=True):
            row[f"{criterion.key.title()} (0–{criterion.most})"] = summarised(values, digits=2)
        row["Total"] = summarised([sum(scores) for scores in answers], digits=2)
        theirs = published.SUBJECTIVE.get(variant.name) if variant.runs[0].is_paper else None
        rows.append(row | {"Published total": Measure(theirs, digits=2) if theirs else None})
    title, note = "Subjective score, out of 10", "± is the standard deviation over raters."
    if any(sheets[code].variant.runs[0].is_paper for code in given):
        return Table("roots-table3", f"Table 3. {title}", f"{note} {published.NOTE}", rows)
    return Table("root-ratings", title, note, rows)


def _read(file: Path) -> Iterator[tuple[str, str, str, list[float]]]:
    """Reads past what spreadsheets add: titles, other separators, decimal commas, empty rows."""
    lines = file.read_text("utf-8-sig", errors="replace").splitlines()
    wanted = ["rater", "sheet", *(criterion.key for criterion in CRITERIA)]
    headers = (n for n, line in enumerate(lines) if all(name in line.lower() for name in wanted))
    if (start := next(headers, None)) is None:
        raise UserError(f"{file} needs the columns {', '.join(wanted)}; save it as CSV in UTF-8")
    separator = max(",;\t|", key=lines[start].count)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    header = [name.strip().lower() for name in next(reader)]
    for cells in reader:
        row = dict(zip(header, (" ".join(cell.split()) for cell in cells), strict=False))
        where = f"{file}, line {start + reader.line_num}"
        answers = [row.get(criterion.key, "") for criterion in CRITERIA]
        if not any(answers):
            continue
        for criterion, answer in zip(CRITERIA, answers, strict=True):
            is_number = re.fullmatch(r"\d+([.,]\d*)?", answer)
            if not is_number or float(answer.replace(",", ".")) > criterion.most:
                raise UserError(
                    f"{where}: {criterion.key} is '{answer}', not 0 to {criterion.most}"
                )
        scores = [float(answer.replace(",", ".")) for answer in answers]
        yield where, row.get("rater") or file.stem, row.get("sheet", "").lower(), scores
