"""A dose as an amount of chemical, as a concentration, and as a pump's setting."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records import Column, Table, convert_unit, find_conversion, find_name, match_name
from clearwell.records.column_names import fold
from clearwell.sensor.doses.question import Question
from clearwell.sensor.levers.record import LeverRecord, Steps
from clearwell.sensor.levers.regression import fill_forward
from clearwell.sensor.levers.roles import is_incoming
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.status import STALE
from clearwell.sensor.task import Signal, Task
from clearwell.timegrid import find_spacing
from clearwell.timeutils import DAY, HOUR, format_time

CONCENTRATION, FLOW = "mg/L", "m3/h"

GRAMS_PER_KG = 1000

_MAX_GAPS = 0.5  # of the results, that have no flow beside them
_MIN_BEFORE = 28 * DAY  # that the time since the advice is set beside


def find_factor(unit: str, wanted: str) -> float | None:
    """What turns `unit` into `wanted`; None if it cannot, or is not known."""
    conversion = find_conversion(unit, wanted) if unit else None
    return conversion.factor if conversion else None


def find_flow(task: Task) -> Signal | None:
    """The input that is the water's flow. Of several, none is guessed."""
    flows = [signal for signal in task.inputs if is_incoming(signal.name) and find_factor(signal.unit, FLOW)]
    return flows[0] if len(flows) == 1 else None


@dataclass(frozen=True)
class DoseSetting:
    """The present dose and the advised one, in one unit."""

    unit: str
    present: float
    advised: float
    flow: str = ""  # the one that it was converted at


def express_dose(
    engine: Engine, record: LeverRecord, dose: float, strength: float | None, flow_name: str | None
) -> tuple[DoseSetting, ...]:
    """In the lever's own unit and, at the newest flow, as a concentration or as the pump's setting.

    `strength` is the g of chemical in one L of what is pumped. Without it the setting is in kg/h.
    """
    unit, flow = record.lever.unit, _read_flow(engine, None, flow_name)
    own = DoseSetting(unit, record.present, dose)
    if flow is None or not (find_factor(flow.unit, FLOW) and len(flow.values) > 1 and flow.values[-1] > 0):
        return (own,)
    if record.times[-1] - flow.times[-1] > STALE * find_spacing(flow.times):
        return (own,)
    # The g of chemical an hour, that one of each unit stands for.
    grams = {CONCENTRATION: convert_unit(float(flow.values[-1]), flow.unit, FLOW), "kg/h": GRAMS_PER_KG}
    grams |= {"L/h": strength} if strength else {}
    for kind, each in grams.items():
        if factor := find_factor(unit, kind):
            others = [other for other in (CONCENTRATION, "L/h" if strength else "kg/h") if other != kind]
            factors = {other: factor * each / grams[other] for other in others}
            return own, *(
                DoseSetting(other, own.present * by, dose * by, flow.name) for other, by in factors.items()
            )
    return (own,)


@dataclass(frozen=True)
class Meter:
    """Adds doses up. Without the units to do so, it only weighs them for a mean."""

    weights: Floats  # for each step: the amount that one unit of dose uses
    recorded: Floats  # one where the dose is known
    unit: str = ""  # of that amount, if it is known
    flow: str = ""  # the name of the one that it reads

    @classmethod
    def of(
        cls, engine: Engine, record: LeverRecord, table: Table | None = None, flow: str | None = None
    ) -> Self:
        """`flow` is an input or a column of `table`. By default it is the input that is the water's flow."""
        unit, hours, recorded = record.lever.unit, record.step / HOUR, _mark_recorded(record)
        for amount in ("kg", "m3" if "m3" in fold(unit) else "L"):
            if rate := find_factor(unit, f"{amount}/h"):
                return cls(recorded * rate * hours, recorded, amount)
        found = _read_flow(engine, table, flow)
        if found is None:
            return cls(recorded, recorded)
        flows = Steps.of(engine, record.step).place(found.times, found.values)
        if np.mean(np.isnan(flows[~np.isnan(record.results)])) > _MAX_GAPS:
            raise ClearwellError(
                say('"{flow}" has no value for most of the records. Give files that do.', flow=found.name)
            )
        flows = recorded * fill_forward(flows).clip(min=0)
        strength, volume = find_factor(unit, CONCENTRATION), find_factor(found.unit, FLOW)
        if strength and volume:
            return cls(flows * volume * hours * strength / GRAMS_PER_KG, recorded, "kg", found.name)
        return cls(flows, recorded, flow=found.name)

    def count_days(self, steps: slice, step: int) -> float:
        """Of those steps, without the gaps."""
        return max(int(np.count_nonzero(self.recorded[steps])), 1) * step / DAY

    def add_up(self, doses: Floats, steps: slice) -> float:
        return float(self.weights[steps] @ doses[steps])


