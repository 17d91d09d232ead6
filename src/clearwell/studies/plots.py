"""The kinds of figure that studies draw."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from clearwell.arrays import Floats, Ints
from clearwell.language import say, translate
from clearwell.report.chart_style import mark_dates
from clearwell.report.charts import BLUE, COLOURS, INK, find_gaps, thin_keeping_worst
from clearwell.studies.figure import Figure

Points = tuple[Floats, Floats]  # x and y

_MAX_POINTS = 1000  # of one series
_MAX_LABEL = 44  # characters
_GAP = 1.5  # of the usual spacing: a longer one breaks a line
_MAX_MARKED = 20  # points of a curve that each get a dot
_WIDE_SPREAD = 4  # of the largest error to the least, above which they are drawn by ratio


def plot_curves(
    name: str, caption: str, curves: Mapping[str, Points], xlabel: str, ylabel: str, *, log: bool = False
) -> Figure:
    def draw(axes: Axes) -> None:
        for (label, (x, y)), colour in zip(curves.items(), cycle(COLOURS)):
            kept, marker = _thin(len(x)), "o" if len(x) <= _MAX_MARKED else ""
            axes.plot(x[kept], y[kept], color=colour, linewidth=1.4, marker=marker, label=_shorten(label))
        axes.set(xlabel=translate(xlabel), ylabel=translate(ylabel))
        if log:
            axes.set_yscale("log")
            _mark_ratios(axes, "y")

    return Figure(name, caption, draw)


def plot_series(
    caption: str,
    times: Ints,
    measured: Floats,
    predictions: Mapping[str, Floats],
    ylabel: str,
    *,
    timed: bool,
) -> Figure:
    """Measured values as dots, and each model as a line that stops at gaps."""
    x = times.astype("datetime64[us]") if timed else times + 1
    gaps = find_gaps(times, _GAP)

    def draw(axes: Axes) -> None:
        for (label, values), colour in zip(predictions.items(), cycle(COLOURS)):
            broken = np.insert(x, gaps, x[gaps]), np.insert(values, gaps, np.nan)
            axes.plot(*broken, ".-", color=colour, linewidth=1.2, markersize=3, label=_shorten(label))
        axes.plot(
            x, measured, "o", color=INK, markersize=4, markeredgewidth=0, label=translate(say("Measured"))
        )
        axes.set(xlabel=translate(say("Time") if timed else say("Row")), ylabel=translate(ylabel))
        if timed:
            mark_dates(axes)

    return Figure("predictions", caption, draw)


def plot_parity(caption: str, pairs: Mapping[str, Points], xlabel: str, ylabel: str) -> Figure:
    """Each series against the diagonal. A long one is thinned, but keeps its worst points."""
    every = np.concatenate([values for pair in pairs.values() for values in pair])
    ends = [every.min(), every.max()]

    def draw(axes: Axes) -> None:
        axes.plot(ends, ends, color=INK, linewidth=0.8)
        for (label, (x, y)), colour in zip(pairs.items(), cycle(COLOURS)):
            kept = thin_keeping_worst(y - x)
            axes.plot(x[kept], y[kept], "o", color=colour, alpha=0.55, ms=5, mew=0, label=_shorten(label))
        axes.set(xlabel=translate(xlabel), ylabel=translate(ylabel))

    longest = min(max(map(len, pairs)), _MAX_LABEL)
    return Figure("parity", caption, draw, (5.2 + 0.08 * longest, 4.4))


def plot_errors(caption: str, errors: Mapping[str, Sequence[float]], xlabel: str) -> Figure:
    """A row of dots for each model, with a bar at their mean."""
    every = np.concatenate(list(errors.values()))

    def draw(axes: Axes) -> None:
        for row, values in enumerate(errors.values()):
            axes.plot(values, [row] * len(values), "o", color=BLUE, alpha=0.5, markeredgewidth=0)
            axes.plot([np.mean(values)], [row], "|", color=INK, markersize=12)
        axes.lines[0].set_label(translate(say("One run")))
        axes.lines[1].set_label(translate(say("Their mean")))
        if 0 < _WIDE_SPREAD * every.min() < every.max():
            axes.set_xscale("log")
            _mark_ratios(axes, "x")
        axes.set_yticks(range(len(errors)), map(_shorten, errors))
        axes.set(xlabel=translate(xlabel), ylim=(len(errors) - 0.4, -0.6))

    return Figure("errors", caption, draw, (9.6, 0.8 + 0.24 * len(errors)))


def _mark_ratios(axes: Axes, which: str) -> None:
    """Plain numbers on a logarithmic axis: at 1, 2 and 5, unless it spans over three decades."""
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 1e3 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.minorticks_off()


def _thin(count: int) -> Ints:
    return np.unique(np.linspace(0, count - 1, min(count, _MAX_POINTS)).astype(np.int64))


def _shorten(label: str) -> str:
    """Matplotlib leaves a label that starts with an underscore out of its legend."""
    label = translate(label).lstrip("_")
    return label if len(label) <= _MAX_LABEL else f"{label[:20]}…{label[-23:]}"
