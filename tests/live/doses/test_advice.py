"""What the service knows beyond one sensor: the permit, the other sensors and the plan's units."""

from dataclasses import replace

import polars as pl
import pytest

from clearwell import simulate
from clearwell.live.alarms.monitor import make_monitor
from clearwell.live.config import Config
from clearwell.live.doses.next_dose import estimate_plan_savings, find_next_dose
from clearwell.live.permit.store import PermitStore
from clearwell.live.sensors.intake import Intake
from clearwell.live.sensors.runner import SharedSettings
from clearwell.live.sensors.service import Service
from clearwell.live.storage.dose_plans import DosePlan, DosePlanStore
from clearwell.permits import read_permit
from tests.live import rig

BASIN = simulate.basin().rename({"Date": "time"})[:-3]
LOADS = ["Flow", "Temperature", "Influent TN"]
PLAN = DosePlan("Carbon (L/h)", "-0.08..-0.03")
LIMIT = {"name": "TN", "column": "Effluent TN", "period": "day", "statistic": "mean", "at_most": 12.5}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    sensors = {
        "tn": rig.fitted(BASIN[:-2], target="Effluent TN", inputs=[*LOADS, "Carbon", "Air"], limit=13),
        "nh4": rig.fitted(BASIN[:-2], target="Effluent ammonia", inputs=LOADS, limit=9),
    }
    with Service(tmp_path_factory.mktemp("doses"), SharedSettings(rig.Clock("2025-12-29T08:00"))) as service:
        for name, sensor in sensors.items():
            service.install(name, sensor)
            columns = [signal.name for signal in sensor.task.signals]
            Intake(service, name).accept(rig.readings(BASIN[-2:].select("time", *columns)))
        rig.eventually(service.wait_until_applied)
        yield service


def ask(service, *limits, plan=PLAN):
    runner = service.find_runner("tn")
    PermitStore(service.database).save(read_permit({"limit": list(limits)}), 0, "Ann")
    DosePlanStore(service.database).save(runner.queries.id, plan)
    return find_next_dose(service, runner)


def test_a_permit_that_is_stricter_than_the_sensor_sets_the_dose(service):
    sensor = service.find_runner("tn").sensor
    for period, confidence in ("day", 0.95), ("month", 0.75):
        advice = ask(service, LIMIT | {"period": period, "at_most": 12}).advice
        alone = sensor.least_dose(None, "Carbon", "<=12", confidence=confidence, effect=PLAN.effect)
        assert advice.dose == pytest.approx(alone.dose)
        assert advice.dose > ask(service).advice.dose
        assert 'under 12 mg/L (the permit\'s "TN")' in advice.summary


def test_a_clock_that_is_set_back_keeps_no_old_advice_alive(service, monkeypatch):
    clock = service.shared.clock
    assert ask(service).advice
    monkeypatch.setattr(clock, "now", clock.now - 30 * 86400)
    assert (ask(service).advice, "clock has not reached" in ask(service).problem) == (None, True)


def test_a_permit_that_no_dose_can_keep_is_not_promised(service):
    advice = ask(service, LIMIT | {"at_most": 5000, "unit": "ug/L"}).advice
    assert not advice.keeps
    assert "cannot be trusted to keep Effluent TN under 5 mg/L (the permit" in advice.summary


@pytest.mark.parametrize(
    ("terms", "applies"),
    [
        ({"months": [6]}, False),
        ({"months": [12]}, True),
        ({"when": "Temperature > 40"}, False),
        ({"when": "Temperature <= 40"}, True),
        ({"when": "Unmeasured > 1"}, True),
        ({"column": "Influent TN"}, False),
    ],
)
def test_only_a_limit_that_may_apply_now_is_weighed(service, terms, applies):
    assert ("permit" in ask(service, LIMIT | terms).advice.summary) == applies


def test_a_load_on_the_same_tag_is_named_as_not_weighed(service):
    load = LIMIT | {"name": "TN load", "flow": "Flow", "unit": "kg/d"}
    assert 'does not weigh the permit\'s "TN load"' in ask(service, load).advice.summary


def test_the_permit_s_limit_on_another_sensor_s_target_is_weighed(service):
    air = DosePlan("Air (m3/h)")
    assert ask(service, plan=air).advice.keeps
    advice = ask(service, LIMIT | {"column": "Effluent ammonia", "at_most": 0.1}, plan=air).advice
    assert not advice.keeps
    assert "Effluent ammonia under 0.1 mg/L (the permit" in advice.summary


def test_no_saving_is_promised_that_the_permit_forbids(service):
    shares = []
    for limits in [], [LIMIT]:
        ask(service, *limits)
        shares.append(estimate_plan_savings(service, service.find_runner("tn")).share.middle)
    assert shares[1] < shares[0] - 0.05


def test_a_plan_is_void_once_the_units_have_changed(service):
    assert ask(service, plan=replace(PLAN, units=("L/h", "mg/L"))).advice
    assert "units have changed" in ask(service, plan=replace(PLAN, units=("m3/h", "mg/L"))).problem


def test_no_dose_is_lowered_while_a_sensor_that_it_affects_is_not_running(service):
    relaxed = replace(PLAN, confidence="60%")
    assert ask(service, plan=relaxed).advice.saving > 0
    advice = ask(service, plan=replace(relaxed, other_effects={"gone": "-1..-0.5"})).advice
    assert (advice.saving, advice.keeps) == (0, False)
    assert "That sensor is not running" in advice.notes[0]


def test_the_daily_summary_gives_the_doubt_with_the_dose(service):
    ask(service)
    monitor, last = make_monitor(Config.load(None), service, []), BASIN[-1:].select("time", "^Flow.*$")
    for flow, is_doubted in (-1, True), (1, False):
        Intake(service, "tn").accept(rig.readings(last.with_columns(pl.exclude("time") * flow)))
        rig.eventually(service.wait_until_applied)
        assert ("The prediction has the status: input" in monitor.summarize().write()) == is_doubted
