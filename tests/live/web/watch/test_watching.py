"""What the overview and a sensor's trend say."""

import re

import numpy as np
import pytest

from tests.live import rig
from tests.live.rig import COD, later, readings, running, sensor
from tests.live.web.pages import words


def find_errors(client, query=""):
    text = words(client.get(f"/sensors/cod?{query}"))
    return tuple(map(float, re.search(r"This sensor (\S+) \S+ The last known value (\S+)", text).groups()))


def test_a_card_tells_the_age_of_its_readings_and_when_it_is_out_of_date(tmp_path):
    clock = rig.Clock("2025-01-07T09:20")
    with running(tmp_path, {"cod": sensor("cod")}, clock=clock) as client:
        client.send_to("cod", readings(later("cod", 3)))
        result = f"Last measured {later('cod', 3)[COD][-1]:.1f} mg/L 2025-01-07 09:00"
        assert re.search(f"Working normally .*{result}.* reading: 20 minutes ago", words(client.get("/")))
        clock.set("2025-01-10T09:20")
        assert re.search("Out of date: no new readings .* 3 days ago", words(client.get("/")))
        assert not re.search("Working normally|Chance of", words(client.get("/")))


def test_a_red_card_says_why_and_never_that_all_is_normal(tmp_path):
    rows = rig.PLANTS["cod"][0][: rig.TRAINED].rename({COD: "TOC (mg/L)"})
    strict = rig.fitted(rows, target="TOC", horizon="1h", limit=1)
    with running(tmp_path, {"a": sensor("cod"), "b": strict}, clock=rig.Clock("2025-01-07T09:20")) as client:
        client.post("/api/readings", json=readings(later("cod", 3).with_columns(TOC=COD)))
        first, second = re.findall(r"(?s)<article.*?</article>", client.get("/").text)
    assert ("card poor" in first, "Likely to be over the limit of 1<" in first) == (True, True)
    assert ("Working normally" in first, "Working normally" in second) == (False, True)


def test_a_card_stays_red_while_an_alarm_stands_although_the_last_result_is_fine(tmp_path):
    rows = readings(later("cod", 4))
    rows[2]["values"][COD] = 45
    with running(tmp_path, {"cod": sensor("cod")}, clock=rig.Clock("2025-01-07T10:20")) as client:
        client.send_to("cod", rows)
        rig.eventually(lambda: "Alarm: cod: measured over its limit" in words(client.get("/sensors/cod")))
        assert "card poor" in client.get("/").text


def test_a_chance_is_never_shown_beside_a_limit_that_it_was_not_worked_out_for(tmp_path):
    known = rig.PLANTS["cod"][0][: rig.TRAINED + 3]
    with running(tmp_path, {"cod": sensor("cod")}, clock=rig.Clock("2025-01-07T09:20")) as client:
        client.send_to("cod", readings(later("cod", 3)))
        old = re.search(r"limit of 30: (.*?%)", words(client.get("/")))[1]
        client.service.install("cod", rig.fitted(known, target="COD", horizon="1h", limit=1))
        client.predictions("cod")
        assert not re.search(f": {old}|Working normally", words(client.get("/")))
        assert re.search("(Predicted|Likely) to be over the limit of 1 ", words(client.get("/")))
        assert not re.search(r"chance_over_limit\{.*\} (0\.[0-4]|.*e-)", client.get("/metrics").text)


def test_the_error_stands_beside_the_last_known_values_and_few_results_prove_nothing(tmp_path):
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", readings(later("cod", 50)))
        shown = find_errors(client)
        brief = client.get("/sensors/cod?since=2025-01-08T00:00&until=2025-01-08T02:00")
        assert ("verdict mixed" in brief.text, "So few prove little" in words(brief)) == (True, True)
    values = later("cod", 50)[COD].to_numpy()
    predicted = [row["prediction"] for row in rig.expected("cod", 50)]
    wanted = np.abs(values[1:] - predicted[:-1]).mean(), np.abs(np.diff(values)).mean()
    assert shown == pytest.approx(wanted, rel=0.005)


