"""Who gets which message, and when."""

import pytest

from clearwell.live.alarms.conditions import AlarmKind
from clearwell.live.alarms.disk import DISK_CALM
from clearwell.live.alarms.monitor import SUMMARY_WAIT
from clearwell.live.alarms.outbox import BURST, BURST_TIME, LONGEST_PAUSE
from clearwell.live.config.alarms import Group, Routing
from clearwell.live.storage.database import StorageError
from clearwell.permits.returns.month import read_month
from tests.live.alarms.rig import Inbox, hourly, watching

CALM = [2.0, 2.1, 1.9]
BREACH = "NH4: measured over its limit"
YEAR = 365 * 86400


@pytest.fixture
def plant(tmp_path):
    manager = Inbox("Manager")
    manager.routing = Routing(frozenset())
    with watching(tmp_path, others=[manager]) as plant:
        plant.manager = manager
        yield plant


def test_a_receiver_gets_only_the_alarms_that_it_chose(plant):
    plant.manager.routing = Routing(frozenset([Group.BLIND_SPOTS]))
    plant.measure(11)
    plant.wait(86400)
    plant.wait(60)
    assert [each.kind for each in plant.manager.messages] == [AlarmKind.STOPPED]


@pytest.mark.parametrize(("acknowledged", "leads"), [(False, ["Not acknowledged", "Cleared"]), (True, [])])
def test_an_alarm_that_nobody_acknowledges_goes_to_the_second_receiver_once(plant, acknowledged, leads):
    plant.inbox.routing = Routing(escalate_to="Manager")
    plant.measure(11)
    plant.wait(29 * 60)
    assert not plant.manager.messages
    if acknowledged:
        plant.monitor.acknowledge(plant.alarm(AlarmKind.MEASURED).id, "Ana")
    plant.wait(60)
    plant.wait(3600)
    plant.measure(*CALM)
    assert [each.subject for each in plant.manager.messages] == [f"{lead}: {BREACH}" for lead in leads]


def test_a_clock_that_jumps_and_comes_back_holds_up_no_message(plant):
    plant.inbox.failure = "No answer."
    plant.measure(11)
    plant.wait(YEAR)  # the retry is now due in a year
    plant.inbox.failure = ""
    plant.wait(-YEAR)
    assert plant.told(AlarmKind.MEASURED) == ["raised"]
    plant.clock.now += YEAR
    for _ in range(BURST):
        plant.monitor.store.shelve(plant.alarm(AlarmKind.MEASURED).id, 1, "Ana")
        plant.monitor.store.unshelve(plant.alarm(AlarmKind.MEASURED).id, "Ana")
        while plant.monitor.outbox.send_next(plant.inbox):
            pass
    plant.clock.now -= YEAR
    plant.measure(*CALM)
    assert plant.told(AlarmKind.MEASURED)[-1] == "cleared"


def test_a_full_disk_is_told_once_although_nothing_can_be_stored(plant):
    plant.inbox.failure = "No answer."
    plant.measure(11)
    database, plant.may_fail, plant.inbox.failure = plant.service.database, True, ""
    database.query_on_writer("PRAGMA query_only = ON")
    with pytest.raises(StorageError):
        plant.send(hourly([2], plant.last))
    for seconds in LONGEST_PAUSE, BURST_TIME, BURST_TIME:
        plant.wait(seconds)
    assert plant.subjects() == ["Alarm: Clearwell cannot store readings", f"Alarm: {BREACH}"]
    plant.monitor.acknowledge(plant.alarm(AlarmKind.STORAGE_FAILED).id, "Ana", comment="Deleted old logs")
    database.query_on_writer("PRAGMA query_only = OFF")
    plant.measure(11)
    plant.wait(DISK_CALM)
    assert plant.subjects() == ["Cleared: Clearwell cannot store readings"]
    events = [
        (each.happening, each.comment) for each in plant.monitor.store.history() if "store" in each.title
    ]
    assert events == [("cleared", ""), ("acknowledged", "Deleted old logs"), ("raised", "")]


def test_the_summary_comes_once_a_day_at_its_hour_with_all_that_a_shift_needs(plant):
    plant.manager.routing = Routing(frozenset(), summary_hour=7)
    plant.set_permit(
        {"name": "Monthly", "column": "NH4", "period": "month", "statistic": "mean", "at_most": 9}
    )
    plant.measure(2, 11, *CALM, 2.2, 2.3)
    plant.monitor.acknowledge(plant.alarm(AlarmKind.MEASURED).id, "Ana", comment="Blower 2 tripped")
    assert not plant.manager.messages
    for seconds in 3600, SUMMARY_WAIT, 12 * 3600, 60, 12 * 3600:
        plant.wait(seconds)
    first, second = plant.manager.messages
    assert (first.subject, second.subject) == ("Daily summary, 2025-06-01", "Daily summary, 2025-06-02")
    for words in (
        "NH4: 2.3 mg/L at 2025-06-01 06:00. In the last 24 hours it ran from 1.9 mg/L to 11 mg/L.",
        "Ana wrote: “Blower 2 tripped”",
        "Monthly (at most 9 mg/L)",
        "Nothing that is watched is overdue.",
    ):
        assert words in first.body
    assert "Overdue\n• NH4: readings have stopped" in second.body


def test_the_summary_names_a_surprising_result_and_a_return_that_is_out_of_date(plant):
    plant.set_permit({"name": "Peak", "column": "NH4", "period": "day", "statistic": "max", "at_most": 9})
    plant.measure(*CALM)
    plant.monitor.permit.returns.make(read_month("2025-06"), "Ana")
    doubts = "That result is surprising", "The return for 2025-06 is out of date."
    assert not any(each in plant.monitor.summarize().write() for each in doubts)
    plant.measure(0.21)
    assert all(each in plant.monitor.summarize().write() for each in doubts)
