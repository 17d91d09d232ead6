"""What a sensor's alarm would have been worth, and the chance that keeps to its budget of false alarms.

The alarm is replayed as the live service runs it: at each step, on the riskiest horizon.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from clearwell.arrays import Bools, Floats, Ints
from clearwell.sensor.alarm_rule import AlarmPolicy, AlarmRule, Side
from clearwell.sensor.data.arrays import latest_rows
from clearwell.sensor.evaluation.backtest import BacktestRows
from clearwell.sensor.evaluation.results import Validation
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.task import Task
from clearwell.timegrid import find_runs
from clearwell.timeutils import DAY, HOUR, WEEK

CHANCES = (0.05, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # to choose from

_LIKELY = 0.5
_MONTH = 365.25 / 12 * DAY
_REPLAYED = 52 * WEEK
_RENEWAL, _RENEWAL_RESULTS = DAY, 3  # an alarm that stands idle for the longer of these is false once more
_LEVELS = np.linspace(0, 1, 101)  # quantiles of the results, at which a pre-alarm is tried


@dataclass(frozen=True)
class AlarmScores:
    """A breach counts once, however long it is."""

    breaches: int
    foreseen: int  # an alarm stood for it before its first result was known
    warning_hours: float  # the median, from the alarm to that result; NaN if none was foreseen
    false_alarms: int
    false_alarms_a_month: float
    share_standing: float  # of the steps


@dataclass(frozen=True)
class AlarmReplay:
    """The steps that a sensor issued, and the results that followed, for one bound."""

    task: Task  # with the horizons that are replayed
    side: Side
    bound: float
    steps: Ints
    chances: Floats  # of each step's riskiest horizon
    result_times: Ints
    results: Floats  # infinite where they were over range
    policy: AlarmPolicy

    @classmethod
    def of(
        cls, engine: Engine, tests: Sequence[Validation], side: Side, bound: float, policy: AlarmPolicy
    ) -> Self:
        """From the start of the first test, or over the last year."""
        times, chances = [], []
        for test, model in zip(tests, engine.horizon_models, strict=True):
            since = max(test.scored.times[0], model.log.times[-1] - _REPLAYED)
            for rows in (test.scored, model.log):  # the log has the steps without a result too
                first = np.searchsorted(rows.times, since)
                times.append(rows.times[first:] - model.horizon)
                chances.append(side.read_chances(bound, rows.distribution[first:]))
        tested, bins = tests[0].scored, engine.history[0].bins
        bins = bins[~np.isnan(bins.usable)]
        result_times = np.append(tested.times, bins.times)
        results = np.where(
            np.append(tested.above, bins.above), np.inf, np.append(tested.measured, bins.usable)
        )
        kept = latest_rows(result_times)
        steps = _merge_steps(np.concatenate(times), np.concatenate(chances))
        replay = cls(engine.task, side, bound, *steps, result_times[kept], results[kept], policy)
        return replay.until(replay.result_times[-1] + engine.task.target.delay)

    @classmethod
    def of_horizon(cls, task: Task, horizon: int, rows: BacktestRows, side: Side, bound: float) -> Self:
        """Of only these rows, as if the sensor had no other horizon."""
        chances = side.read_chances(bound, rows.distribution)
        # The result that was known at first tells whether a breach was under way.
        times = np.append(rows.times[0] - task.lag(horizon), rows.times)
        results = np.append(rows.last_value[0], np.where(rows.above, np.inf, rows.measured))
        task = replace(task, horizons=(horizon,))
        return cls(
            task, side, bound, rows.times - horizon, chances, times, results, AlarmPolicy(task.false_alarms)
        )

    def until(self, time: int) -> Self:
        """As it stood at `time`: with the results known by then, and the steps that those can judge."""
        known = self.result_times <= self.task.target.known_until(np.array(time))
        judged = self.steps + self.task.horizons[0] <= self.result_times[known].max(initial=self.steps[0])
        judged[0] = True
        return replace(
            self,
            steps=self.steps[judged],
            chances=self.chances[judged],
            result_times=self.result_times[known],
            results=self.results[known],
        )

    def find_chance(self, step: int) -> float:
        """The chance in force at `step`. Unless a person has set it, it is chosen as each day starts."""
        return self.policy.chance or self.until(max(step // DAY * DAY, self._tested_until)).choose_chance()

    def choose_chance(self) -> float:
        """The lowest of `CHANCES` that kept to the budget; else the highest.

        A short record, in which one false alarm would break the budget, never silences a likely breach.
        """
        allowed = [each for each in CHANCES if each <= _LIKELY or self._lengths.sum() >= _MONTH]
        kept = (each for each in allowed if self.score(each).false_alarms_a_month <= self.policy.false_alarms)
        return next(kept, allowed[-1])

    def score(self, chance: float) -> AlarmScores:
        return self.score_standing(replace(self._rule, chance=chance).follow(self.steps, self.chances))

    def match_pre_alarm(self, false_alarms: int) -> tuple[float, AlarmScores]:
        """The best level for an alarm on the last known result, with no more `false_alarms`; and its scores.

        Where even an alarm at the bound itself gives more, that is the level.
        """
        levels = np.unique(np.quantile(self.results, _LEVELS, method="lower"))
        tried = {level: self.score_level(level) for level in levels[~self.side.breaks(self.bound, levels)]}
        within = [(float(level), each) for level, each in tried.items() if each.false_alarms <= false_alarms]
        at_bound = self.bound, self.score_level(self.bound)
        within += [at_bound] * (not within or at_bound[1].false_alarms <= false_alarms)
        return max(within, key=lambda each: (each[1].foreseen, -each[1].share_standing))

    def score_level(self, level: float) -> AlarmScores:
        """Of an alarm that stands while the last known result is beyond `level`."""
        known = np.searchsorted(self.result_times, self.task.target.known_until(self.steps), "right")
        beyond = np.append(False, self.side.breaks(level, self.results))[known]
        return self.score_standing(self._rule.follow(self.steps, beyond))

    def score_standing(self, standing: Bools) -> AlarmScores:
        """Of an alarm that stood at these of the steps."""
        warnings, false_alarms = self._find_warnings(standing), self._count_false_alarms(standing)
        return AlarmScores(
            breaches=len(self._breaches),
            foreseen=len(warnings),
            warning_hours=float(np.median(warnings)) / HOUR if len(warnings) else math.nan,
            false_alarms=false_alarms,
            false_alarms_a_month=false_alarms / float(self._lengths.sum() / _MONTH),
            share_standing=float(standing.mean()),
        )

    @property
    def _rule(self) -> AlarmRule:
        return AlarmRule(clear_after=self.policy.clear_after)

    @property
    def _tested_until(self) -> int:
        """When the first test's last result became known."""
        return min(self.task.watched_from, int(self.result_times[-1])) + self.task.target.delay

    @property
    def _renewal(self) -> int:
        return max(_RENEWAL, _RENEWAL_RESULTS * self.task.target.spacing)

    @cached_property
    def _lengths(self) -> Ints:
        """How long each step spoke for. In a long gap the sensor was not running."""
        gaps = np.diff(self.steps, append=self.steps[-1] + self.task.target.spacing)
        return np.asarray(gaps.clip(max=self._renewal))

    @cached_property
    def _broken_times(self) -> Ints:
        return self.result_times[self.side.breaks(self.bound, self.results)]

    @cached_property
    def _breaches(self) -> Ints:
        """The first and last broken time of each that began within reach, and the last of the one before.

        A breach lasts for as long as the alarm on its results would stand.
        """
        broken = self.side.breaks(self.bound, self.results)
        first, stop = find_runs(self._rule.follow(self.result_times, broken)).T
        starts = self.result_times[first]
        ends = self._broken_times[
            np.searchsorted(self._broken_times, self.result_times[stop - 1], "right") - 1
        ]
        before = np.append(self.steps[0] - self.task.lag(self.task.horizons[-1]), ends)[:-1]
        last_step = np.searchsorted(self.steps, starts - self.task.horizons[0], "right") - 1
        reached = starts - self.task.horizons[0] < self.steps[last_step] + self._lengths[last_step]
        return np.compress((last_step >= 0) & reached, np.column_stack([starts, ends, before]), axis=0)

    def _find_warnings(self, standing: Bools) -> Ints:
        """For each breach that was foreseen, how long before its first result the alarm was raised."""
        starts, ends, before = self._breaches.T
        known, stood = self.task.target.first_known(starts), self.steps[standing]
        if not len(stood):
            return stood
        # The first step with an alarm, of those that could see as far as the breach.
        place = np.searchsorted(stood, starts - self.task.horizons[-1])
        first = stood[place.clip(max=len(stood) - 1)]
        foreseen = (place < len(stood)) & (first < known) & (first <= ends)
        raisings = self.steps[find_runs(standing)[:, 0]]
        raised = raisings[np.searchsorted(raisings, first, "right") - 1]
        # An alarm left over from one breach gives no earlier warning of the next.
        return np.compress(foreseen, known - np.maximum(raised, np.minimum(before, first)))

    def _count_false_alarms(self, standing: Bools) -> int:
        """Alarms with no breach in sight at any step; and one more for each renewal that any stands idle."""
        times, furthest = self._broken_times, self.task.horizons[-1]
        in_sight = np.searchsorted(times, self.steps + furthest, "right") > np.searchsorted(times, self.steps)
        sighted, passed = np.append(0, np.cumsum(in_sight)), np.append(0, np.cumsum(self._lengths))
        raised, cleared = find_runs(standing).T
        idle_from, idle_until = find_runs(standing & ~in_sight).T
        renewals = (passed[idle_until] - passed[idle_from] - 1) // self._renewal
        return int(np.sum(sighted[cleared] == sighted[raised]) + renewals.sum())


