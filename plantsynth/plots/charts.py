"""Plots, as pictures. Callbacks and reports draw the same ones."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from plantsynth.data.images import Pixels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Curve = Sequence[Mapping[str, float]]
MOST_LABELLED_CLASSES = 25


def confusion_chart(counts: NDArray[Any], names: Sequence[str], title: str) -> Pixels:
    """Each row as percentages of its true class."""
    shares = 100 * counts / counts.sum(1, keepdims=True).clip(min=1)
    side = min(12, 3 + 0.4 * len(names))
    figure = _figure(side + 0.6, side)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    axes.set(xlabel="recognised as (%)", ylabel="true or intended", title=title)
    if len(names) <= MOST_LABELLED_CLASSES:
        places = range(len(names))
        axes.set_xticks(places, names, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(places, names, parse_math=False)
        for (row, column), share in np.ndenumerate(shares):
            style = {"color": "white" if share > 55 else "black", "size": 8, "in_layout": False}
            axes.text(column, row, f"{share:.1f}", style, ha="center", va="center")
    return _pixels(figure)


def filtering_chart(curves: Mapping[str, Sequence[Curve]]) -> Pixels:
    """For each name the mean of its curves, with their range shaded."""
    figure = _figure(9, 3.6)
    panels = {"accuracy": "judge's macro accuracy (%)", "kept": "samples kept (%)"}
    for axes, (column, label) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, runs in curves.items():
            thresholds = [point["threshold"] for point in runs[0]]
            values = 100 * np.ma.masked_invalid([[point[column] for point in run] for run in runs])
            axes.plot(thresholds, values.mean(0), marker=".", label=name)
            axes.fill_between(thresholds, values.min(0), values.max(0), alpha=0.15)
        axes.set(xlabel="least confidence kept", ylabel=label, xlim=(0, 1), ylim=(0, 102))
        axes.grid(alpha=0.3)
    figure.axes[1].legend(loc="best")
    return _pixels(figure)


def line_chart(x: Sequence[float], lines: Mapping[str, Sequence[float]], x_label: str) -> Pixels:
    figure = _figure(6.5, 4)
    axes = figure.subplots()
    for name, values in lines.items():
        axes.plot(x, values, marker="o", label=name)
    axes.set_xlabel(x_label)
    axes.grid(alpha=0.3)
    axes.legend()
    return _pixels(figure)


def interval_chart(
    estimates: Mapping[str, tuple[float, float]], marks: Mapping[str, float], label: str
) -> Pixels:
    """A row for each value and its margin, the lowest on top, and a line for each mark."""
    figure = _figure(7, 1.4 + 0.27 * len(estimates))
    axes = figure.subplots()
    names = sorted(estimates, key=lambda name: estimates[name], reverse=True)
    values, margins = np.nan_to_num([estimates[name] for name in names], posinf=0).T
    axes.errorbar(values, range(len(names)), xerr=margins, fmt="o", capsize=3)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    for number, (name, value) in enumerate(marks.items(), 1):
        axes.axvline(value, color=f"C{number}", linestyle="--", label=name)
    axes.set_xlabel(label)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper right", ncols=2)
    return _pixels(figure)


def length_chart(
    true: Sequence[float], predicted: Sequence[float], correlation: float, bias: float
) -> Pixels:
    """One point for each image. A score that is NaN is left out of the title."""
    figure = _figure(4.6, 4.6)
    axes = figure.subplots()
    limits = 0, 1.05 * max(*true, *predicted, 1)
    axes.plot(limits, limits, color="grey", linewidth=1, label="equal")
    axes.scatter(true, predicted, alpha=0.7, clip_on=False, label="an image")
    scores = {f"r = {correlation:.3f}": correlation, f"bias {bias:+.1%}": bias}
    title = ", ".join(text for text, value in scores.items() if np.isfinite(value))
    axes.set(xlim=limits, ylim=limits, aspect="equal", title=title)
    axes.set(xlabel="labelled root length (px)", ylabel="predicted root length (px)")
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    return _pixels(figure)


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure  # slow to import, and most commands draw no chart

    return Figure((width, height), dpi=110, layout="constrained")


def _pixels(figure: "Figure") -> Pixels:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
