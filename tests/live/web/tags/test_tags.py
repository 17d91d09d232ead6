"""The Tags page, and the plant's own routes."""

import html
import json
import re
from dataclasses import replace

import polars as pl
import pytest

from clearwell.live.record import regroup
from clearwell.live.record.merging import Sender
from clearwell.live.record.tags import Kind
from tests.live import rig
from tests.live.rig import BOD, COD, assert_same, expected, later, readings, running, sensor
from tests.live.web.pages import add_person, read_form, words

DAY = "2025-06-02"


@pytest.fixture
def client(tmp_path):
    with running(tmp_path, {"bod": sensor("bod")}, clock=rig.Clock("2025-06-10T12:00")) as client:
        client.follow_redirects = True
        yield client


def post(client, values, time=DAY):
    return client.post("/api/readings", json={"time": time, "values": values})


def address(client, name):
    return f"/tags/{client.service.record.tags.require(name).tag.id}"


def stored(client, name):
    content = client.get("/api/readings.csv", params={"tags": name}).content
    return pl.read_csv(content, infer_schema=False)[:, 1].to_list()


def undo_newest(client):
    return client.post("/changes/undo", data=read_form(client.get("/changes"), "/changes/undo"))


def find_readings(page):
    return [html.unescape(key) for key in re.findall('name="reading" value="(.*?)"', page.text)]


def test_the_plants_route_makes_tags_and_tells_what_uses_each(client):
    assert post(client, {"BOD5": "<4", "TP (mg/L)": 0.3}).json()["stored"] == 2
    post(client, {"tp (μg/L)": 250}, "2025-06-03")
    tags = {tag["name"]: tag for tag in client.get("/api/tags").json()}
    assert (tags[BOD]["last"], tags[BOD]["sensors"]) == ({"time": DAY, "value": "<4"}, ["bod"])
    assert (tags[BOD]["kind"], tags[BOD]["result_time"], tags[BOD]["limit"]) == ("laboratory", "5d", 300)
    exported = client.get("/api/readings.csv", params={"tags": "TP,BOD5", "since": DAY, "until": DAY})
    assert exported.text.splitlines() == [f"time,TP (mg/L),{BOD}", f"{DAY},0.3,<4.0"]
    assert stored(client, "TP") == ["0.3", "0.25"]


def test_a_name_of_two_measurements_is_refused_and_nothing_is_stored(client):
    rows = rig.PLANTS["bod"][0][:100].with_columns(pl.exclude("time") / 20)
    client.service.install("outfall", rig.fitted(rows, target="BOD5"))
    refused = post(client, {"TP": 1, "BOD5": 9})
    assert refused.status_code == 422
    assert f'Write "bod: {BOD}" or "outfall: {BOD}"' in refused.json()["detail"]
    assert "TP" not in client.get("/api/tags").text
    post(client, {"outfall: BOD5": 9})
    assert (stored(client, "outfall: BOD5"), stored(client, "bod: BOD5")) == (["9.0"], [])
    assert "has the same name" in words(client.get(address(client, "bod: BOD5")))


def test_a_withdrawn_value_is_on_record_and_can_be_brought_back(client):
    post(client, {COD: 400})
    here = address(client, COD)
    form = {"reading": find_readings(client.get(here))[0]}
    client.post(f"{here}/withdraw", data=form)
    assert stored(client, COD) == []
    assert "withdrawn meanwhile" in client.post(f"{here}/withdraw", data=form).text
    assert re.search(
        rf"\(this computer\) 2025-06-10 12:00 .*? {DAY} 400 Withdrawn", words(client.get("/changes"))
    )
    undo_newest(client)
    assert stored(client, COD) == ["400.0"]