@dataclass(frozen=True)
class AlarmTradeOff:
    """A sensor's alarm on one bound, beside a pre-alarm on the last known result."""

    side: Side
    bound: float
    policy: AlarmPolicy
    chance: float  # at which the alarm is raised
    by_chance: Mapping[float, AlarmScores]
    pre_alarm_level: float
    pre_alarm: AlarmScores  # with no more false alarms than the sensor's, if any level allows that

    @classmethod
    def of(cls, replay: AlarmReplay, chance: float) -> Self:
        by_chance = {each: replay.score(each) for each in sorted({*CHANCES, chance})}
        pre_alarm = replay.match_pre_alarm(by_chance[chance].false_alarms)
        return cls(replay.side, replay.bound, replay.policy, chance, by_chance, *pre_alarm)

    @property
    def scores(self) -> AlarmScores:
        return self.by_chance[self.chance]


def score_alarms(
    engine: Engine, tests: Sequence[Validation], policy: AlarmPolicy | None = None
) -> list[AlarmTradeOff]:
    """For each bound of the task, at the chance now in force. Without times there is no alarm."""
    task = engine.task
    bounds = {side: bound for side in Side if (bound := side.bound(task)) is not None and task.timed}
    policy = policy or AlarmPolicy(task.false_alarms)
    replays = [AlarmReplay.of(engine, tests, side, bound, policy) for side, bound in bounds.items()]
    return [AlarmTradeOff.of(replay, replay.find_chance(engine.last_issued)) for replay in replays]


def _merge_steps(steps: Ints, chances: Floats) -> tuple[Ints, Floats]:
    """Each of `steps` once, with the highest of its chances."""
    merged, places = np.unique(steps, return_inverse=True)
    highest = np.zeros(len(merged))
    np.fmax.at(highest, places, chances)
    return merged, highest
