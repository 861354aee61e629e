"""The seedling paper's numbering for Table 3 and Figures 3 to 5, and its published values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from plantsynth.report import published
from plantsynth.report.records import Run
from plantsynth.report.seedling_claims import claim_exhibits
from plantsynth.report.seedlings import RECOGNITION, seedling_exhibits, seedling_generators
from plantsynth.report.tables import Exhibit, Table

FIGURES = {"traversal": 3, "confusion": 4, "filtering": 5}


def seedling_paper_exhibits(runs: Sequence[Run]) -> Iterator[Exhibit]:
    yield from claim_exhibits(seedling_generators(runs))
    for exhibit in seedling_exhibits(runs):
        if isinstance(exhibit, Table) and exhibit.name == RECOGNITION:
            yield _table3(exhibit)
        elif number := FIGURES.get(exhibit.name.partition("-")[0]):
            yield replace(exhibit, title=f"Figure {number}. {exhibit.title}")
        else:
            yield exhibit


def _table3(table: Table) -> Table:
    table = replace(table, name="seedlings-table3", title=f"Table 3. {table.title}")
    if not set(published.SEEDLINGS) <= {row["Class"] for row in table.rows}:
        return table  # of other plants than the paper's
    headings = "Published: real", "Published: WacGAN-info"
    rows = [
        row | dict(zip(headings, published.SEEDLINGS.get(str(row["Class"]), ()), strict=False))
        for row in table.rows
    ]
    return replace(table, rows=rows, note=f"{table.note} {published.NOTE}")
