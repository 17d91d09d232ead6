from dataclasses import replace

import numpy as np

from clearwell.report.breaches import (
    describe_alarms,
    describe_rows_beyond,
    find_missed_breaches,
    tabulate_alarms,
)
from clearwell.report.scorecard import Scorecard
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.distribution import SHARES
from clearwell.sensor.evaluation.alarms import AlarmReplay, AlarmTradeOff
from clearwell.sensor.evaluation.backtest import BacktestRows
from clearwell.sensor.task import Signal, Task
from clearwell.timegrid import TimeGrid
from clearwell.timeutils import HOUR

TASK = Task(Signal("NH4", "mg/L", 0, HOUR, daily=False), (), (HOUR,), TimeGrid(HOUR), timed=True, limit=5)
TWO_BREACHES = [*range(20, 30), *range(60, 70)]


def make_rows(broken, alarmed):
    """A hundred hours, of which some are over the limit and some have a chance of 60%."""
    hours = np.arange(100)
    measured = np.where(np.isin(hours, broken), 8.0, 2.0)
    quantiles = np.where(np.isin(hours, alarmed), 4.6, 2.0)[:, None] + SHARES
    return BacktestRows(HOUR * hours, measured, hours < 0, measured, quantiles, hours, np.roll(measured, 1))


def score(broken, alarmed):
    return AlarmTradeOff.of(
        AlarmReplay.of_horizon(TASK, HOUR, make_rows(broken, alarmed), Side.LIMIT, 5), 0.5
    )


def test_an_alarm_that_only_follows_the_results_is_called_no_better_than_a_pre_alarm():
    late = score(TWO_BREACHES, np.add(TWO_BREACHES, 1))
    assert "warned of 0 of 2 breaches of the limit of 5" in describe_alarms(late)
    assert "Clearwell is no better than that pre-alarm" in describe_alarms(late)
    assert next(find_missed_breaches([late])).startswith("Do not rely on it to warn")


def test_foreseen_breaches_are_given_with_their_warning_and_false_alarms():
    early = score(TWO_BREACHES, [*np.subtract(TWO_BREACHES, 2), 90])
    assert describe_alarms(early) == (
        "With its alarm at a chance of 50%, it would have warned of 2 of 2 breaches of the limit of 5, "
        "for 7.3 false alarms a month. It typically warned 3 h before the result. "
        "A pre-alarm on the last result, at 2.00, would have warned of 0, for no false alarm."
    )
    assert not list(find_missed_breaches([early]))
    foreseen = {row[0]: row[1] for row in tabulate_alarms(early).rows}
    assert (foreseen["50% (in use)"], foreseen["70%"]) == ("2 of 2", "0 of 2")


def test_a_budget_that_no_chance_keeps_is_a_caution():
    alarms = score([], [40])
    sure = replace(alarms, by_chance={0.5: alarms.scores})
    assert next(find_missed_breaches([sure])).startswith("At no chance does it keep to 2 false alarms")


def test_a_period_without_breaches_claims_no_warning_and_still_counts_false_alarms():
    said = describe_alarms(score([], [40]))
    assert "whether it warns of one is untested" in said
    assert "7.3 false alarms a month" in said


def test_without_times_each_row_counts():
    rows = Scorecard(replace(TASK, timed=False), HOUR, make_rows([1, 2, 3], [2, 3, 4]))
    assert list(describe_rows_beyond(rows)) == [
        "Of 3 results beyond the limit of 5, it gave 2 a chance of 50% or more, with 1 false alarm."
    ]
