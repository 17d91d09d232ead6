import pytest

from clearwell import simulate
from clearwell.live.doses import next_dose
from tests.live import rig

BASIN = simulate.basin().rename({"Date": "time"})[:-3]
LOADS = ["Flow", "Temperature", "Influent TN"]
PLAN = {"lever": "Carbon", "effect": "-0.08..-0.03", "strength": "500", "price": "0.5", "since": "2025-12-01"}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    sensors = {
        "tn": rig.fitted(BASIN[:-2], target="Effluent TN", inputs=[*LOADS, "Carbon", "Air"], limit=13),
        "nh4": rig.fitted(BASIN[:-2], target="Effluent ammonia", inputs=LOADS, limit=2.7),
    }
    clock = rig.Clock("2025-12-29T08:00")
    with rig.running(tmp_path_factory.mktemp("dose"), sensors, clock=clock) as client:
        for name in sensors:
            names = [signal.name for signal in sensors[name].task.signals]
            client.send_to(name, rig.readings(BASIN[-2:].select("time", *names)))
        yield client, clock


@pytest.fixture
def client(running):
    client, clock = running
    yield client
    clock.set("2025-12-29T08:00")
    client.post("/sensors/tn/advice/stop")


def set_up(client, **changes):
    client.post("/sensors/tn/advice", data=PLAN | changes)
    return client.get("/api/sensors/tn/dose").json()


def test_the_dose_is_given_as_the_pump_s_setting_and_in_mg_per_litre_with_what_was_used(client):
    assert client.get("/api/sensors/tn/dose").status_code == 404
    found = set_up(client)
    pump, concentration = found["settings"]
    assert (pump["unit"], pump["advised"]) == ("L/h", found["dose"])
    assert concentration["advised"] == pytest.approx(found["dose"] * 500 * 24 / BASIN["Flow (m3/d)"][-1])
    december = BASIN[334:]
    assert found["usage"][1]["cost_per_day"] == pytest.approx(december["Carbon (L/h)"].mean() * 24 * 0.5)
    assert found["usage"][1]["breaches"] == (december["Effluent TN (mg/L)"] > 13).sum() > 0
    for page in "", "/advice":
        assert found["summary"] in client.get(f"/sensors/tn{page}").text
    assert "By this estimate" in client.get("/sensors/tn/savings").text


def test_the_limit_of_another_running_sensor_binds_unless_the_lever_is_said_not_to_affect_it(client):
    both = set_up(client, lever="Air", effect="", price="")
    alone = set_up(client, lever="Air", effect="", price="", **{"effect on nh4": "none"})
    assert alone["dose"] < both["dose"]
    assert "Effluent ammonia under 2.7" in " ".join([both["summary"], *both["notes"]])


def test_a_pasted_jar_test_becomes_the_effect(client):
    set_up(client, jars="Carbon\tTN\n40\t14\n90\t11\n140\t8\n")
    assert 'value="-0.09..-0.04"' in client.get("/sensors/tn/advice").text


def test_old_readings_give_no_dose(client, running):
    assert set_up(client)["dose"]
    running[1].set("2026-01-20T08:00")
    found = client.get("/api/sensors/tn/dose").json()
    assert (found["dose"], found["keeps"]) == (None, False)
    assert "overdue" in found["problem"]


@pytest.mark.parametrize("mistake", [{"effect": "lots"}, {"lever": "Flow"}, {"effect on nh4": "some"}])
def test_a_mistake_saves_nothing(client, mistake):
    assert "advises no dose yet" in set_up(client, **mistake)["detail"]


def test_no_saving_is_promised_that_another_limit_may_forbid(client):
    set_up(client, lever="Air", effect="", price="")
    assert "No estimate" in client.get("/sensors/tn/savings").text


def test_advice_ends_with_its_hold(client, running):
    assert set_up(client)["hold"] == "1d"
    running[1].set("2025-12-30T12:00")
    assert "the last was for 1d" in client.get("/api/sensors/tn/dose").json()["problem"]
    asked = client.get("/api/sensors/tn/advice", params={"dose": "Carbon", "effect": PLAN["effect"]}).json()
    assert not asked["keeps"]
    assert "not of now" in asked["summary"]
    assert set_up(client, hold="3d")["dose"]


def test_a_failure_in_the_advice_leaves_the_trend_standing(client, monkeypatch):
    monkeypatch.setattr(next_dose, "find_least_dose", lambda *_: 1 / 0)
    assert "could not be worked out" in set_up(client, price="0.7")["problem"]
    assert client.get("/sensors/tn").status_code == 200


def test_the_pages_speak_chinese(client):
    set_up(client)
    for page, words in ("advice", "把握"), ("savings", "据此估算"), ("why", "比通常的"):
        assert words in client.get(f"/sensors/tn/{page}", headers={"Accept-Language": "zh"}).text
