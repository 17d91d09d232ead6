"""A probe that fails, or a clock that is wrong, is told, and the permit reassures nobody meanwhile."""

from contextlib import contextmanager
from datetime import datetime

import pytest

from clearwell.live.alarms.blind_spots import SOURCE_WAIT
from clearwell.live.alarms.conditions import AlarmKind
from clearwell.permits import read_permit
from clearwell.permits.returns.month import read_month
from clearwell.permits.standing import State, rank_limits
from tests.live.alarms.rig import NH4, hourly, watching
from tests.permits.rig import wander

LIMITS = [
    {"name": "Day", "column": "NH4", "period": "day", "statistic": "max", "at_most": 5},
    {"name": "Month", "column": "NH4", "period": "month", "statistic": "mean", "at_most": 5},
    {"name": "Sample", "column": "NH4", "period": "sample", "at_most": 5},
]
HISTORY = wander(24 * 12 + 2, 0.8, 0.1, mean=2)
DAY = 86400


def send(plant, *values):
    rows = hourly(values, plant.last)
    plant.last = datetime.fromisoformat(rows[-1]["time"])
    plant.clock.set(rows[-1]["time"])
    plant.post({row["time"]: row["values"] for row in rows})
    plant.wait(SOURCE_WAIT)


def list_states(plant):
    return {standing.state for standing in rank_limits(plant.monitor.permit.assess())}


@contextmanager
def installed(folder, decimals=6, sensor=False):
    """With its history just loaded."""
    with watching(folder, sensor=sensor) as plant:
        send(plant, *HISTORY.round(decimals).tolist())
        plant.set_permit(*LIMITS)
        assert list_states(plant) == {State.ON_COURSE, State.KEPT}
        yield plant


@pytest.mark.parametrize(
    ("value", "hours", "title"),
    [(2.137, 4, "stuck at one value"), (0, 3, "reads a dead zero"), (None, 5, "no readings")],
)
def test_a_failed_probe_is_told_within_hours_and_no_limit_is_on_course_until_it_is_back(
    tmp_path, value, hours, title
):
    with installed(tmp_path) as plant:
        for _ in range(hours):
            assert not plant.told(AlarmKind.TAG_LOST)
            send(plant, value)
        assert plant.alarm(AlarmKind.TAG_LOST).title == f"NH4: {title}"
        assert list_states(plant) == {State.UNKNOWN}
        month = [row for row in plant.monitor.permit.assess().to_records() if row["limit"] == "Month"][-1]
        assert (month["partial"], month["chance"], title in month["note"]) == (True, None, True)
        send(plant, 2.05)
        assert plant.told(AlarmKind.TAG_LOST) == ["raised", "cleared"]
        assert State.ON_COURSE in list_states(plant)


def test_a_probe_that_rounds_coarsely_may_rest(tmp_path):
    with installed(tmp_path, decimals=1) as plant:
        for _ in range(10):
            send(plant, 2.1)
        assert plant.subjects() == []


def test_a_probe_that_is_stuck_from_its_first_reading_is_told_after_a_day(tmp_path):
    with watching(tmp_path, sensor=False) as plant:
        send(plant, *[2.137] * 24)
        plant.set_permit(LIMITS[1])
        assert plant.subjects() == []
        send(plant, 2.137)
        assert plant.subjects() == ["Alarm: NH4: stuck at one value"]


def test_a_daily_export_is_missed_only_on_its_first_day(tmp_path):
    with installed(tmp_path) as plant:
        for day in range(4):
            for seconds in DAY - 3600, SOURCE_WAIT:
                plant.wait(seconds)
            send(plant, *wander(24, 0.8, 0.1, mean=2, seed=day + 1).tolist())
        assert plant.told(AlarmKind.TAG_LOST) == ["raised", "cleared"]


def test_a_part_of_the_permits_own_formula_is_watched(tmp_path):
    with installed(tmp_path) as plant:
        permit = {"calc": ["N (mg/L) = 0.78 * [NH4]"], "limit": [LIMITS[1] | {"column": "N"}]}
        plant.monitor.permit.change(read_permit(permit), "Ana")
        send(plant, *[None] * 5)
        assert (plant.subjects(), list_states(plant)) == (["Alarm: NH4: no readings"], {State.UNKNOWN})


@pytest.mark.parametrize("sensor", [False, True])
@pytest.mark.parametrize("days", [1, 365])
def test_a_clock_that_is_set_back_is_the_only_alarm_and_hides_no_breach(tmp_path, days, sensor):
    with installed(tmp_path, sensor=sensor) as plant:
        send(plant, 9, *HISTORY[:5].tolist())
        plant.subjects()
        for seconds in -days * DAY, SOURCE_WAIT, 8 * 3600:
            plant.wait(seconds)
        assert list_states(plant) == {State.BREACHED, State.UNKNOWN}
        assert plant.alarm(AlarmKind.SOURCE_FAILED).sensors == ("NH4",) * sensor
        assert "2 breached" in plant.monitor.permit.returns.draft(read_month("2025-06")).headline
        for seconds in days * DAY, SOURCE_WAIT:
            plant.wait(seconds)
        title = "The clock is behind the readings"
        assert plant.subjects() == [f"Alarm: {title}", f"Cleared: {title}"]
        for seconds in 3 * 3600, SOURCE_WAIT:  # and still no readings come
            plant.wait(seconds)
        assert plant.told(AlarmKind.TAG_LOST) + plant.told(AlarmKind.STOPPED) == ["raised"]


def test_an_hour_that_comes_twice_is_no_wrong_clock(tmp_path):
    with installed(tmp_path) as plant:
        for seconds in -3600, SOURCE_WAIT:
            plant.wait(seconds)
        assert plant.subjects() == []


def test_a_reading_that_a_fast_clock_let_in_hides_neither_a_breach_nor_a_silence(tmp_path):
    with installed(tmp_path) as plant:
        plant.set_permit()
        plant.set_limit("NH4", 5)
        plant.clock.set("2026-06-13T00:00")
        plant.post({"2026-06-13T00:00": {NH4: 2}})
        plant.subjects()
        send(plant, 9)
        send(plant, *[None] * 40)
        assert plant.subjects() == ["Alarm: NH4: measured over its limit", "Alarm: NH4: no readings"]
