"""A laboratory's results against a tag's limit and the permit's, where no sensor runs."""

import shutil
from pathlib import Path

import pytest

from clearwell.live.alarms.blind_spots import BACKFILL_PAUSE, TAG_WAIT
from clearwell.live.alarms.breaches import MOST_AT_ONCE
from clearwell.live.alarms.conditions import PERMIT, AlarmKind
from tests.live.alarms.rig import NH4, ammonia_sensor, watching
from tests.live.rig import Clock

BOD = "BOD (mg/L)"
PEAK = {"name": "Peak", "column": "BOD", "period": "day", "statistic": "max", "at_most": 30}
TITLES = {"tag": "BOD: measured over its limit", "permit": "Permit breached: Peak"}


def report(plant, first, *values):
    """Results of June's days from the `first` on. They come in the evening of the last."""
    plant.clock.now = max(plant.clock.now, Clock(f"2025-06-{first + len(values) - 1:02}T20:00").now)
    plant.post({f"2025-06-{day:02}": {BOD: value} for day, value in enumerate(values, first)})


def set_limit(plant, limit):
    if plant.whose == "tag":
        plant.set_limit("BOD", limit)
    else:
        plant.set_permit(*[PEAK | {"at_most": limit}] * bool(limit))


def list_breaches(plant):
    return [
        each
        for each in plant.monitor.list_alarms()
        if each.kind in (AlarmKind.MEASURED, AlarmKind.PERMIT_BREACHED)
    ]


def list_leads(plant):
    subjects = (each.split(": ", 1) for each in plant.subjects())
    return [lead for lead, title in subjects if title == TITLES[plant.whose]]


@pytest.fixture(params=TITLES)
def plant(tmp_path, request):
    with watching(tmp_path, sensor=False) as plant:
        plant.whose = request.param
        report(plant, 1, 20, 21, 19)
        set_limit(plant, 30)
        yield plant


def test_each_days_breach_has_its_own_value_and_acknowledgement_and_one_recovery_is_told_once(plant):
    report(plant, 4, 31)
    plant.monitor.acknowledge(list_breaches(plant)[0].id, "Ana")
    report(plant, 5, 38, 35)
    found = [(each.acknowledged, each.message) for each in list_breaches(plant)]
    for (acknowledged, message), day, value in zip(found, (6, 5, 4), (35, 38, 31), strict=True):
        assert (acknowledged, f"2025-06-0{day}" in message, f" {value}" in message) == (day == 4, True, True)
    assert list_leads(plant) == ["Alarm"] * 3
    report(plant, 7, 20, 20)
    assert (list_leads(plant), [each.active for each in list_breaches(plant)]) == (["Cleared"], [False] * 2)


def test_a_late_breach_shows_its_own_value_and_its_correction_is_called_one(plant):
    report(plant, 5, 22, 23)
    report(plant, 4, 47)
    (alarm,) = list_breaches(plant)
    assert ("2025-06-04" in alarm.message, "47" in alarm.message, "23" in alarm.message) == (
        True,
        True,
        False,
    )
    report(plant, 4, 17)
    assert "This is a correction" in [each for each in plant.inbox.messages if each.ending][-1].message
    assert list_leads(plant) == ["Alarm", "Cleared", "Corrected"]


@pytest.mark.parametrize(("limit", "lead"), [(50, "Limit changed"), (None, "No longer watched")])
def test_a_limit_that_is_eased_or_removed_clears_nothing(plant, limit, lead):
    report(plant, 4, 40)
    set_limit(plant, limit)
    assert list_leads(plant) == ["Alarm", lead]
    assert "cleared" not in [event.happening for event in plant.monitor.store.history()]


def test_many_breaches_that_come_to_light_together_are_a_few_messages(plant):
    report(plant, 4, *range(40, 52))
    assert len(list_breaches(plant)) == MOST_AT_ONCE
    assert "5 more, from 2025-06-04 to 2025-06-08" in "".join(each.message for each in plant.inbox.messages)
    plant.subjects()
    report(plant, 16, 20)
    assert "Alarm" not in list_leads(plant)


def test_a_result_that_gives_no_verdict_clears_no_breach_and_is_a_blind_spot(plant):
    report(plant, 4, 40)
    report(plant, 5, "<50")
    plant.wait(5 * 3600)
    plant.wait(TAG_WAIT)
    assert (plant.told(AlarmKind.UNJUDGED), list_leads(plant)) == (["raised"], ["Alarm"])


