from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

import pytest

from clearwell.live.alarms.blind_spots import BACKFILL_PAUSE, SOURCE_CALM, SOURCE_WAIT, TAG_WAIT
from clearwell.live.alarms.conditions import AlarmKind
from clearwell.live.sources.base import LOST, explain_no_connection
from clearwell.live.sources.source import SourceHealth
from tests.live.alarms.rig import NH4, ammonia_sensor, hourly, watching
from tests.live.rig import Clock, fitted
from tests.permits.rig import HOUR, sheet, wander

TRAINED = 300
_LOAD = wander(400, 0.8, 1, mean=10)
ROWS = sheet(
    {
        "Load": _LOAD,
        "Wind": wander(400, 0.8, 1, mean=9, seed=2),
        NH4: 0.4 * _LOAD + wander(400, 0, 0.05, mean=0, seed=1),
    },
    "2025-05-15",
    HOUR,
)


@cache
def _fit():
    return fitted(ROWS[:TRAINED], target="NH4", delay="1h")


def play(plant, first, last, **faults):
    rows = ROWS[TRAINED + first : TRAINED + last]
    plant.clock.set(rows["time"][-1].isoformat())
    plant.post({row.pop("time").isoformat(): row | faults for row in rows.iter_rows(named=True)})
    plant.wait(TAG_WAIT)


@pytest.mark.parametrize(
    ("faults", "title"),
    [
        ({NH4: None}, "NH4: no readings"),
        ({NH4: 0}, "NH4: reads a dead zero"),
        ({"Load": None}, "Load: no readings"),
        ({"Load": None, NH4: None}, "NH4: no readings"),
        ({"Wind": None}, None),  # which tells the sensors nothing
    ],
)
def test_a_lost_tag_that_matters_is_one_alarm_for_all_its_sensors(tmp_path, faults, title):
    with watching(tmp_path, sensor=False) as plant:
        for name in ("A", "B"):
            plant.service.install(name, replace(_fit()))
        play(plant, 0, 10)
        play(plant, 10, 12, **faults)
        assert plant.subjects() == []
        play(plant, 12, 18, **faults)
        play(plant, 18, 30, **faults)
        assert [each.sensors for each in plant.monitor.list_alarms()] == [("A", "B")] * bool(title)
        play(plant, 30, 36)
        assert plant.subjects() == [f"{lead}: {title}" for lead in ("Alarm", "Cleared") if title]


def test_a_tag_that_was_lost_while_the_service_was_down_is_told_once_the_rest_has_caught_up(tmp_path):
    with watching(tmp_path, Clock(ROWS["time"][TRAINED + 19].isoformat()), sensor=False) as plant:
        plant.service.install("A", replace(_fit()))
        plant.wait(0)
        play(plant, 0, 20, **{NH4: None})
        assert plant.subjects() == ["Alarm: NH4: no readings"]


def test_a_limits_analyser_is_watched_without_a_sensor_however_long_it_is_dead(tmp_path):
    def send(first, values):
        times = [datetime(2025, 6, 1) + (first + k) * HOUR / 60 for k in range(len(values))]
        plant.clock.set(times[-1].isoformat())
        plant.post({time.isoformat(): {NH4: value} for time, value in zip(times, values, strict=True)})
        plant.wait(TAG_WAIT)

    with watching(tmp_path, sensor=False) as plant:
        send(0, wander(300, 0.5, 0.1, mean=4).tolist())
        plant.set_limit("NH4", 3)
        send(300, [0] * 300)
        assert plant.told(AlarmKind.TAG_LOST) == ["raised"]
        send(600, [0] * 4500)
        assert plant.subjects() == ["Alarm: NH4: measured over its limit", "Alarm: NH4: reads a dead zero"]


@pytest.mark.parametrize(("batch", "borne"), [(1, 4), (24, 27)])
def test_an_analyser_without_a_sensor_may_be_silent_as_long_as_its_deliveries_took_before_a_restart(
    tmp_path, batch, borne
):
    values = wander(6 * batch, 0.5, 0.1, mean=2).tolist()
    with watching(tmp_path, sensor=False) as plant:
        for first in range(0, len(values), batch):
            rows = hourly(values)[first : first + batch]
            plant.clock.set(rows[-1]["time"])
            plant.post({row["time"]: row["values"] for row in rows})
            plant.set_limit("NH4", 5)
    with watching(tmp_path, plant.clock, sensor=False) as plant:
        for seconds, told in (3600 * borne, []), (3600, ["raised"]):
            plant.wait(seconds)
            plant.wait(TAG_WAIT)
            assert plant.told(AlarmKind.TAG_LOST) == told