@pytest.mark.parametrize(("answer", "left"), [("keep", ["200.0", "320.0"]), ("withdraw", ["320.0"])])
def test_a_timed_value_beside_another_dated_one_counts_until_a_person_settles_it(client, answer, left):
    post(client, {BOD: 200})
    post(client, {BOD: 320}, f"{DAY}T09:00")
    assert (stored(client, BOD), "1 question" in words(client.get("/tags"))) == (["200.0", "320.0"], True)
    here = address(client, BOD)
    page = client.post(f"{here}/{answer}", data={"reading": find_readings(client.get(here))[0]})
    assert (stored(client, BOD), "or a correction?" in page.text) == (left, False)


def test_a_join_is_shown_first_feeds_the_sensor_and_can_be_undone(client):
    rows = later("bod", 6).fill_null(strategy="forward")
    client.post(
        "/api/readings",
        json=readings(rows.rename({COD: "AI7 (g/L)"}).with_columns(pl.col("AI7 (g/L)") / 1000)),
    )
    here, other = address(client, COD), address(client, "AI7").removeprefix("/tags/")
    preview = client.post(f"{here}/join", data={"other": other})
    assert "It is also called AI7 (g/L)" in words(preview)
    assert stored(client, COD) == []
    client.post(f"{here}/join", data=read_form(preview, f"{here}/join") | {"sure": 1})
    assert_same(client.predictions("bod"), rig.as_records(sensor("bod").predict(rows)))
    post(client, {"AI7": 0.5}, "2025-06-09")
    assert stored(client, COD)[-1] == "500.0"
    undo_newest(client)
    assert (stored(client, COD), len(stored(client, "AI7"))) == ([], 7)


def test_a_split_gives_a_sensor_its_own_readings_back(client):
    client.service.install("other", sensor("bod"))
    client.send_to("bod", readings(later("bod", 5)))
    client.send_to("other", {"time": "2025-06-09", "values": {BOD: 12}})
    here = address(client, BOD)
    sender = re.search(r'value="(\d+)"> 1 value from API \(other\)', client.get(f"{here}/split").text)[1]
    form = {"name": "Outfall BOD5", "sensors": "other", "senders": sender}
    assert "went live: other" in words(client.post(f"{here}/split", data=form))
    client.post(f"{here}/split", data=form | {"sure": 1})
    assert stored(client, "Outfall BOD5") == ["12.0"]
    assert_same(client.predictions("bod"), expected("bod", 5))
    assert rig.results(client.service.runners["other"]) == [12]
    undo_newest(client)
    assert client.service.runners["other"].target.tag.name == BOD
    assert stored(client, BOD)[-1] == "12.0"


def test_a_calculated_tag_follows_its_parts_through_a_renaming_and_a_correction(client):
    post(client, {COD: 400, "Flow (m3/h)": 100})
    mistake = client.post("/tags/calculated", data={"formula": "Load (kg/d) = [Flow] * [CODD]"})
    assert re.search("character 24.*Did you mean", mistake.json()["detail"])
    client.post(
        "/tags/calculated", data={"template": "load", "name": "Load", "flow": "Flow", "concentration": COD}
    )
    assert list(map(float, stored(client, "Load"))) == pytest.approx([960])
    client.post(f"{address(client, COD)}/settings", data={"name": "Inlet COD", "kind": "laboratory"})
    post(client, {"Inlet COD": 500})
    assert list(map(float, stored(client, "Load"))) == pytest.approx([1200])
    assert "cannot be deleted" in client.post(f"{address(client, 'Flow')}/delete").text
    assert post(client, {"Load": 5}).json()["ignored"] == ["Load"]
    assert "1200" in words(client.get(address(client, "Load"))).replace(",", "")


def test_a_sensor_with_formulas_is_sent_their_parts_and_gives_what_predict_gives(tmp_path):
    frame, calc = rig.PLANTS["bod"][0], ["Ratio = [COD] / [SS]", "Twice (mg/L) = 2 * [BOD5]"]
    model = rig.fitted(frame[: rig.TRAINED], target="Twice", inputs="Ratio", calc=calc, limit=600)
    with running(tmp_path, {"s": model}) as client:
        for row in readings(later("bod", 8)):
            for name, value in row["values"].items():
                client.send_to("s", row | {"values": {name: value}})
        assert_same(client.predictions("s"), rig.as_records(model.predict(later("bod", 8))))
        assert client.service.record.tags.require("Twice").tag.bounds[0].value == 600
        assert {client.get(f"/sensors/s{page}").status_code for page in ("", "/trend.json", "/readings")} == {
            200
        }


