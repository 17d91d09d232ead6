"""Values that were calculated, not measured: from another column, from their neighbours, or as a mean."""

from collections.abc import Iterator, Sequence

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.language import as_number, join_sentences, join_with, say
from clearwell.messages import describe_period, format_percent, format_whole
from clearwell.records.checks.align import (
    estimate_rounding,
    evenly_spaced,
    misalign,
    pair_values,
    stack_values,
)
from clearwell.records.checks.base import Finding, find_periods
from clearwell.records.table import Column

_SAMPLE = 600
_MIN_SHARE = 0.08
_MIN_ROWS = 12
_CHANCE_MARGIN = 4  # how many times more often than by chance a pattern must hold

# A crowd of ratios is this narrow, or this share of the middle half's width: a fifth of what chance gives.
_EXACT_WIDTH, _CROWD_WIDTH_SHARE = 1e-4, 0.02
_ROUNDED_WIDTH, _NARROW_MIDDLE = 0.002, 0.01  # where nearly all are in the crowd, only rounding widens it
_ROUND_DIGITS = (1, 2, 3)  # significant ones, in a factor that someone chose
_MIN_LEVELS = 9  # different values among those that a factor gives
_SCALE_STEPS = (-2, -1, 1, 2)  # by which values are moved, to see how often they then agree

# In multiples of the rounding: the least rise of a sloping line, and the most that is nearly on it.
_MIN_RISE, _NEARLY_STRAIGHT = 10, 3
_BESIDE_MEAN = 20  # in multiples of the rounding
_MIN_AT_MEAN, _MIN_SHARE_AT_MEAN = 5, 0.03
_MEAN_MARGIN = 3  # times as many values at the mean as beside it
_COARSE_LEVELS = 20  # on a scale with no more different values, many equal the mean
_FLOAT_ERROR = 1e-9


def find_fixed_ratios(
    columns: Sequence[Column], suspects: Sequence[Column], timed: bool
) -> Iterator[Finding]:
    """The `suspects` that are often an exact multiple of one of `columns`. Each pair is told once."""
    told: set[frozenset[str]] = set()
    samples: dict[int, Floats] = {}
    for column in suspects:
        rows = evenly_spaced(len(column.times), _SAMPLE)
        if id(column.times) not in samples:
            samples[id(column.times)] = stack_values(columns, column.times[rows])
        sample, values = samples[id(column.times)], column.values[rows]
        for k, guess in _commonest_ratios(values, sample):
            pair = frozenset((column.name, columns[k].name))
            if len(pair) == 2 and pair not in told and (factor := _find_factor(values, sample[k], guess)):
                told.add(pair)
                yield _describe_multiple(column, columns[k], factor, timed)


