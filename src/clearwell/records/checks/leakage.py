"""Inputs that give the target away, because a formula ties them to it to within rounding."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats
from clearwell.language import say
from clearwell.messages import list_names
from clearwell.records.checks.align import (
    estimate_rounding,
    evenly_spaced,
    misalign,
    stack_values,
    to_daily_means,
)
from clearwell.records.column_names import words
from clearwell.records.keywords import PLACE, name_matches
from clearwell.records.quantities import CALCULATED
from clearwell.records.table import Column, Table

_SAMPLE = 500
_SCREEN_ROWS = 80  # rows in which suspects are sought
_MIN_ROWS = 12
_MAX_DERIVED = 60
_MEASURED_FIRST = re.compile(r"\b(?:in|inf|influent|inlet|raw|zulauf|\w*flow)\b|进水|原水|流量|水量")
_OF_TARGET = re.compile(r"\b(?:remov\w*|load|norm|normali[sz]ed|scaled|zscore)\b|去除率|归一")
_MIN_LEVELS = 5  # different values; with fewer, columns agree by chance
_MIN_EQUAL_SHARE = 0.9  # of a plain copy's rows
_MIN_COPY_CORRELATION = 0.7
_MIN_ON_LINE_SHARE = 0.97  # of the rows of a copy on another straight scale
_MIN_RISES = 30  # of a copy on a curved scale
# A formula holds if it fits at least the first share of rows, and shifted rows less than the second.
_FIT_AND_CHANCE = ((0.99, 0.6), (0.8, 0.25))
_LINE_SLACK = 1.2  # times the rounding, since the line is itself fitted to rounded values
_MIN_TURNING_SHARE = 0.1  # of a target's steps; with fewer it is a counter, and any other keeps its order
_MIN_CURVATURE = 0.05  # of a curved copy: its misses from a line, against its spread

# A formula is a suspect if it misses this many times less with the target, in enough of the rows.
_SUSPECT_GAIN, _MIN_SUSPECT_SHARE, _MIN_SUSPECT_ROWS = 5, 0.45, 5
_CONSTANT_ERROR = 1e-4  # relative, of a constant that is estimated from the rows
_ALIKE_ROUNDING = 2  # two columns' relative roundings are within this factor of each other
_SPARE_DIGITS = 1e-5  # relative rounding, below which a column was not rounded by hand

_MIN_TERMS = 3
_MIN_FILLED_SHARE = 0.8  # of a term's rows
_MAX_WEIGHT_MISS = 0.2  # of a term's fitted weight from 1 or -1
_MIN_EXACT_SHARE = 0.95  # of the rows of a sum
_MIN_SPREAD = 3  # of the target, in multiples of the terms' rounding


class _Named(NamedTuple):
    name: str
    values: Floats


class _Relation(NamedTuple):
    """A derived column is a constant times `of(target, other)`."""

    name: str
    of: Callable[[Floats, Floats], Floats]
    constants: tuple[float, ...] = ()  # any, where units decide it


_RELATIONS = (
    _Relation("removal rate", lambda y, a: 1 - y / a, (1, 100)),
    _Relation("removal rate", lambda y, a: 1 - a / y, (1, 100)),
    _Relation("sum", lambda y, a: y + a, (1, 0.5)),
    _Relation("difference", lambda y, a: y - a, (1, -1)),
    _Relation("product", lambda y, a: y * a),
    _Relation("ratio", lambda y, a: y / a),
    _Relation("ratio", lambda y, a: a / y),
    _Relation("remainder", lambda y, a: a * (100 - y), (0.01,)),  # where the target is the removal rate
    _Relation("remainder", lambda y, a: a * (1 - y), (1,)),
)


def find_leakage(table: Table, target: str, candidates: Sequence[str]) -> dict[str, str]:
    """The `candidates` to leave out of the inputs, each with its reason, such as 'it is a copy of "BOD"'."""
    column = table.column(target)
    others = [other for other in table.columns if other is not column]
    column = column.present()
    reasons: dict[str, str] = {}
    if others and len(column.values) >= _MIN_ROWS:
        rows = evenly_spaced(len(column.values), _SAMPLE)
        if table.timed and column.date_only:
            others = [to_daily_means(other) for other in others]
        with np.errstate(all="ignore"):
            for name, reason in _find_leaks(
                column, others, column.values[rows], stack_values(others, column.times[rows])
            ):
                reasons.setdefault(name, reason)
    for other in others:
        rest, found = re.subn(
            rf"(?<![a-z0-9]){re.escape(words(column.name))}(?![a-z0-9])", " ", words(other.name)
        )
        if found == 1 and _OF_TARGET.search(rest) and not PLACE.search(rest):
            reasons.setdefault(
                other.name, say('by its name it is calculated from "{target}"', target=column.name)
            )
    return {name: reasons[own] for name in candidates if (own := table.column(name).name) in reasons}


def _find_leaks(target: Column, others: list[Column], y: Floats, sample: Floats) -> Iterator[tuple[str, str]]:
    names = [other.name for other in others]
    copies = [k for k, row in enumerate(sample) if _is_copy(y, row)]
    for k in copies:
        yield names[k], say('it is a copy of "{target}", or the same on another scale', target=target.name)
    sample[copies] = np.nan
    for formula, a, b in _screen_formulas(y, sample, names):
        if factor := _find_factor(formula, y, sample[a], sample[b]):
            if formula.name == "difference" and factor > 0:
                parts = [names[a], names[b]]
                reason = say('{parts} add up to "{target}"', parts=list_names(parts), target=target.name)
                yield from ((part, reason) for part in parts)
                continue
            if not _is_derived(formula, factor, y, _Named(names[a], sample[a]), _Named(names[b], sample[b])):
                a, b = b, a
            yield (
                names[b],
                say('it is calculated from "{target}" and "{other}"', target=target.name, other=names[a]),
            )
    for is_product in (False, True):
        terms = {names[k]: sign for k, sign in _find_many_terms(y, sample, logarithms=is_product).items()}
        if not terms:
            continue
        if is_product:
            reason = say(
                'a product of {parts} gives "{target}"', parts=list_names([*terms]), target=target.name
            )
        else:
            reason = say('a sum of {parts} gives "{target}"', parts=list_names([*terms]), target=target.name)
        yield from ((name, reason) for name in _choose_terms_to_drop(terms))


def _is_copy(y: Floats, x: Floats) -> bool:
    """Whether x is the target on a straight scale, or on any that keeps its order."""
    both = ~np.isnan(x)
    y, x = y[both], x[both]
    if len(y) < _MIN_ROWS or min(len(np.unique(y)), len(np.unique(x))) < _MIN_LEVELS:
        return False
    if (y == x).mean() > _MIN_EQUAL_SHARE and len(np.unique(y[y == x])) >= _MIN_LEVELS:
        return True
    if abs(np.corrcoef(y, x)[0, 1]) < _MIN_COPY_CORRELATION:
        return False
    slope, level = np.polyfit(y, x, 1)
    slack = _LINE_SLACK * (estimate_rounding(x) + abs(slope) * estimate_rounding(y))
    misses = np.abs(x - slope * y - level)
    if (misses <= slack).mean() >= _MIN_ON_LINE_SHARE and np.abs(x - np.median(x)).mean() > 2 * slack.mean():
        return True
    steps = np.diff(x[np.lexsort((np.sign(slope) * x, y))]) * np.sign(slope)
    trend = min((np.diff(y) > 0).mean(), (np.diff(y) < 0).mean()) < _MIN_TURNING_SHARE
    return bool(
        (steps >= 0).all()
        and (steps > 0).sum() >= _MIN_RISES
        and not trend
        and misses.std() > _MIN_CURVATURE * x.std()
    )


def _screen_formulas(y: Floats, sample: Floats, names: list[str]) -> Iterator[tuple[_Relation, int, int]]:
    """Formulas, with their other and derived columns, that fit far better with the target than without."""
    rows = evenly_spaced(len(y), _SCREEN_ROWS)
    y, sample = y[rows], sample[:, rows]
    derived = np.arange(len(sample))
    if len(sample) > _MAX_DERIVED:  # those that are named so, then those that move most with the target
        along = np.abs(np.nan_to_num(np.sign(np.diff(sample)) * np.sign(np.diff(y))).mean(axis=1))
        derived = np.argsort(-along - [name_matches(name, CALCULATED) for name in names], kind="stable")[
            :_MAX_DERIVED
        ]

    def changes(values: Floats) -> Floats:
        return np.diff(np.log(np.abs(values))).astype(np.float32)

    wanted = changes(sample[derived])
    for formula in _RELATIONS:
        made, mistaken = changes(formula.of(y, sample)), changes(formula.of(misalign(y), sample))
        for b, want in zip(derived.tolist(), wanted, strict=True):
            # Counting rows, not adding errors, keeps a few slips of the hand from hiding a formula.
            misses, without = np.abs(made - want), np.abs(mistaken - want)
            known, better = (misses + without > 0).sum(axis=1), (_SUSPECT_GAIN * misses < without).sum(axis=1)
            for a in np.flatnonzero(
                (better >= _MIN_SUSPECT_SHARE * known) & (better >= _MIN_SUSPECT_ROWS)
            ).tolist():
                if a != b:
                    yield formula, a, b


def _find_factor(formula: _Relation, y: Floats, a: Floats, b: Floats) -> float | None:
    """The constant with which the formula gives b to within rounding, if it does, and needs both y and a."""
    made = formula.of(y, a)
    rows = np.isfinite(b / made) & np.isfinite(made)
    if rows.sum() < _MIN_ROWS:
        return None
    y, a, b, made = y[rows], a[rows], b[rows], made[rows]
    usual = float(np.median(b / made))
    factor = min(formula.constants, key=lambda constant: abs(constant - usual), default=usual)
    carried = np.abs(formula.of(y + estimate_rounding(y), a) - made) + np.abs(
        formula.of(y, a + estimate_rounding(a)) - made
    )
    slack = estimate_rounding(b) + abs(factor) * carried + _CONSTANT_ERROR * np.abs(b)

    def share(y: Floats, a: Floats) -> float:
        return float((np.abs(b - factor * formula.of(y, a)) <= slack).mean())

    fit, chance = share(y, a), max(share(misalign(y), a), share(y, misalign(a)))
    holds = any(fit >= min_fit and chance < max_chance for min_fit, max_chance in _FIT_AND_CHANCE)
    return factor if holds else None


def _is_derived(formula: _Relation, factor: float, y: Floats, a: _Named, b: _Named) -> bool:
    """Whether b, which the formula gives, is the calculated column. Most formulas also work backwards."""
    if formula.name in ("removal rate", "remainder"):
        return True
    if _looks_derived(a.name) != _looks_derived(b.name):
        return _looks_derived(b.name) > _looks_derived(a.name)
    if formula.name in ("sum", "difference"):
        return formula.name == "sum"  # the total
    # What is left over is the rounding of the calculated column, unless that has digits to spare.
    residue = np.nanmedian(np.abs(factor * formula.of(y, a.values) / b.values - 1))
    own, other = (np.nanmedian(estimate_rounding(values) / np.abs(values)) for values in (b.values, a.values))
    if 1 / _ALIKE_ROUNDING < own / other < _ALIKE_ROUNDING:
        along = [abs(np.nansum(np.sign(np.diff(v)) * np.sign(np.diff(y)))) for v in (b.values, a.values)]
        return bool(along[0] > along[1])
    return bool((own < other) == (residue <= min(own, other) or min(own, other) < _SPARE_DIGITS))


def _looks_derived(name: str) -> tuple[bool, bool]:
    return name_matches(name, CALCULATED), not name_matches(name, _MEASURED_FIRST)


def _find_many_terms(y: Floats, sample: Floats, *, logarithms: bool) -> dict[int, int]:
    """Three or more columns that add up or multiply to the target, each with its sign."""
    values = np.vstack([y, sample])
    slack = np.array([estimate_rounding(row) for row in values])
    if logarithms:
        values, slack = np.log(np.where(values > 0, values, np.nan)), slack / values
    full = np.flatnonzero(np.isfinite(values[1:]).mean(axis=1) > _MIN_FILLED_SHARE)[:_MAX_DERIVED] + 1
    rows = np.isfinite(values[[0, *full]]).all(axis=0)
    if len(full) < _MIN_TERMS or rows.sum() < _MIN_ROWS + 2 * len(full):
        return {}
    centred = values[:, rows] - values[:, rows].mean(axis=1, keepdims=True)
    weights = np.linalg.lstsq(centred[full].T, centred[0], rcond=None)[0]
    terms = {
        int(k): int(np.sign(w))
        for k, w in zip(full, weights, strict=True)
        if abs(abs(w) - 1) < _MAX_WEIGHT_MISS
    }
    if len(terms) < _MIN_TERMS:
        return {}
    rest = values[0, rows] - np.array([*terms.values()]) @ values[[*terms]][:, rows]
    allowed = slack[[0, *terms]][:, rows].sum(axis=0)
    exact = (np.abs(rest - np.median(rest)) <= allowed).mean() >= _MIN_EXACT_SHARE
    varies = centred[0].std() > _MIN_SPREAD * np.median(allowed)
    return {k - 1: sign for k, sign in terms.items()} if exact and varies else {}


def _choose_terms_to_drop(terms: dict[str, int]) -> list[str]:
    """Those named as calculated, else all that count towards the target."""
    named = [name for name in terms if name_matches(name, CALCULATED)]
    return named or [name for name, sign in terms.items() if sign > 0] or list(terms)