def test_a_clock_that_is_set_back_does_not_pass_for_the_readings_return(tmp_path):
    with watching(tmp_path) as plant:
        plant.measure(2, 2.1)
        for seconds in 86400, BACKFILL_PAUSE, -86400, BACKFILL_PAUSE, -86400, 2 * 86400, BACKFILL_PAUSE:
            plant.wait(seconds)
        assert plant.told(AlarmKind.STOPPED) == ["raised"]
        plant.measure(2)
        assert plant.told(AlarmKind.STOPPED) == ["raised", "cleared"]


def test_a_limit_on_a_column_that_the_plant_lacks_is_told(tmp_path):
    with watching(tmp_path) as plant:
        plant.set_permit({"name": "Solids", "column": "SS", "period": "sample", "at_most": 30})
        plant.wait(TAG_WAIT)
        assert plant.subjects() == ["Alarm: Cannot tell whether the limit is kept: Solids"]


@dataclass
class Broker:
    """Stands in for a connection."""

    name: str = "MQTT broker"
    connected: bool = True
    failure: str = "No answer."
    remark: str = ""

    def sources(self):
        return [
            SourceHealth(self.name, "plant/#", ("NH4", "Twin"), None, "" if self.connected else self.failure)
        ]

    def list_feeding(self, _tag):
        return self.sources()


def test_a_connection_that_fails_is_one_alarm_and_programs_still_see_each_sensor_stop(tmp_path):
    broker = Broker()
    with watching(tmp_path, connectors=[broker]) as plant:
        plant.service.install("Twin", ammonia_sensor())
        plant.measure(2)
        for connected, seconds in (False, 0), (True, 5), (False, 0):  # a flicker
            broker.connected = connected
            plant.wait(seconds)
        assert plant.subjects() == []
        for seconds in SOURCE_WAIT, 86400, BACKFILL_PAUSE:
            plant.wait(seconds)
        stopped = [each for each in plant.monitor.list_alarms(covered=True) if each.kind == AlarmKind.STOPPED]
        assert [(each.active, each.covered) for each in stopped] == [(True, True)] * 2
        broker.connected = True
        plant.wait(SOURCE_CALM)
        assert plant.subjects() == [f"{lead}: MQTT broker: not connected" for lead in ("Alarm", "Cleared")]
        plant.wait(2 * 3600)  # and still no readings come
        assert plant.subjects() == ["Alarm: NH4: readings have stopped"]
        assert "Twin: readings have stopped" in plant.monitor.list_alarms()[0].message


def test_a_fault_of_another_sort_is_told_again_and_its_end_says_what_is_still_left_out(tmp_path):
    broker = Broker(remark="Row 8 is left out.")
    with watching(tmp_path, sensor=False, connectors=[broker]) as plant:
        for fault in (explain_no_connection("refused"), explain_no_connection("reset"), LOST, ""):
            broker.sources = lambda fault=fault: [SourceHealth(broker.name, "plant/#", (), None, fault)]
            plant.wait(0)
            plant.wait(SOURCE_CALM)
        assert plant.told(AlarmKind.SOURCE_FAILED) == ["raised", "raised", "cleared"]
        assert plant.inbox.messages[-1].message == "The source has no fault. Row 8 is left out."


def test_a_laboratorys_weekend_is_not_overdue_but_a_fortnight_more_is(tmp_path):
    with watching(tmp_path, Clock("2025-06-30T12:00"), sensor=False) as plant:
        plant.post({f"2025-06-{day:02}": {"BOD": 20 + day / 7} for day in range(2, 28) if day % 7 > 1})
        plant.set_limit("BOD", 30)
        for seconds, told in (
            (TAG_WAIT, []),
            (14 * 86400, []),
            (TAG_WAIT, ["Alarm: BOD: results are overdue"]),
        ):
            plant.wait(seconds)
            assert plant.subjects() == told
