"""When a sensor warns, and a person's word on its analyser. All rows are simulated."""

import re
from dataclasses import replace
from functools import cache

import pytest

from clearwell.live.alarms.conditions import AlarmKind
from tests.live import rig
from tests.live.web.pages import words
from tests.permits.rig import HOUR, sheet, wander

NH4, TRAINED, FAULTY = "NH4 (mg/L)", 300, 340


def make_rows(factor):
    load = wander(420, 0.8, 1, mean=10)
    ammonia = 0.4 * load + wander(420, 0, 0.1, mean=0, seed=1)
    ammonia[FAULTY:] *= factor
    return sheet({"Load": load, NH4: ammonia}, "2025-05-15", HOUR)


@cache
def fitted():
    return rig.fitted(make_rows(1)[:TRAINED], target="NH4", delay="1h", limit=4.6, false_alarms=50)


def serving(folder, clock, **options):
    return rig.running(folder, {"NH4": replace(fitted())}, clock=clock, **options)


def read_page(client, page="limits"):
    return words(client.get(f"/sensors/NH4/{page}"))


def find_chance(client):
    return int(re.search(r"alarm at a chance of (\d+)%", read_page(client))[1])


def find_disagreement(client, active):
    def find():
        alarms = [each for each in client.get("/api/alarms").json() if each["kind"] == AlarmKind.DISAGREES]
        return next((each for each in alarms if each["active"] == active), None)

    return rig.eventually(find)


def send(client, clock, rows):
    clock.set(rows["time"][-1].isoformat())
    client.send_to("NH4", rig.readings(rows))
    return [row["status"] for row in client.predictions("NH4")[-len(rows) :]]


def test_the_budget_chooses_the_chance_until_a_person_sets_one_and_the_report_follows(tmp_path):
    with serving(tmp_path, rig.Clock("2025-05-27T12:00")) as client:
        assert 'name="false_alarms" inputmode="decimal" value="50"' in client.get("/sensors/NH4/limits").text
        assert "A pre-alarm on the last result" in read_page(client)
        lenient = find_chance(client)
        assert client.post("/sensors/NH4/limits", data={"limit": 4.6, "false_alarms": -1}).status_code == 422
        client.post("/sensors/NH4/limits", data={"limit": 4.6, "false_alarms": 0})
        assert find_chance(client) > lenient
        client.post("/sensors/NH4/limits", data={"limit": 4.6, "false_alarms": 0, "chance": 12})
        assert find_chance(client) == 12
        assert "12% (in use)" in read_page(client, "report.html")


def test_a_chance_in_the_settings_stands(tmp_path):
    with serving(tmp_path, rig.Clock("2025-05-27T12:00"), toml="[alarms]\nchance = 0.45") as client:
        assert find_chance(client) == 45


@pytest.mark.parametrize(("word", "raised_again"), [("analyser-mended", True), ("process-changed", False)])
def test_a_persons_word_ends_a_disagreement_and_outlasts_a_restart(tmp_path, word, raised_again):
    rows, clock = make_rows(0.7), rig.Clock("2025-05-27T12:00")
    with serving(tmp_path, clock) as client:
        send(client, clock, rows[TRAINED:380])
        find_disagreement(client, active=True)
        assert "The results disagree with the inputs" in read_page(client)
        client.post(f"/sensors/NH4/{word}")
        assert word.replace("-", " ").split()[-1] in find_disagreement(client, active=False)["message"]
        assert "The results disagree with the inputs" not in read_page(client)
    with serving(tmp_path, clock) as client:
        statuses = send(client, clock, rows[380:])
        assert "disagrees" not in statuses[0]
        assert ("disagrees" in statuses[-1]) == raised_again
