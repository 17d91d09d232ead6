"""A sensor's newest prediction and newest result."""

from dataclasses import dataclass, replace
from typing import Any, Self

from clearwell.language import join_items, say
from clearwell.live.alarms.doubts import ResultDoubt, find_result_doubt
from clearwell.live.alarms.results import TagResults, read_results
from clearwell.live.alarms.sensor_conditions import CHANCE_COLUMNS
from clearwell.live.record.rows import spell_value
from clearwell.live.sensors.runner import OVERDUE, SensorRunner
from clearwell.live.web.wording import minute
from clearwell.messages import format_number
from clearwell.permits.assessment import RISK_CHANCE, WATCH_CHANCE
from clearwell.permits.ranges import Verdict
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.online.status import OK
from clearwell.timeutils import format_duration, format_time

_AS_STORED = ("time", "horizon", "prediction", "lower", "upper", "status", "from_inputs")
_SAMPLES_SHOWN = 3


@dataclass(frozen=True)
class Chance:
    side: Side
    bound: float
    share: float

    @property
    def is_likely(self) -> bool:
        return self.share >= RISK_CHANCE

    @property
    def is_warning(self) -> bool:
        return self.share >= WATCH_CHANCE


@dataclass(frozen=True)
class LatestPrediction:
    """The newest prediction for one horizon."""

    time: int
    horizon: int
    prediction: float | None
    lower: float | None
    upper: float | None
    status: str
    from_inputs: float | None
    chances: list[Chance]  # those of the limits that the sensor has now
    age: int  # since its step ended
    overdue: bool
    daily: bool  # its step is a calendar day

    @classmethod
    def of(cls, runner: SensorRunner) -> list[Self]:
        step, grid = runner.queries.last_step(), runner.sensor.task.grid
        age = max(runner.now() - step - grid.lead, 0)
        overdue = age > OVERDUE * runner.step + runner.grace or runner.silent()
        rows = runner.queries.issued_since(step).filter(step=step)
        return [
            cls(
                **{name: row[name] for name in _AS_STORED},
                chances=_list_chances(row, runner),
                age=age,
                overdue=overdue,
                daily=grid.daily,
            )
            for row in rows.iter_rows(named=True)
        ]

    def find_chance(self, side: Side) -> float | None:
        return next((chance.share for chance in self.chances if chance.side is side), None)

    @property
    def is_ok(self) -> bool:
        return self.status == OK and not self.overdue

    @property
    def doubt(self) -> ResultDoubt | None:
        return find_result_doubt(self.status)

    @property
    def when(self) -> str:
        return format_time(self.time) if self.daily else minute(self.time)

    @property
    def ahead(self) -> str:
        return say("{horizon} ahead", horizon=format_duration(self.horizon)) if self.horizon else ""


@dataclass(frozen=True)
class LatestResult:
    """The samples of the last day that has any or, of an analyser, the last reading."""

    results: TagResults

    @classmethod
    def of(cls, runner: SensorRunner) -> Self | None:
        """Whether they came live, or in the files that the model learned from."""
        results = read_results(runner.record, runner.target, [runner], 0, recalled=True)
        if not len(results.times):
            return None
        return cls(results if runner.target.tag.sampled else replace(results, start=int(results.times[-1])))

    @property
    def time(self) -> int:
        return int(self.results.times[-1])

    @property
    def text(self) -> str:
        shown = self.results.known.select(slice(self.results.first, None))
        values = zip(
            shown.numbers[-_SAMPLES_SHOWN:].tolist(), shown.flags[-_SAMPLES_SHOWN:].tolist(), strict=True
        )
        return join_items(
            spell_value(value, flag) if flag else format_number(value) for value, flag in values
        )

    @property
    def when(self) -> str:
        return format_time(self.time) if self.results.known.dated[-1] else minute(self.time)

    def judge(self, side: Side, bound: float) -> Verdict:
        """The worst."""
        verdicts = self.results.judge(side, bound)
        return Verdict.BREACHED if verdicts.alarming.any() else Verdict(verdicts.plain.max())


def _list_chances(row: dict[str, Any], runner: SensorRunner) -> list[Chance]:
    """A chance that was worked out for an earlier limit says nothing of the present one."""
    return [
        Chance(side, row[side], row[column])
        for side, column in CHANCE_COLUMNS.items()
        if row[column] is not None and row[side] is not None and row[side] == side.bound(runner.sensor.task)
    ]