def test_a_corrected_slip_does_not_make_the_last_known_value_look_bad(tmp_path):
    rows = readings(later("cod", 20))
    slip = {"time": rows[10]["time"], "values": rows[10]["values"] | {COD: 2500}}
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", [*rows[:10], slip, *rows[11:]])
        client.send_to("cod", rows[10])
        _, last_known = find_errors(client)
    assert last_known == pytest.approx(np.abs(np.diff(later("cod", 20)[COD])).mean(), rel=0.005)


def test_the_error_leaves_out_an_impossible_result_and_says_so(tmp_path):
    rows = readings(later("cod", 20))
    rows[-1]["values"][COD] = -999
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", rows)
        assert "Left out as stuck, impossible or pegged: 1 result." in words(client.get("/sensors/cod"))
        _, last_known = find_errors(client)
    assert last_known == pytest.approx(np.abs(np.diff(later("cod", 19)[COD])).mean(), rel=0.005)


def test_the_chart_takes_any_dates_and_a_last_date_is_whole(tmp_path):
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", readings(later("cod", 80)))
        trend = client.get("/sensors/cod/trend.json?since=2025-01-08&until=2025-01-08").json()
        for query in ("until=1901-01-01", "since=2199-12-31", "since=1950-01-01&until=2150-01-01&input="):
            assert client.get(f"/sensors/cod?{query}").status_code == 200
            assert client.get(f"/sensors/cod/trend.json?{query}").status_code == 200
        assert "ends before it begins" in client.get("/sensors/cod?since=2025-02-01&until=2025-01-01").text
    hours = [f"2025-01-08 {hour:02}:00:00" for hour in range(24)]
    assert trend["predictions"]["time"] == trend["results"]["time"] == hours
    assert trend["inputs"][0]["points"]["value"] == later("cod", 80)["Flow (m3/h)"][17:41].to_list()


def test_a_card_gives_no_comfort_from_an_unconfirmed_result_or_a_fair_chance(tmp_path):
    rows = readings(later("cod", 4))
    with running(tmp_path, {"cod": sensor("cod")}, clock=rig.Clock("2025-01-07T10:20")) as client:
        client.send_to("cod", rows)
        last = client.predictions("cod")[-1]
        client.post("/sensors/cod/limits", data={"limit": (2 * last["prediction"] + last["upper"]) / 3})
        fair = words(client.get("/sensors/cod"))
        assert ("May be over the limit" in fair, "Working normally" in fair) == (True, False)

        client.send_to("cod", {"time": rows[-1]["time"], "values": {COD: 250}})
        doubted = words(client.get("/sensors/cod"))
        assert re.search("Only if the result is a slip .* Assume the worse", doubted)


def test_a_laboratorys_slip_that_comes_after_its_prediction_is_not_called_normal(tmp_path):
    (row,) = readings(later("bod", 1))
    result = row["values"].pop(rig.BOD)
    with running(tmp_path, {"bod": sensor("bod")}, clock=rig.Clock(row["time"])) as client:
        client.post("/sensors/bod/limits", data={"limit": 900})
        client.send_to("bod", row)
        for value, is_doubted in (result, False), (result / 10, True):
            client.send_to("bod", {"time": row["time"], "values": {rig.BOD: value}})
            assert ("The last result is surprising" in words(client.get("/"))) == is_doubted


def test_no_small_chance_stands_beside_the_result_that_broke_the_limit(tmp_path):
    (row,) = readings(later("bod", 1))
    with running(tmp_path, {"bod": sensor("bod")}, clock=rig.Clock(row["time"])) as client:
        client.post("/sensors/bod/limits", data={"limit": 900})
        for value, is_shown in (row["values"][rig.BOD], True), (950, False):
            client.send_to("bod", {"time": row["time"], "values": row["values"] | {rig.BOD: value}})
            assert ("Chance of being over the limit" in words(client.get("/"))) == is_shown
