"""Where the target is headed if the lever stays put."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from clearwell.arrays import Floats
from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.sensor.dosing import set_inputs
from clearwell.sensor.evaluation.backtest import SCORED_SHARE
from clearwell.sensor.evaluation.metrics import Scores
from clearwell.sensor.levers.record import LeverRecord
from clearwell.sensor.levers.response import Response
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.output import tabulate_predictions
from clearwell.sensor.online.status import STALE, Status, parse_status
from clearwell.timeutils import NEVER, format_time

_MIN_R2 = 0.05  # as in the sensor's report
_RHYTHM_DAYS = 28


class Weakness(StrEnum):
    """Of a baseline. The values follow the prediction's status in an answer's `status`."""

    NO_SKILL = "no better than a constant"
    BELOW_RECORD = "baseline below any result on record"

    def describe(self) -> str:
        if self is Weakness.NO_SKILL:
            return say("The sensor does no better than a constant, so this starts from the usual result.")
        return say("Without the change, it is headed below any result on record.")


@dataclass(frozen=True)
class Baseline:
    """The sensor's newest prediction, plus the daily rhythm and what recent moves have yet to bring.

    Where the sensor does no better than a constant, the usual result stands in for its prediction.
    """

    path: Floats  # at each step of the hold
    status: Status  # of that prediction
    weakness: Weakness | None
    lowest: float  # that the target can be

    @classmethod
    def project(cls, engine: Engine, record: LeverRecord, response: Response) -> Self:
        engine = with_present_setting(engine, record)
        model, now, steps = engine.horizon_models[0], len(record.times), len(response.path)
        newest = tabulate_predictions(engine, record.times[-1:], NEVER).row(0, named=True)
        if newest["prediction"] is None:
            raise ClearwellError(
                say("There is no prediction for {time} to start from.", time=format_time(engine.last_issued))
            )
        lead = round(model.horizon / record.step)
        ahead = max(steps, lead)
        known = response.contribution(np.append(record.levels, np.full(ahead, record.present)))
        known += _find_rhythm(record.results - known[:now], record.steps_per_day, now + ahead)
        predicted = np.full(now, np.nan)
        places = np.round((model.log.times - record.times[0]) / record.step).astype(np.int64)
        inside = (places >= 0) & (places < now)
        predicted[places[inside]] = model.log.prediction[inside]
        level = newest["prediction"] - known[now - 1 + lead]
        path, weakness = level + known[now : now + steps], None
        if not _follows_results(predicted, record.results):
            usual = np.nanmedian(record.results - known[:now]) + known[now : now + steps]
            path = usual.clip(np.nanmin(record.results), np.nanmax(record.results))
            weakness = Weakness.NO_SKILL
        elif path.min() < np.nanmin(record.results):
            weakness = Weakness.BELOW_RECORD
        status = parse_status(newest["status"], tuple(signal.name for signal in engine.task.inputs))
        return cls(path, status, weakness, model.ensemble.training.lowest)


def with_present_setting(engine: Engine, record: LeverRecord) -> Engine:
    """A lever that the last row leaves blank is where it was last read, and not at its mean."""
    lever, now = record.lever, engine.last_issued
    last_read = int(record.times[~np.isnan(record.readings)][-1])
    if now - last_read > STALE * lever.spacing + lever.delay:
        raise ClearwellError(
            say(
                '"{lever}" was last read at {time}. Give a row with its present setting.',
                lever=lever.name,
                time=format_time(last_read),
            )
        )
    if last_read == now or lever.delay or lever.ahead or now < engine.earliest_revisable_step():
        return engine
    return set_inputs(engine, now, {lever: record.present}).rewind(now).predict_steps(np.array([now]))


def _follows_results(predictions: Floats, results: Floats) -> bool:
    """Whether predictions have lately done better than a well-chosen constant."""
    rows = np.flatnonzero(~np.isnan(results))
    rows = rows[int(len(rows) * (1 - SCORED_SHARE)) :]
    rows = rows[~np.isnan(predictions[rows])]
    return len(rows) > 1 and Scores.of(results[rows], predictions[rows]).r2 > _MIN_R2


def _find_rhythm(values: Floats, period: int, length: int) -> Floats:
    """At each of `length` steps, how far that time of day has lately lain above the mean."""
    places = np.flatnonzero(~np.isnan(values))[-_RHYTHM_DAYS * period :]
    sums = np.bincount(places % period, values[places] - values[places].mean(), period)
    means = sums / np.bincount(places % period, minlength=period).clip(min=1)
    return np.asarray(means[np.arange(length) % period])