@pytest.mark.parametrize("plant", ["permit"], indirect=True)
def test_a_renamed_limit_keeps_its_alarm_and_its_instruction(plant):
    plant.monitor.instructions.save(PERMIT, "Peak", "Ring the regulator.")
    report(plant, 4, 40)
    (before,), _ = list_breaches(plant), plant.subjects()
    plant.set_permit(PEAK | {"name": "Daily BOD"})
    (after,) = list_breaches(plant)
    assert (after.id, after.title) == (before.id, "Permit breached: Daily BOD")
    assert not plant.told(AlarmKind.PERMIT_BREACHED)
    report(plant, 5, 41)
    told = [each.body for each in plant.inbox.messages if each.kind == AlarmKind.PERMIT_BREACHED]
    assert ["Ring the regulator." in body for body in told] == [True]


def test_a_result_without_a_verdict_is_told_although_a_good_one_follows_it(plant):
    report(plant, 4, "<50", 20)
    plant.wait(TAG_WAIT)
    report(plant, 6, 21)
    assert plant.told(AlarmKind.UNJUDGED) == ["raised"]


def test_a_breach_that_follows_a_blank_is_told_at_once(plant):
    report(plant, 4, None)
    report(plant, 5, 40)
    assert list_leads(plant) == ["Alarm"]


def test_a_limit_that_is_set_on_old_results_tells_only_the_last_breach(plant):
    report(plant, 4, 25, 26, 27)
    set_limit(plant, 24)
    assert list_leads(plant) == ["Alarm"]


def test_a_breach_that_is_corrected_for_the_worse_is_told_again(plant):
    report(plant, 4, 31)
    report(plant, 4, 310)
    assert list_leads(plant) == ["Alarm"] * 2


@pytest.mark.parametrize("plant", ["permit"], indirect=True)
def test_a_closed_mean_is_told_again_for_a_worse_correction_only(plant):
    plant.set_permit({"name": "Peak", "column": "BOD", "period": "week", "statistic": "mean", "at_most": 30})
    report(plant, 4, 40, 40, 40, 40, 40, 40, 40)
    assert list_leads(plant) == ["Alarm"]
    report(plant, 4, 39)
    assert list_leads(plant) == []
    report(plant, 4, 90)
    assert list_leads(plant) == ["Alarm"]


@pytest.mark.parametrize("plant", ["permit"], indirect=True)
def test_a_worse_correction_is_told_although_a_new_result_comes_with_it(plant):
    plant.set_permit(PEAK | {"period": "month"})
    report(plant, 4, 31)
    report(plant, 4, 310, 20)
    assert list_leads(plant) == ["Alarm"] * 2


@pytest.mark.parametrize("plant", ["permit"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "values"),
    [(AlarmKind.PERMIT_AT_RISK, [20, 21, 60, 62, 61, 63]), (AlarmKind.UNJUDGED, [20, 21, 20, 21, 20, ">25"])],
)
def test_a_clock_that_is_set_back_ends_no_risk_and_no_doubt(plant, kind, values):
    plant.set_permit(PEAK | {"period": "month", "statistic": "mean"})
    report(plant, 4, *values)
    for seconds in TAG_WAIT, -4 * 86400, TAG_WAIT, 4 * 86400, TAG_WAIT:
        plant.wait(seconds)
    assert plant.told(kind) == ["raised"]


@pytest.mark.parametrize("plant", ["permit"], indirect=True)
def test_the_alarm_of_a_clock_that_was_fast_ends_with_the_next_result(plant):
    plant.wait(365 * 86400)
    plant.set_permit(PEAK, PEAK | {"name": "Solids", "column": "SS"})
    plant.wait(TAG_WAIT)
    plant.wait(-365 * 86400)
    assert "Alarm: Cannot tell whether the limit is kept: Solids" in plant.subjects()
    plant.post({f"2025-06-0{day}": {"SS (mg/L)": 10 + day} for day in (1, 2, 3)})
    assert not [each for each in plant.monitor.store.list_standing() if each.subject == "Solids"]


def test_a_breach_is_listed_before_a_later_blind_spot(plant):
    report(plant, 4, 40)
    for seconds in 30 * 86400, TAG_WAIT:
        plant.wait(seconds)
    first, *others = plant.monitor.list_alarms()
    assert (first.title, len(others) > 0) == (TITLES[plant.whose], True)


def test_an_analysers_rising_peak_is_one_alarm(tmp_path):
    with watching(tmp_path) as plant:
        plant.set_permit(PEAK | {"column": "NH4", "at_most": 3})
        for value in (3.5, 4, 4.5):
            plant.measure(value)
        assert plant.told(AlarmKind.PERMIT_BREACHED) == ["raised"]