def check_price(record: LeverRecord, meter: Meter, price: float | None) -> None:
    if price is not None and not 0 < price < math.inf:
        raise ClearwellError(
            say("{--price} {price}: give the price of one kg of the chemical, such as 0.35.", price=price)
        )
    if price is not None and not meter.unit:
        raise ClearwellError(
            say(
                'A price needs an amount, which "{lever}" does not give. Put units in the headers, '
                'as in "Dose (mg/L)" and "Flow (m3/h)", and name the flow with {--flow}.',
                lever=record.lever.name,
            )
        )


@dataclass(frozen=True)
class Usage:
    """What was really used and breached."""

    start: str
    end: str
    mean_dose: float  # weighted by any flow
    unit: str
    per_day: float | None  # in that unit; None where units or a flow are lacking
    cost_per_day: float | None
    results: int
    breaches: int


def compare_usage(question: Question, since: int, price: float | None, flow: str | None) -> tuple[Usage, ...]:
    """The time from `since` on, after as long a time before it. Nothing, until both hold records."""
    record = question.record
    first = int(np.searchsorted(record.times, since))
    count = len(record.times)
    if not 0 < first < count:
        return ()
    before = max(count - first, _MIN_BEFORE // record.step)
    meter = Meter.of(question.engine, record, flow=flow)
    periods = slice(max(first - before, 0), first), slice(first, count)
    return tuple(_measure_usage(question, meter, steps, price) for steps in periods)


def _measure_usage(question: Question, meter: Meter, steps: slice, price: float | None) -> Usage:
    """Every result counts, also one that the sensor took for a slip or a fault."""
    record, bins = question.record, question.engine.history[0].bins
    times, used = record.times[steps], meter.add_up(record.levels, steps)
    results = bins.measured[(bins.times > times[0] - record.step) & (bins.times <= times[-1])]
    per_day = used / meter.count_days(steps, record.step) if meter.unit else None
    return Usage(
        start=format_time(times[0]),
        end=format_time(times[-1]),
        mean_dose=used / (float(meter.weights[steps].sum()) or 1),
        unit=meter.unit,
        per_day=per_day,
        cost_per_day=None if price is None or per_day is None else per_day * price,
        results=len(results),
        breaches=int(question.mark_breaches(results).sum()),
    )


def _mark_recorded(record: LeverRecord) -> Floats:
    """One at each step whose dose is known, and zero in a gap of its readings."""
    read = fill_forward(np.where(np.isnan(record.readings), np.nan, record.times))
    return np.asarray(record.times - read <= max(STALE * record.lever.spacing, DAY), float)


def _read_flow(engine: Engine, table: Table | None, name: str | None) -> Column | None:
    """Its values, at the stamps of their steps."""
    task, names = engine.task, [signal.name for signal in engine.task.inputs]
    if name and table is not None and not find_name(name, names):
        column = table.column(name).present()
        return replace(column, times=task.grid.stamps(column.times, date_only=column.date_only))
    signal = (
        task.inputs[names.index(match_name(name, names, say("this sensor")))] if name else find_flow(task)
    )
    if signal is None:
        return None
    times, values = engine.series(signal).valid
    return Column(signal.name, times, values, np.zeros(len(times), np.uint8), signal.unit)
