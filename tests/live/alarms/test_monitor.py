import re

import pytest

from clearwell import ClearwellError
from clearwell.live.alarms.blind_spots import BACKFILL_PAUSE
from clearwell.live.alarms.conditions import AlarmKind
from clearwell.live.alarms.outbox import BURST, BURST_TIME, LONGEST_PAUSE
from clearwell.live.alarms.states import AlarmState
from clearwell.permits import read_permit
from tests.live import rig
from tests.live.alarms.rig import NH4, hourly, watching
from tests.live.rig import Clock, eventually, fitted, readings
from tests.permits.rig import HOUR, sheet, wander

CALM = [2.0, 2.1, 1.9]


@pytest.fixture
def plant(tmp_path):
    with watching(tmp_path) as plant:
        yield plant


def test_ordinary_readings_raise_nothing(plant):
    plant.measure(*CALM)
    assert plant.monitor.store.history() == []


def test_a_surprising_breach_is_raised_at_once_and_called_doubtful(plant):
    plant.measure(*CALM, 11)
    message = plant.alarm(AlarmKind.MEASURED).message
    assert "NH4 measured 11 mg/L at 2025-06-01 03:00: over the limit of 5 mg/L" in message
    assert "doubtful" in message
    assert plant.told(AlarmKind.MEASURED) == ["raised"]


def test_a_value_that_hovers_at_the_limit_is_one_alarm(plant):
    for value in (5.1, 4.9, 5.1, 4.9, 4.8, 5.2, 4.9, 4.9):
        plant.measure(value)
    assert plant.told(AlarmKind.MEASURED) == ["raised"]
    plant.measure(4.9)
    assert plant.told(AlarmKind.MEASURED) == ["raised", "cleared"]
    assert plant.alarm(AlarmKind.MEASURED).state is AlarmState.RETURNED


def test_a_breach_that_is_over_on_arrival_is_still_told_once(plant):
    plant.measure(2, 7, *CALM)
    plant.measure(2)
    assert plant.told(AlarmKind.MEASURED) == ["raised", "cleared"]
    assert "measured 7 mg/L" in next(m for m in plant.inbox.messages if m.kind == AlarmKind.MEASURED).message


def test_a_corrected_slip_is_told_as_a_correction_and_its_warning_is_not_told_at_all(plant):
    plant.measure(21)
    assert plant.alarm(AlarmKind.LIKELY).covered
    plant.send(hourly([2.1]))
    assert plant.told(AlarmKind.MEASURED) == ["raised", "cleared"]
    assert plant.subjects() == [f"{lead}: NH4: measured over its limit" for lead in ("Alarm", "Corrected")]


def test_a_likely_breach_is_raised_at_the_chance_that_is_set(plant):
    plant.monitor.store.set_chance(plant.runner.queries.id, 0.5)
    plant.measure(*CALM, 2.0)
    forecast = plant.runner.queries.issued_since(0)[-1]
    rig.set_bounds(plant.runner, (2 * forecast["prediction"][0] + forecast["upper"][0]) / 3, None)
    plant.send([])
    assert not plant.alarm(AlarmKind.LIKELY)
    plant.monitor.store.set_chance(plant.runner.queries.id, 0.1)
    plant.wait(0)
    assert plant.alarm(AlarmKind.LIKELY).active


def test_acknowledging_and_a_restart_send_nothing_again(tmp_path):
    with watching(tmp_path) as plant:
        plant.measure(11)
        alarm = plant.alarm(AlarmKind.MEASURED)
        with pytest.raises(ClearwellError, match="raised again"):
            plant.monitor.store.acknowledge(alarm.id, "Ana", raised=alarm.raised - 1)  # from an old page
        assert plant.alarm(AlarmKind.MEASURED).state is AlarmState.UNACKNOWLEDGED
        plant.monitor.store.acknowledge(alarm.id, "Ana")
    with watching(tmp_path, plant.clock) as again:
        again.last = plant.last
        again.wait(1)
        assert (again.alarm(AlarmKind.MEASURED).state, again.inbox.messages) == (AlarmState.ACKNOWLEDGED, [])
        again.measure(*CALM)
        assert not again.alarm(AlarmKind.MEASURED)
        events = [(e.happening, e.person) for e in again.monitor.store.history() if e.alarm == alarm.id]
        assert events == [("cleared", ""), ("acknowledged", "Ana"), ("raised", "")]