def test_a_clock_that_is_set_back_ends_no_breach(plant):
    report(plant, 4, 40)
    plant.wait(-2 * 86400)
    assert list_leads(plant) == ["Alarm"]


@pytest.mark.parametrize("plant", ["permit"], indirect=True)
class TestBothKindsOfLimit:
    """The tag's is 25, and the permit's 30."""

    @pytest.fixture(autouse=True)
    def _limit_the_tag(self, plant):
        plant.set_limit("BOD", 25)

    def list_told(self, plant):
        subjects = (each.split(": ", 1) for each in plant.subjects())
        whose = {title: name for name, title in TITLES.items()}
        return [f"{lead} {whose[title]}" for lead, title in subjects if title in whose]

    def test_one_result_is_one_alarm_and_programs_see_both(self, plant):
        report(plant, 4, 40)
        assert (len(list_breaches(plant)), plant.alarm(AlarmKind.MEASURED).covered) == (1, True)
        report(plant, 5, 20, 20)
        assert self.list_told(plant) == ["Alarm permit", "Cleared permit"]

    def test_a_result_between_the_two_is_told_by_the_tags(self, plant):
        report(plant, 4, 27, 40)
        assert self.list_told(plant) == ["Alarm permit", "Alarm tag"]
        report(plant, 6, 20, 20)
        assert self.list_told(plant) == ["Cleared permit", "Cleared tag"]

    def test_the_tags_is_told_once_the_permits_no_longer_stands_for_it(self, plant):
        report(plant, 4, 40)
        set_limit(plant, 50)
        assert self.list_told(plant) == ["Alarm permit", "Limit changed permit", "Alarm tag"]

    def test_an_instruction_of_the_tags_is_not_lost(self, plant):
        plant.monitor.instructions.save("tag:1", "limit", "Check the blowers.")
        report(plant, 4, 40)
        assert self.list_told(plant) == ["Alarm permit", "Alarm tag"]


def test_a_breach_during_a_long_outage_is_told_when_its_readings_come(tmp_path):
    with watching(tmp_path) as plant:
        plant.measure(2)
        plant.measure(9, *[2 + hour % 7 / 10 for hour in range(80)])
        assert plant.told(AlarmKind.MEASURED) == ["raised", "cleared"]


def test_two_sensors_of_one_tag_tell_a_breach_once_and_deleting_them_clears_nothing(tmp_path):
    with watching(tmp_path) as plant:
        plant.service.install("Twin", ammonia_sensor())
        plant.clock.set("2025-06-01T01:01")
        plant.post({"2025-06-01T00:00": {NH4: 2}, "2025-06-01T01:00": {NH4: 11}})
        assert plant.subjects() == ["Alarm: NH4: measured over its limit"]
        assert plant.alarm(AlarmKind.MEASURED).sensors == ("NH4", "Twin")
        for name in ("NH4", "Twin"):
            plant.service.retire(name)
            plant.service.delete(name)
        plant.wait(0)
        assert (plant.subjects(), plant.alarm(AlarmKind.MEASURED).active) == ([], True)


def test_the_alarms_of_schema_2_stay_as_they_were_and_later_clear(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "stored" / "2" / "plant.db", tmp_path / "clearwell.db")
    with watching(tmp_path, Clock("2025-06-01T04:05")) as plant:
        assert plant.service.wait_until_applied()
        plant.wait(0)
        plant.wait(BACKFILL_PAUSE)
        found = {alarm.id: (alarm.kind, alarm.state, alarm.sensors) for alarm in plant.monitor.list_alarms()}
        assert found == {
            1: (AlarmKind.MEASURED, "acknowledged", ("NH4",)),
            2: (AlarmKind.LIKELY, "unacknowledged", ("NH4",)),
            3: (AlarmKind.PERMIT_AT_RISK, "unacknowledged", ()),
            4: (AlarmKind.UNJUDGED, "unacknowledged", ()),  # new: May has no results
        }
        assert len(plant.monitor.store.history()) == 5
        assert [message.kind for message in plant.inbox.messages] == [AlarmKind.UNJUDGED]
        plant.clock.set("2025-06-01T09:01")
        plant.post({f"2025-06-01T0{hour}:00": {NH4: 2 + hour / 100} for hour in range(5, 10)})
        assert plant.told(AlarmKind.MEASURED) == ["cleared"]
