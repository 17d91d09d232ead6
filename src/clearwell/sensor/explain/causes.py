"""The whole effect of each load and lever on one prediction, through whatever probes lie between."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.kernels.threads import one_blas_thread
from clearwell.learners.line import LineLearner
from clearwell.sensor.levers.effect import measure_effect
from clearwell.sensor.levers.moves import CONVINCING
from clearwell.sensor.levers.record import LeverRecord, StepRecord
from clearwell.sensor.levers.regression import step_before, summarize_past, t_statistic
from clearwell.sensor.levers.roles import is_incoming, is_settable
from clearwell.sensor.online.engine import Engine
from clearwell.timeutils import DAY

_USUAL_SPAN = 365 * DAY
_MAX_LEVERS = 6
_MIN_RESULTS = 40
_LOAD_MEMORIES = np.array([2.0, 8.0])  # steps


def find_causes(engine: Engine, step: int, horizon: int) -> dict[str, float]:
    """What each adds to the prediction issued at `step`, by not being at its usual value. Largest first.

    Only those are there whose effect the records up to then show clearly.
    """
    engine = replace(engine, last_issued=step)
    parts = _trace_levers(engine, horizon)
    causes = {name: _compare_with_usual(record, part) for name, (record, part) in parts.items()}
    if any(is_incoming(signal.name) for signal in engine.task.inputs):
        record = StepRecord.without_lever(engine)
        rest = record.results.copy()
        for own, part in parts.values():
            rest -= np.interp(record.times, own.times, part[: len(own.times)])
        with one_blas_thread():
            loads = _trace_loads(record, rest, horizon)
        causes |= {name: _compare_with_usual(record, part) for name, part in loads.items()}
    return dict(sorted(causes.items(), key=lambda pair: -abs(pair[1])))


def _trace_levers(engine: Engine, horizon: int) -> dict[str, tuple[StepRecord, Floats]]:
    """Each lever's part in the target at every step of its record, and on to the horizon."""
    inputs = zip(engine.task.inputs, engine.history[1:], strict=True)
    levers = [signal.name for signal, series in inputs if is_settable(signal.name, series.bins.measured)]
    levers = [name for name in levers if set(levers).isdisjoint(engine.task.trace_parts(name))]  # each once
    parts: dict[str, tuple[StepRecord, Floats]] = {}
    for name in levers[:_MAX_LEVERS]:
        with suppress(ClearwellError):  # its effect is not known, so it stays a sign
            record = LeverRecord.of(engine, name)
            response = measure_effect(record, None)
            if response.is_clear:
                parts[name] = record, response.contribution(_hold_on(record, record.levels, horizon))
    return parts


def _trace_loads(record: StepRecord, results: Floats, horizon: int) -> dict[str, Floats]:
    """Each load's part in `results`, given the other loads and the calendar, and no probe."""
    rows = np.flatnonzero(~np.isnan(results))
    loads = {
        name: summarize_past(_hold_on(record, values, horizon), _LOAD_MEMORIES)
        for name, values in record.independent.items()
        if is_incoming(name)
    }
    if not loads or len(rows) < _MIN_RESULTS:
        return {}
    calendar = record.calendar[rows]
    columns = np.asfortranarray(np.hstack([*(past[rows] for past in loads.values()), calendar]))  # for speed
    line = LineLearner(robust=True).learn(columns, results[rows])
    slopes = line.slopes[: -calendar.shape[1]].reshape(len(loads), -1)
    parts = {name: past @ own for (name, past), own in zip(loads.items(), slopes, strict=True)}

    # Two drifts go together by chance, so a load must also tell more than the result before does.
    fitted = np.column_stack([part[rows] for part in parts.values()])
    before = np.column_stack([step_before(results[rows]), step_before(fitted), calendar])
    return {
        name: part
        for i, (name, part) in enumerate(parts.items())
        if t_statistic(results[rows], fitted[:, i], np.hstack([before, np.delete(fitted, i, axis=1)]))
        > CONVINCING
    }


def _hold_on(record: StepRecord, values: Floats, horizon: int) -> Floats:
    return np.pad(values, (0, round(horizon / record.step)), mode="edge")


def _compare_with_usual(record: StepRecord, part: Floats) -> float:
    return float(part[-1] - part[-max(_USUAL_SPAN // record.step, 1) :].mean())