def test_a_shelved_alarm_is_silent_until_its_time_is_up(plant):
    plant.measure(11)
    plant.monitor.store.shelve(plant.alarm(AlarmKind.MEASURED).id, 4.5, "Ana")
    plant.measure(*CALM)
    plant.measure(11)
    assert (plant.alarm(AlarmKind.MEASURED).state, plant.told(AlarmKind.MEASURED)) == (
        AlarmState.SHELVED,
        ["raised"],
    )
    plant.measure(11)
    assert (plant.alarm(AlarmKind.MEASURED).state, plant.told(AlarmKind.MEASURED)) == (
        AlarmState.UNACKNOWLEDGED,
        ["raised"] * 2,
    )


def test_stopped_readings_are_an_alarm_and_clear_no_other(plant):
    plant.measure(11)
    plant.wait(3 * 86400)
    plant.wait(BACKFILL_PAUSE)
    assert "2025-06-01" in plant.alarm(AlarmKind.STOPPED).message
    assert plant.alarm(AlarmKind.MEASURED).active
    plant.service.retire("NH4")
    plant.wait(0)
    assert plant.subjects()[-1] == "No longer watched: NH4: readings have stopped"
    assert plant.alarm(AlarmKind.MEASURED).active


def test_a_backfill_tells_only_how_things_stand_at_its_end(plant):
    plant.clock.set("2025-08-01T12:00")
    for _ in range(6):
        plant.measure(9, 9, late=True)
        plant.measure(*CALM, *CALM, late=True)
    assert plant.inbox.messages == []
    plant.wait(BACKFILL_PAUSE)
    assert (plant.told(AlarmKind.STOPPED), plant.told(AlarmKind.MEASURED)) == (["raised"], [])
    assert len(plant.inbox.messages) == len([a for a in plant.monitor.store.list_shown() if a.active])


def test_a_flapping_alarm_sends_a_few_messages_and_then_its_latest_state(plant):
    plant.measure(2)
    for value in [11, 2] * 5 + [12]:
        plant.send(hourly([value]))
    assert len(plant.told(AlarmKind.MEASURED)) == BURST
    plant.wait(BURST_TIME)
    assert plant.told(AlarmKind.MEASURED)[BURST:] == ["raised"]


def test_a_failed_delivery_is_shown_and_tried_again_in_order(plant):
    plant.inbox.failure = "No answer."
    plant.measure(11)
    plant.measure(*CALM)
    assert "not reaching Duty: No answer." in plant.monitor.problems()[0]
    plant.inbox.failure = ""
    plant.wait(LONGEST_PAUSE)
    assert (plant.told(AlarmKind.MEASURED), plant.monitor.problems()) == (["raised", "cleared"], [])


def test_a_permit_period_is_first_at_risk_and_then_breached(plant):
    limit = {"name": "Daily", "column": "NH4", "period": "day", "statistic": "mean", "at_most": 3}
    plant.monitor.permit.change(read_permit({"limit": limit}), "Ana")
    plant.measure(*wander(48, 0.5, 0.1, mean=2).tolist())
    assert not plant.alarm(AlarmKind.PERMIT_AT_RISK)
    plant.measure(*wander(16, 0.5, 0.1, mean=4).tolist())
    assert "2025-06-03, at most 3 mg/L" in plant.alarm(AlarmKind.PERMIT_AT_RISK).message
    assert not plant.alarm(AlarmKind.PERMIT_BREACHED)
    plant.measure(*wander(9, 0.5, 0.1, mean=4).tolist())
    assert (plant.told(AlarmKind.PERMIT_AT_RISK), plant.told(AlarmKind.PERMIT_BREACHED)) == (
        ["raised"],
        ["raised"],
    )


