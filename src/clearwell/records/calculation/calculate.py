"""A calculated column, from its formula and its parts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from clearwell.arrays import Floats, Ints
from clearwell.language import say
from clearwell.records.calculation.dimensions import convert_units
from clearwell.records.calculation.ranges import HIGHEST, LOWEST, Ranges, operate
from clearwell.records.calculation.timing import Pace, Timeline, meet
from clearwell.records.checks.sensor_faults import Fault, impossible, screen
from clearwell.records.formula import Constant, Formula, LookBack, Node, Operation, Part
from clearwell.records.quantities import is_flow
from clearwell.records.table import Column, Flag, Reported, join_strays
from clearwell.timegrid import find_starts
from clearwell.timeutils import DAY, NEVER

Term = Part | LookBack

_LONGEST_WAIT = 10 * DAY  # for a part that is still in the laboratory
_DIGITS = 13  # that are kept, so that 0.1 + 0.2 is not over a limit of 0.3
_MAX_SAMPLES = 50  # at one time, that are calculated one by one. Of more, the mean is taken.


def calculate(
    formula: Formula,
    parts: Mapping[str, Column],
    *,
    timed: bool = True,
    paces: Mapping[str, Pace] | None = None,
    until: int | None = None,
    day_end: int = DAY,
) -> Column:
    """The column that `formula` gives, from a column for each name in `formula.parts`.

    A value reads its parts from `formula.looks_back` and two days before its time, and `SCREEN_MEMORY`
    readings before that. A caller that gives only such a stretch gives the whole columns' `paces` too.
    No value is later than `until`, by default the parts' last. A day ends `day_end` after its date begins.
    """
    parts = {name: parts[name] for name in formula.parts}
    tree = convert_units(formula, {name: column.unit for name, column in parts.items()})
    if not timed:
        paces = dict.fromkeys(parts, Pace(1, dated=False))
    paces = paces or {name: Pace.of(column) for name, column in parts.items()}
    if until is None:
        until = max((int(column.times[-1]) for column in parts.values() if len(column.times)), default=NEVER)
    sound = {name: _keep_sound(column, paces[name], timed=timed) for name, column in parts.items()}

    def evaluate(columns: Mapping[str, Column]) -> Timeline:
        timelines = {name: _make_timeline(column, paces[name]) for name, column in columns.items()}
        return _Evaluation(formula, timelines, timed, until, day_end).run(tree)

    whole = evaluate(sound)
    values, results = _report(whole)
    direct = {
        name: column
        for name, column in sound.items()
        if not formula.reach(name) and paces[name].dated == whole.pace.dated
    }
    originals = results.select(results.flags != Flag.MEASURED)
    for number, (times, columns) in enumerate(_split_samples(direct)):
        samples = _report(evaluate(sound | columns))[1]
        if not number:
            originals = originals.select(~np.isin(originals.times, times))
        originals = originals.joined_with(samples.select(np.isin(samples.times, times)))
    flags = np.where(results.flags == Flag.UNREADABLE, Flag.MEASURED, results.flags).astype(np.uint8)
    return Column(
        formula.name,
        whole.times,
        values,
        flags,
        formula.unit,
        dated=whole.pace.dated,
        period=whole.pace.period,
        originals=originals if len(originals.times) else None,
        strays=_find_strays(formula, parts, paces, whole) if timed else None,
    )


def _find_strays(
    formula: Formula, parts: Mapping[str, Column], paces: Mapping[str, Pace], whole: Timeline
) -> Reported | None:
    """Unknown values: at the parts' strays, and on days when the rarest sample was taken and gave none.

    A load of zero is none, since a sample shows that there was water and a flow meter may fail to zero.
    """
    lost = join_strays(parts.values())
    times = lost.times - lost.period if lost else whole.times[:0]
    flows = {name for name, column in parts.items() if is_flow(column.name, column.unit)}
    samples = [
        column.reported() for name, column in parts.items() if not (paces[name].running or name in flows)
    ]
    if samples and not formula.looks_back:
        rarest, given = min(samples, key=lambda each: len(each.times)), whole.times
        if flows:
            rarest, given = rarest.select(rarest.numbers != 0), given[whole.ranges.figure(HIGHEST) != 0]
        days = np.setdiff1d(rarest.times // DAY, given // DAY) * DAY
        lasts = [int(column.times.max(initial=NEVER)) for column in parts.values()]
        awaited = days > max(min(lasts), max(lasts) - _LONGEST_WAIT)
        times = np.append(times, days[~awaited])
    return Reported.unknown(np.sort(times)) if len(times) else None


def _keep_sound(column: Column, pace: Pace, *, timed: bool) -> Column:
    """Without blanks and dead, frozen or impossible readings. A sample that is unreadable is flagged so."""
    flags = column.flags.copy()
    if column.originals and not pace.running:
        unreadable = column.originals.times[column.originals.flags == Flag.UNREADABLE]
        flags[np.isin(column.times, unreadable) & np.isnan(column.values)] = Flag.UNREADABLE
    present, numbered = ~np.isnan(column.values), column.present()
    kept = flags != Flag.MEASURED
    kept[present] = screen(numbered) == Fault.NONE if timed else ~impossible(numbered)
    return replace(column, flags=flags).select(kept)


def _make_timeline(column: Column, pace: Pace) -> Timeline:
    timeline = Timeline(column.times, Ranges.of(column), pace)
    if not pace.dated or column.date_only:
        return timeline
    dates = np.unique(column.times - column.times % DAY)  # a few of its results have a time of day
    return Timeline(dates, replace(timeline, pace=Pace(DAY, dated=False)).on_dates(dates, DAY), pace)


def _report(timeline: Timeline) -> tuple[Floats, Reported]:
    values, numbers, flags = timeline.ranges.qualify()
    dated = np.full(len(values), timeline.pace.dated)
    floors = np.where(flags == Flag.BELOW, _round(timeline.ranges.figure(LOWEST)), 0)
    period = timeline.pace.period
    results = Reported(
        timeline.times, _round(numbers), flags, dated, period, floors if floors.any() else None
    )
    return _round(values), results


def _round(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        scale = 10 ** (_DIGITS - np.ceil(np.log10(np.abs(values))))
        rounded = np.round(values * scale) / scale
    return np.where(np.isfinite(rounded) & (scale >= 1), rounded, values)


def _find_shared_times(column: Column, number: int) -> Ints:
    """The times that have several samples, and one with this `number` among them."""
    if not column.originals:
        return column.times[:0]
    times, counts = np.unique(column.originals.times, return_counts=True)
    return times[(counts > max(number, 1)) & (counts <= _MAX_SAMPLES)]


def _split_samples(parts: Mapping[str, Column]) -> Iterator[tuple[Ints, dict[str, Column]]]:
    """The times that samples share and the parts with the first of each, then with the second, and so on."""
    for number in range(_MAX_SAMPLES):
        times = [_find_shared_times(column, number) for column in parts.values()]
        if not any(map(len, times)):
            return
        yield np.concatenate(times), {name: _take_sample(column, number) for name, column in parts.items()}


def _take_sample(column: Column, number: int) -> Column:
    times = _find_shared_times(column, number)
    if not (column.originals and len(times)):
        return column
    starts = find_starts(column.originals.times)
    samples = column.originals.select(starts[np.isin(column.originals.times[starts], times)] + number)
    rows = np.searchsorted(column.times, times)
    values, flags = column.values.copy(), column.flags.copy()
    values[rows], flags[rows] = samples.to_column(column.name).values, samples.flags
    others = column.originals.select(~np.isin(column.originals.times, times))
    return replace(column, values=values, flags=flags, originals=others.joined_with(samples))


@dataclass(frozen=True)
class _Evaluation:
    formula: Formula
    parts: Mapping[str, Timeline]
    timed: bool
    until: int
    day_end: int

    def run(self, node: Node) -> Timeline:
        """A value for each date if a term has only dates, and else wherever the terms' readings meet."""
        terms = {term: self._read(term) for term in _list_terms(node)}
        direct = {term: timeline for term, timeline in terms.items() if not _is_mean(term)}
        # A mean has a value at any time, so it sets the times only where there is nothing else.
        leading = _choose_leading(direct or terms)
        if not direct:
            leading = dict([min(leading.items(), key=lambda item: item[1].pace.spacing)])
        pace = max((timeline.pace for timeline in leading.values()), key=lambda each: each.spacing)
        period = max(timeline.pace.period for timeline in leading.values())
        times, met = meet(list(leading.values()))
        known = dict(zip(leading, met, strict=True))
        ends = times + self.day_end if pace.dated else times

        def compute(each: Node) -> Ranges:
            match each:
                case Constant():
                    return Ranges.exact(np.array([each.value]))
                case LookBack(function="mean"):
                    return terms[each].mean_until(ends, each.length, self.day_end)
                case Part() | LookBack() if each in known:
                    return known[each]
                case Part() | LookBack() if pace.dated:
                    return terms[each].on_dates(times, self.day_end)
                case Part() | LookBack():
                    return terms[each].mean_until(ends, period, self.day_end)
            inner = _list_terms(each)
            # The day's mean of a flow times a concentration is not the product of their means.
            if pace.dated and inner and all(term in direct and not direct[term].pace.dated for term in inner):
                return self.run(each).on_dates(times, self.day_end)
            return operate(each.sign, *map(compute, each.operands))

        ranges = compute(node)
        kept = ranges.settled() & (times <= self.until)
        return Timeline(times[kept], ranges.take(kept), pace)

    def _read(self, term: Term) -> Timeline:
        """For a mean, the values that it is taken of."""
        if isinstance(term, Part):
            return self.parts[term.name]
        if not self.timed:
            raise self.formula.error(
                term.place,
                say("{function} looks back, but these rows have no times.", function=term.function),
            )
        timeline = self.run(term.operand)
        if _is_mean(term):
            return timeline
        if timeline.pace.dated and term.length % DAY:
            raise self.formula.error(
                term.place, say("These values have only dates, so look back whole days.")
            )
        return replace(timeline, times=timeline.times + term.length)


def _choose_leading(terms: dict[Term, Timeline]) -> dict[Term, Timeline]:
    """Those that set the times. The others are averaged over these ones' dates, or their periods."""
    dated = {term: timeline for term, timeline in terms.items() if timeline.pace.dated}
    period = max(timeline.pace.period for timeline in terms.values())
    return dated or {
        t: each for t, each in terms.items() if max(each.pace.spacing, each.pace.period) >= period
    }


def _list_terms(node: Node) -> list[Term]:
    if isinstance(node, Operation):
        return [term for operand in node.operands for term in _list_terms(operand)]
    return [] if isinstance(node, Constant) else [node]


def _is_mean(term: Term) -> bool:
    return isinstance(term, LookBack) and term.function == "mean"
