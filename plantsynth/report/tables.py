"""Tables of measured values, and their CSV and LaTeX forms."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from plantsynth.common.files import csv_text
from plantsynth.data.images import Pixels

LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "−": "$-$", "–": "--", "×": r"$\times$", "*": "{*}", "\n": " "}
)


class Measure(NamedTuple):
    value: float
    spread: float | None = None
    digits: int = 1

    def __str__(self) -> str:
        text = f"{self.value:z.{self.digits}f}".replace("-", "−")
        is_known = self.spread is not None and math.isfinite(self.spread)
        return f"{text} ± {self.spread:.{self.digits}f}" if is_known else text


Cell = str | int | Measure | None
Row = dict[str, Cell]


def summarised(values: Sequence[float], factor: float = 1, digits: int = 1) -> Measure | None:
    """The mean and standard deviation."""
    if not values:
        return None
    spread = factor * statistics.stdev(values) if len(values) > 1 else None
    return Measure(factor * statistics.fmean(values), spread, digits)


@dataclass(frozen=True)
class Table:
    """A table of a report.

    Args:
        name: The stem of its files.
        title: Its heading.
        note: The text below it.
        rows: Cells by column. A row need not have every column.
    """

    name: str
    title: str
    note: str
    rows: list[Row]

    @property
    def columns(self) -> list[str]:
        """Those with anything in them."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) is not None for row in self.rows)]

    def has_words(self, column: str) -> bool:
        return any(isinstance(row.get(column), str) for row in self.rows)

    def texts(self) -> list[list[str]]:
        cells = [[row.get(name) for name in self.columns] for row in self.rows]
        return [["–" if cell is None else str(cell) for cell in row] for row in cells]

    def csv(self) -> str:
        """A spread gets a column of its own, so that every number stays a number."""
        flat: list[dict[str, object]] = [{} for _ in self.rows]
        for name in self.columns:
            cells = [row.get(name) for row in self.rows]
            has_spread = any(isinstance(c, Measure) and c.spread is not None for c in cells)
            for row, cell in zip(flat, cells, strict=True):
                row[name] = cell.value if isinstance(cell, Measure) else cell
                if has_spread:
                    row[f"{name} ±"] = cell.spread if isinstance(cell, Measure) else None
        return csv_text([flat[0].keys(), *(row.values() for row in flat)])

    def latex(self) -> str:
        """Needs the booktabs package."""
        head, *body = (
            " & ".join(text.translate(LATEX) for text in row) + r" \\"
            for row in (self.columns, *self.texts())
        )
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{f'{self.title}. {self.note}'.translate(LATEX)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Picture:
    """A figure of a report.

    Args:
        name: The stem of its file.
        title: Its heading.
        note: The text below it.
        pixels: The figure.
    """

    name: str
    title: str
    note: str
    pixels: Pixels = field(repr=False)


Exhibit = Table | Picture