@pytest.mark.parametrize(
    ("last_day", "told"), [([2.0, 2.1] * 11, []), ([2.0, 2.1] * 6 + [5.5, 5.6, 5.4], ["raised"])]
)
def test_a_dead_analyser_never_makes_the_permit_look_well(tmp_path, last_day, told):
    rows = hourly([*wander(480, 0.5, 0.1, mean=2).tolist(), *last_day])
    with watching(tmp_path, Clock(rows[-1]["time"]), sensor=False) as plant:
        plant.post({row["time"]: row["values"] for row in rows})
        plant.set_permit(
            {"name": "Daily", "column": "NH4", "period": "day", "statistic": "mean", "at_most": 3}
        )
        for time in "23T01:00", "23T03:00", "23T13:00":
            plant.clock.set(f"2025-06-{time}")
            plant.wait(0)
            assert plant.monitor.permit.headline[1] != "good"
        assert plant.told(AlarmKind.PERMIT_AT_RISK) == told


def test_an_analyser_that_reads_half_disagrees(plant):
    load = wander(400, 0.8, 1, mean=10)
    ammonia = 0.4 * load + wander(400, 0, 0.05, mean=0, seed=1)
    ammonia[340:] /= 2
    frame = sheet({"Load": load, NH4: ammonia}, "2025-05-15", HOUR)
    runner = plant.service.install("Outfall", fitted(frame[:300], "auto", target="NH4", delay="1h"))
    plant.clock.set(frame["time"][-1].isoformat())
    rig.accept(runner, readings(frame[300:]))
    eventually(lambda: not runner.backlog)
    plant.wait(0)
    assert plant.told(AlarmKind.DISAGREES) == ["raised"]

    limit = {"name": "a", "column": "Outfall: NH4", "period": "day", "statistic": "mean", "at_most": 3}
    plant.monitor.permit.change(read_permit({"limit": limit}), "Ana")
    notes = plant.monitor.permit.assess().to_polars()["note"]
    assert ["doubted by the sensor as disagreeing" in note for note in notes.gather([0, -1])] == [False, True]


def test_withdrawing_the_only_result_clears_its_alarm(plant):
    plant.clock.now += 3600
    change = rig.accept(plant.runner, hourly([21]), by="Ana").change
    plant.send([])
    rig.undo(plant.runner, change, "Ana")
    plant.send([])
    assert plant.told(AlarmKind.MEASURED) == ["raised", "cleared"]
    assert not plant.monitor.store.list_standing()


def test_an_alarm_says_on_what_a_low_estimate_beside_a_high_chance_rests(plant):
    plant.measure(*CALM, 21)
    message = plant.alarm(AlarmKind.LIKELY).message
    assert message.startswith("The chance that NH4 is over the limit of 5 mg/L")
    assert re.search(
        r"Assume the worse .* estimated at [12]\.\d+ mg/L .* holds only if the result is a slip", message
    )


def test_a_cleared_alarm_still_says_what_raised_it(plant):
    plant.measure(2, 7, *CALM, 2.2)
    assert (
        plant.alarm(AlarmKind.MEASURED).message
        == "NH4 measured 7 mg/L at 2025-06-01 01:00: over the limit of 5 mg/L."
    )
    cleared = [each for each in plant.inbox.messages if each.kind == AlarmKind.MEASURED][-1]
    assert re.search("measured 7 mg/L.* The latest is this: .*measured 2.2 mg/L", cleared.message)


def test_a_slip_towards_safety_clears_no_breach(plant):
    rig.set_bounds(plant.runner, 1.5, None)
    plant.measure(*CALM)
    plant.last += 3 * HOUR
    plant.measure(0.2)
    assert plant.told(AlarmKind.MEASURED) == ["raised"]
    plant.measure(0.2)  # which confirms it
    assert plant.told(AlarmKind.MEASURED) == ["raised", "cleared"]
