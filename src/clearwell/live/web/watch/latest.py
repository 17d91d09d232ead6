"""A sensor's newest prediction and newest result."""

from dataclasses import dataclass
from typing import Any, Self

from clearwell.live.alarms.doubts import ResultDoubt, find_result_doubt
from clearwell.live.alarms.sensor_conditions import CHANCE_COLUMNS
from clearwell.live.readings import format_reading
from clearwell.live.runtime.runner import OVERDUE, SensorRunner
from clearwell.live.web.wording import minute
from clearwell.permits.standing import RISK_CHANCE, WATCH_CHANCE
from clearwell.records import Flag
from clearwell.report.page import number
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.data.dates import find_steps
from clearwell.sensor.online.status import OK
from clearwell.timeutils import NEVER, format_duration, format_time

_AS_STORED = ("time", "horizon", "prediction", "lower", "upper", "status", "from_inputs")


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
        return f"{format_duration(self.horizon)} ahead" if self.horizon else ""


@dataclass(frozen=True)
class LatestResult:
    time: int
    value: float
    flag: Flag
    daily: bool

    @classmethod
    def of(cls, runner: SensorRunner) -> Self | None:
        """The last that was sampled, whether it came live or in the files that the model learned from."""
        task, bins = runner.sensor.task, runner.sensor.engine.history[0].bins
        learned = int(bins.times[-1]) if len(bins) else NEVER
        newest = runner.queries.signal_readings(task.target.name, newest=1)
        if (find_steps(newest.times, task.target, task) >= learned).any():
            return cls(
                int(newest.times[0]), float(newest.values[0]), Flag(newest.flags[0]), task.target.daily
            )
        if learned == NEVER:
            return None
        flag = Flag.ABOVE if bins.above[-1] else Flag.MEASURED
        return cls(learned, float(bins.measured[-1]), flag, task.target.daily)

    @property
    def text(self) -> str:
        return number(self.value) if self.flag == Flag.MEASURED else format_reading(self.value, self.flag)

    @property
    def when(self) -> str:
        return format_time(self.time) if self.daily else minute(self.time)


def _list_chances(row: dict[str, Any], runner: SensorRunner) -> list[Chance]:
    """A chance that was worked out for an earlier limit says nothing of the present one."""
    return [
        Chance(side, row[side], row[column])
        for side, column in CHANCE_COLUMNS.items()
        if row[column] is not None and row[side] is not None and row[side] == side.bound(runner.sensor.task)
    ]