def _commonest_ratios(values: Floats, sample: Floats) -> list[tuple[int, float]]:
    """For each row of `sample`, the ratio at which many of `values` crowd, if they do."""
    ratios = np.sort(np.where((values > 0) & (sample > 0), values / sample, np.nan), axis=1)
    counts = (ratios > 0).sum(axis=1)
    crowd = np.maximum(_MIN_ROWS, (_MIN_SHARE * counts).astype(np.int64))
    found = []
    for k in np.flatnonzero(counts >= 2 * _MIN_ROWS).tolist():
        row, n = ratios[k, : counts[k]], crowd[k]
        widths = row[n - 1 :] / row[: 1 - n] - 1
        first = int(widths.argmin())
        middle = row[3 * len(row) // 4] / row[len(row) // 4] - 1
        stands_out = widths[first] <= max(_EXACT_WIDTH, _CROWD_WIDTH_SHARE * middle)
        if stands_out or (widths[first] < _ROUNDED_WIDTH and middle < _NARROW_MIDDLE):
            found.append((k, float(row[first + n // 2])))
    return found


def _matches(values: Floats, other: Floats, factor: float, slack: Floats) -> Bools:
    return (np.abs(values - factor * other) <= slack) & (values > 0)


def _find_factor(values: Floats, other: Floats, guess: float) -> float | None:
    """A round factor near `guess` that gives far more of the values than chance would."""
    both = ~np.isnan(values + other)
    values, other = values[both], other[both]
    slack = estimate_rounding(values)
    factors = [float(f"{guess:.{digits}g}") for digits in _ROUND_DIGITS]
    factors += [1 / float(f"{1 / guess:.{digits}g}") for digits in _ROUND_DIGITS] + [guess]
    factor = max(factors, key=lambda f: int(_matches(values, other, f, slack).sum()))
    hits = _matches(values, other, factor, slack)
    if hits.sum() < max(_MIN_ROWS, _MIN_SHARE * len(hits)) or len(np.unique(values[hits])) < _MIN_LEVELS:
        return None
    # Coarse numbers often agree by chance, and then they are just as often one step of their scale apart.
    steps = np.diff(np.unique(values))
    step = max(float(np.median(steps)), 2 * float(np.median(slack)))
    chance = max(_matches(values + n * step, other, factor, slack).sum() for n in _SCALE_STEPS)
    chance = max(chance, _matches(values, misalign(other), factor, slack).sum())
    return factor if hits.sum() > _CHANCE_MARGIN * chance else None


def _describe_multiple(column: Column, other: Column, factor: float, timed: bool) -> Finding:
    times, values, others = pair_values(column, other)
    marked = _matches(values, others, factor, estimate_rounding(values))
    hits = times[marked]
    exact = np.allclose(values[marked], factor * others[marked], rtol=_FLOAT_ERROR)
    formula = _write_multiple(other.name, factor)
    details = {
        "share": format_percent(len(hits) / len(times)),
        "column": column.name,
        "count": format_whole(len(hits)),
        "total": format_whole(len(times)),
        "period": describe_period(hits[0], hits[-1], timed),
        "formula": formula,
    }
    if exact:
        multiple = say(
            '{share} of the values of "{column}" ({count} of {total}, {period}) are exactly {formula}.',
            **details,
        )
    else:
        multiple = say(
            '{share} of the values of "{column}" ({count} of {total}, {period}) are {formula}, to within '
            "rounding.",
            **details,
        )
    message = join_sentences(
        multiple, say("One of the two was probably calculated from the other, not measured.")
    )
    return Finding("calculated", (column.name, other.name), message, find_periods(times, marked))


def _write_multiple(name: str, factor: float) -> str:
    quoted, times, over = say('"{name}"', name=name), f"{factor:.5g}", f"{1 / factor:.5g}"
    if factor == 1:
        return quoted
    divides = factor < 1 and len(over) < len(times)
    return (
        join_with(" / ", (quoted, as_number(over)))
        if divides
        else join_with(" × ", (quoted, as_number(times)))
    )


def find_interpolated(column: Column, timed: bool) -> Iterator[Finding]:
    """Gaps that someone filled with a straight line or with the mean. `column` has no blanks."""
    times, values = column.times, column.values
    if len(values) < 2 * _MIN_ROWS:
        return
    slack = 2 * estimate_rounding(values)[1:-1]
    rise = values[2:] - values[:-2]
    off = np.abs(values[1:-1] - values[:-2] - rise * (times[1:-1] - times[:-2]) / (times[2:] - times[:-2]))
    sloping = np.abs(rise) > _MIN_RISE * slack
    straight = sloping & (off <= slack)
    # A smooth signal is as often nearly straight as quite straight.
    nearly = (sloping & (off > slack) & (off <= _NEARLY_STRAIGHT * slack)).sum()
    if straight.sum() >= max(_MIN_ROWS, _MIN_SHARE * len(values), _CHANCE_MARGIN * nearly):
        yield _describe_filled(column, np.pad(straight, 1), timed, on_line=True)
    at_mean = np.abs(values - values.mean()) <= np.maximum(estimate_rounding(values), _FLOAT_ERROR)
    beside = np.abs(values - values.mean()) <= _BESIDE_MEAN * estimate_rounding(values)
    if (
        at_mean.sum()
        >= max(_MIN_AT_MEAN, _MIN_SHARE_AT_MEAN * len(values), _MEAN_MARGIN * (beside & ~at_mean).sum())
        and len(np.unique(values)) > _COARSE_LEVELS
    ):
        yield _describe_filled(column, at_mean, timed, on_line=False)


def _describe_filled(column: Column, marked: Bools, timed: bool, *, on_line: bool) -> Finding:
    filled = column.times[marked]
    details = {
        "share": format_percent(marked.mean()),
        "column": column.name,
        "count": format_whole(len(filled)),
        "period": describe_period(filled[0], filled[-1], timed),
    }
    if on_line:
        sign = say(
            '{share} of the values of "{column}" ({count}, {period}) lie on a straight line between their '
            "neighbours.",
            **details,
        )
    else:
        sign = say('{share} of the values of "{column}" ({count}, {period}) equal its mean.', **details)
    message = join_sentences(sign, say("They were probably filled in, not measured."))
    return Finding("calculated", (column.name,), message, find_periods(column.times, marked))