def test_a_refused_form_comes_back_on_its_page_with_its_values(client):
    here, typed = (
        address(client, BOD),
        {"name": BOD, "kind": "laboratory", "limit": "3O0 <b>", "result_time": "4d"},
    )
    browser = {"accept": "text/html", "referer": str(client.base_url.join(here))}
    page = client.post(f"{here}/settings", data=typed, headers=browser)
    assert (page.status_code, "Other names" in page.text, '<b>"' in page.text) == (422, True, False)
    assert "is not a plain number" in words(page)
    assert dict(json.loads(html.unescape(re.search('data-fields="(.*?)"', page.text)[1]))) == typed


def test_an_entry_outlasts_the_end_of_a_sign_in(client):
    add_person(client, "Lin", "engineer")
    client.cookies.clear()
    field = address(client, COD).replace("/tags/", "tag ")
    asked = client.post("/enter", data={"day": DAY, field: "400"})
    assert "What you sent is kept" in asked.text
    form = read_form(asked, "/login?next=%2F") | {"name": "Lin", "password": "clear water ahead"}
    again = client.post("/login", data=form)
    client.post("/enter", data=read_form(again, "/enter"))
    assert stored(client, COD) == ["400.0"]
    client.cookies.clear()
    assert "secret" not in client.post("/people", data={"name": "Bo", "password": "a long secret"}).text


def test_a_limit_stays_on_its_tag_beside_a_namesake_and_under_a_new_name(tmp_path):
    def highest(client):
        return client.get("/api/permit").json()["periods"][-1]["value"]

    (tmp_path / "permit.toml").write_text(
        '[[limit]]\nname = "B"\ncolumn = "BOD5"\nperiod = "month"\nstatistic = "max"\nat_most = 300'
    )
    with running(
        tmp_path, {"bod": sensor("bod")}, 'permit = "permit.toml"', rig.Clock("2025-06-10")
    ) as client:
        post(client, {BOD: 350})
        assert highest(client) == 350
        rows = rig.PLANTS["bod"][0][:100].with_columns(pl.exclude("time") / 20)
        client.service.install("outfall", rig.fitted(rows, target="BOD5"))
        assert highest(client) == 350
        with client.service.editing(Sender("Ann", by_hand=True)) as edit:
            regroup.rename(edit, edit.tags.require("bod: BOD5").tag, "Inlet BOD")
        assert highest(client) == 350


def test_a_unit_can_be_added_to_another_name_afterwards(client):
    for name in ("AI7", "AI7 (g/L)", "AI7"):
        client.post(f"{address(client, COD)}/names", data={"other": name})
    post(client, {"AI7": 0.4})
    assert stored(client, COD) == ["400.0"]


def test_a_tag_that_becomes_a_composite_has_its_results_under_their_dates(client):
    post(client, {BOD: 200}, f"{DAY}T08:00")
    with client.service.editing(Sender("Ann", by_hand=True)) as edit:
        edit.save_tag(replace(edit.tags.require(BOD).tag, kind=Kind.COMPOSITE))
    post(client, {BOD: 210}, f"{DAY}T08:00")
    assert stored(client, BOD) == ["210.0"]


def test_equal_results_in_an_uploaded_sheet_are_all_samples(client):
    times = (f"{DAY} 08:00", f"{DAY} 10:00", "2025-06-03 08:00")
    client.post("/api/permit/results", content="Sampled,BOD5\n" + "".join(f"{each},200\n" for each in times))
    assert stored(client, BOD) == ["200.0"] * 3
