"""Charts as inline SVG. They hold no text of the user's: names and units go in the page around them."""

import io
from collections.abc import Callable, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clearwell.arrays import Floats, Floats32, Ints
from clearwell.language import say, translate
from clearwell.report.chart_style import drawing_in_style, mark_dates
from clearwell.timeutils import DAY

INK, BLUE, RED = "#1d2a35", "#1668a8", "#b3372b"
COLOURS = (BLUE, "#e08a1e", "#3d9970", RED, "#7b5ea7", "#62b6cb", "#8c6d4f", "#d684b5", "#8a9499", "#b5b33a")

_MAX_POINTS = 1500
_GAP = 6  # times the usual spacing
_FEW_POINTS, _MANY_POINTS = 60, 400  # a prediction gets a dot below the first; dots shrink from the second


def chart(
    draw: Callable[[Axes], object], width: float = 9.6, height: float = 3.0, left: float = 0.7
) -> Markup:
    """What `draw` puts on one pair of axes. Sizes are in inches."""
    with drawing_in_style():
        figure = Figure((width, height))
        draw(figure.add_axes((left / width, 0.5 / height, 1 - (left + 0.2) / width, 1 - 0.68 / height)))
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def trend(
    times: Ints,
    measured: Floats,
    prediction: Floats,
    lower: Floats,
    upper: Floats,
    *,
    timed: bool = True,
    limits: Sequence[float | None] = (),
    width: float = 9.6,
) -> Markup:
    """Measured against predicted, with the interval. A long series is thinned, keeping its extremes."""

    def draw(axes: Axes) -> None:
        x = set_time_axis(axes, times, timed=timed)
        starts = find_buckets(len(x))
        gaps = find_gaps(x[starts])
        band = [x[starts], np.fmin.reduceat(lower, starts), np.fmax.reduceat(upper, starts)]
        at, low, high, line = (np.insert(v, gaps, np.nan) for v in (*band, _means(prediction, starts)))
        axes.fill_between(at, low, high, color=BLUE, alpha=0.16, linewidth=0)
        axes.plot(at, line, color=BLUE, linewidth=1.3, marker="." if len(x) < _FEW_POINTS else "")
        for extreme in [np.fmin, np.fmax] if len(starts) < len(x) else [np.fmin]:
            size = 3.5 if len(x) < _MANY_POINTS else 1.6
            axes.plot(
                x[starts],
                extreme.reduceat(measured, starts),
                "o",
                color=INK,
                markersize=size,
                markeredgewidth=0,
            )
        for limit in limits:
            if limit is not None:
                axes.axhline(limit, color=RED, linewidth=1, linestyle="--")

    return chart(draw, width)


def parity(measured: Floats, prediction: Floats) -> Markup:
    def draw(axes: Axes) -> None:
        rows = thin_keeping_worst(prediction - measured)
        ends = [min(measured.min(), prediction.min()), max(measured.max(), prediction.max())]
        axes.plot(ends, ends, color=INK, linewidth=0.8)
        axes.plot(
            measured[rows], prediction[rows], "o", color=BLUE, alpha=0.5, markersize=4, markeredgewidth=0
        )
        axes.set(xlabel=translate(say("Measured")), ylabel=translate(say("Predicted")))

    return chart(draw, 4.6, 4.2, left=0.8)


def shares(times: Ints, weights: Floats32, *, timed: bool) -> Markup:
    """The columns of `weights`, stacked, in the order of `COLOURS`."""

    def draw(axes: Axes) -> None:
        starts = find_buckets(len(times), 200)
        x = set_time_axis(axes, times, timed=timed)[starts]
        axes.stackplot(x, [100 * _means(column, starts) for column in weights.T], colors=COLOURS, linewidth=0)
        axes.set(ylabel=translate(say("Weight (%)")), ylim=(0, 100), xmargin=0)

    return chart(draw, height=2.4)


def convergence(values: Floats, xlabel: str, ylabel: str) -> Markup:
    """A value for each iteration or epoch."""

    def draw(axes: Axes) -> None:
        steps = find_buckets(len(values))
        axes.plot(steps + 1, values[steps], color=BLUE, linewidth=1.4)
        axes.set(xlabel=translate(xlabel), ylabel=translate(ylabel))

    return chart(draw, height=2.6, left=0.9)


def sparkline(x: Floats, y: Floats, span: float) -> Markup:
    """A small curve without axes, for a table's cell. `x` rises, and `span` of `y` fills the height."""
    width, height = 96, 28
    across = width * (x - x[0]) / np.ptp(x)
    down = height * (0.5 - (y - (y.min() + y.max()) / 2) / (span or 1))
    points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(across, down, strict=True))
    return Markup(
        f'<svg class="sparkline" viewBox="-2 -2 {width + 4} {height + 4}" aria-hidden="true">'
        f'<polyline points="{points}"/></svg>'
    )


def set_time_axis(axes: Axes, times: Ints, *, timed: bool) -> Floats:
    """Also gives the places of `times` on that axis."""
    if not timed:
        axes.set_xlabel(translate(say("Row")))
        return np.asarray(times + 1, np.float64)
    mark_dates(axes)
    return times / DAY


def find_gaps(x: Floats | Ints, spacings_apart: float = _GAP) -> Ints:
    """The points before which a line is broken, so that it claims no value in between."""
    spacings = np.diff(x, prepend=x[:1])
    return np.flatnonzero(spacings > spacings_apart * np.quantile(spacings, 0.5, method="higher"))


def thin_keeping_worst(errors: Floats) -> Ints:
    """The rows to draw of a long series: some from all its parts, and those with the largest errors."""
    return np.union1d(find_buckets(len(errors)), np.argsort(np.abs(errors))[-_MAX_POINTS // 10 :])


def find_buckets(count: int, most: int = _MAX_POINTS) -> Ints:
    """The first rows of at most `most` equal stretches."""
    return np.arange(0, count, max(-(-count // most), 1))


def _means(values: Floats, starts: Ints) -> Floats:
    return np.asarray(np.add.reduceat(values, starts) / np.diff(starts, append=len(values)), np.float64)
