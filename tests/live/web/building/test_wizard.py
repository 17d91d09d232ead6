"""From files to a running sensor, and on to its successor."""

import re
from dataclasses import replace

import polars as pl
import pytest

from clearwell import simulate
from clearwell.live.web.building import drafts
from tests.live import rig
from tests.live.rig import BOD, COD, TRAINED, later, readings, running, sensor
from tests.live.web.pages import build, confirm_tags, read_form, upload, words

FLOW = "Flow (m3/h)"
SHEET, HOURS = rig.PLANTS["bod"][0][:TRAINED], rig.PLANTS["cod"][0][:TRAINED]


@pytest.fixture
def client(tmp_path):
    with running(tmp_path) as client:
        yield client


def rebuild(client, name):
    return client.post(f"/sensors/{name}/rebuild").headers["location"].removesuffix("/files")


def build_as_it_stands(client, draft):
    return build(client, draft, **read_form(client.get(f"{draft}/choices"), f"{draft}/choices"))


def chart(client, draft, column):
    (row,) = client.get(f"{draft}/data.json", params={"column": column}).json()
    return dict(zip(*row["points"].values(), strict=True))


def test_a_file_with_unclear_dates_asks_whatever_the_file_beside_it_does(client):
    export = "Time,Flow\n04/13/2025 08:00,900\n04/14/2025 08:00,910\n"
    draft = upload(client, ("export.csv", export))
    for _ in range(2):  # a second time changes nothing
        client.post(f"{draft}/files", files={"files": ("lab.csv", "Date,COD\n03/04/2025,412\n")})
    refusal = client.get(f"{draft}/data")
    assert "whether the dates in lab.csv are day first" in words(refusal)
    assert "--" not in words(refusal)
    _, laboratory = re.findall(rf' action="({draft}/files/\w+)"', refusal.text)
    client.post(laboratory, data={"order": "day"})
    client.post(f"{draft}/timezone", data={"timezone": "Europe/Madrid"})
    assert chart(client, draft, "COD") == {"2025-04-03 00:00:00": 412}
    assert min(chart(client, draft, "Flow")) == "2025-04-13 08:00:00"
    assert "local to Europe/Madrid" in words(client.get(f"{draft}/files"))


def test_a_picture_is_called_a_picture_and_can_be_removed(client):
    draft = upload(
        client, ("lab.csv", SHEET.write_csv()), ("scan.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    )
    page = client.get(f"{draft}/files")
    assert re.search(r"scan.png: [^.]*picture", words(page))
    client.post(re.findall(r'action="([^"]*/remove)"', page.text)[-1])
    assert client.get(f"{draft}/data").status_code == 200


def test_a_period_that_is_left_out_is_not_learned_from_until_it_is_put_back(client):
    draft = upload(client, ("hours.csv", HOURS.write_csv()))
    client.post(f"{draft}/exclude", data={"since": "2025-01-02", "until": "2025-01-03", "column": COD})
    page = client.get(f"{draft}/data")
    assert f"{COD} {TRAINED - 48} " in words(page)
    client.post(f"{draft}/revert", data={"amendment": re.search('"amendment" value="(.*?)"', page.text)[1]})
    assert f"{COD} {TRAINED} " in words(client.get(f"{draft}/data"))


def test_a_stretch_in_another_unit_is_left_out_with_one_click(client):
    slipped = pl.when(pl.int_range(pl.len()).is_between(60, 89)).then(pl.col(COD) / 1000).otherwise(COD)
    draft = upload(client, ("lab.csv", SHEET.with_columns(slipped).write_csv()))
    page = client.get(f"{draft}/data")
    assert "--" not in words(page)
    since, until = re.findall(r'type="hidden" name="(?:since|until)" value="(.*?)"', page.text)
    assert (since, until) == (str(SHEET["time"][60]), str(SHEET["time"][89]))
    client.post(f"{draft}/exclude", data={"since": since, "until": until, "column": COD})
    assert "Leave it out" not in client.get(f"{draft}/data").text


def test_many_findings_are_summed_up_by_kind(client):
    flat = SHEET.with_columns(pl.lit(number).alias(f"Probe {number}") for number in range(47))
    page = client.get(f"{upload(client, ('lab.csv', flat.write_csv()))}/data")
    assert "Columns that never change 47" in words(page)
    assert "<details open" not in page.text


def test_a_rebuild_converts_files_in_another_unit_and_follows_a_renamed_column(tmp_path):
    grams = later("bod", 70).select("time", (pl.col(COD) / 1000).alias("AI204 (g/L)"), BOD)
    with running(tmp_path, {"bod": sensor("bod")}) as client:
        draft, count = rebuild(client, "bod"), len(client.service.record.tags)
        client.post(f"{draft}/files", files={"files": ("new.csv", grams.write_csv())})
        client.post(f"{draft}/same", data={"old": COD, "new": "AI204 (g/L)"})
        confirm_tags(client, draft)
        drawn = [value for value in chart(client, draft, COD).values() if value]
        assert drawn == pytest.approx(rig.PLANTS["bod"][0][COD].drop_nulls().to_list())
        assert "Not used" not in words(build_as_it_stands(client, draft))
        tags = client.service.record.tags
        assert (len(tags), tags.require("AI204")) == (count, (tags.require(COD).tag, "g/L"))


def test_a_rebuild_keeps_every_setting_and_learns_from_the_stored_readings(client):
    draft = upload(client, ("hours.csv", HOURS.write_csv()))
    task = {"target": COD, "kind": "forecast", "horizon": "1h, 3h", "delay": "2h", "ahead": [FLOW]}
    build(client, draft, **task, **{f"limit {COD}": "30", f"floor {COD}": "5"})
    client.post(f"{draft}/live", data={"name": "cod"})
    runner = client.service.find_runner("cod")
    first = runner.sensor
    assert (first.task.horizons[-1], first.task.target.delay) == (3 * 3_600_000_000, 2 * 3_600_000_000)
    assert first.task.inputs[0].ahead
    client.send_to("cod", readings(later("cod", 60)))

    review = build_as_it_stands(client, draft := rebuild(client, "cod"))
    assert len(re.findall("[13]h ahead: The new sensor .*? the present one", words(review))) == 2
    assert runner.sensor.provenance == first.provenance
    for _ in range(2):  # a second click
        assert client.post(f"{draft}/live", data={"name": "cod", "replaces": "cod"}).status_code == 303
    runner = client.service.find_runner("cod")
    task = replace(runner.sensor.task, watched_from=first.task.watched_from)
    assert (task, runner.sensor.provenance.steps) == (first.task, TRAINED + 60)
    assert len(runner.queries.models()) == 2


def test_a_composite_is_offered_and_its_rebuild_keeps_it(client):
    flow = simulate.outfall(hours=24 * 60).select("Time", FLOW)
    draft = upload(client, ("lab.csv", SHEET[:60].write_csv()), ("flow.csv", flow.write_csv()))
    build(client, draft, target=BOD, composite="08:00")
    client.post(f"{draft}/live", data={"name": "bod"})
    draft = rebuild(client, "bod")
    assert read_form(client.get(f"{draft}/choices"), f"{draft}/choices")["composite"] == ["08:00"]


def test_a_name_in_use_leads_to_a_comparison_that_shows_a_changed_limit(tmp_path):
    with running(tmp_path, {"bod": sensor("bod")}) as client:
        draft = upload(client, ("lab.csv", SHEET.write_csv()))
        build(client, draft, target=BOD, **{f"limit {BOD}": "350"})
        review = client.post(f"{draft}/live", data={"name": "bod"}, follow_redirects=True)
        assert "Upper limit changes 300 350" in words(review)
        assert client.get("/api/sensors/bod").json()["limit"] == 300


def test_others_uploads_never_discard_a_sensor_under_review(client, monkeypatch):
    monkeypatch.setattr(drafts, "MAX_DRAFTS", 6)
    assert "is damaged" in words(client.post("/new", files={"files": ("cod.cwm", b"PK")}))
    draft = upload(client, ("cod.cwm", sensor("cod").to_bytes()))
    answers = [client.post("/new", files={"files": ("a.csv", "Date,COD\n2025-01-20,1\n")}) for _ in range(6)]
    assert [answer.status_code for answer in answers] == [303] * 5 + [422]
    assert "Put it live" in client.get(f"{draft}/review").text


def test_a_stopped_sensor_is_deleted_only_by_its_name(tmp_path):
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        assert [client.post("/sensors/cod/stop").status_code for _ in range(2)] == [303, 303]
        assert client.post("/sensors/cod/delete", data={"confirmation": "yes"}).status_code == 422
        assert client.get("/api/sensors/cod/readings.csv").status_code == 200
        client.post("/sensors/cod/delete", data={"confirmation": "cod"})
        assert client.get("/api/sensors/cod/readings.csv").status_code == 404


def test_names_from_a_file_stay_text_on_every_page(client):
    target, other = "<b>COD</b>", 'a,"b"@<i>'
    draft = upload(client, ("a.csv", HOURS[:100].rename({COD: target, FLOW: other}).write_csv()))
    pages = [client.get(f"{draft}/{step}").text for step in ("files", "data", "tags")]
    confirm_tags(client, draft)
    pages.append(client.get(f"{draft}/choices").text)
    build(client, draft, target=target, kind="forecast", horizon="1h,2h", choice="ticked", inputs=[other])
    client.post(f"{draft}/live", data={"name": "cod"})
    typed = {"day": "2025-01-05", "time": "05:00", "tag 1": "25", "tag 2": "25"}
    pages.append((review := client.post("/enter", data=typed)).text)
    keys = re.findall('name="confirmed" value="(.*?)"', review.text)
    client.post("/enter/save", data=read_form(review, "/enter/save") | {"confirmed": keys})
    paths = ("/", "/changes", "/sensors/cod", "/sensors/cod/readings", "/sensors/cod/manage")
    pages += [client.get(path).text for path in paths]
    assert len(client.predictions("cod")) == 2
    for text in pages:
        assert "&lt;b&gt;COD" in text
        assert "<b>COD" not in text
        assert "@<i>" not in text


@pytest.mark.parametrize("column", [BOD, ""])
def test_a_period_that_a_rebuild_leaves_out_does_not_come_back_from_the_stored_readings(tmp_path, column):
    fouled = later("bod", 10).with_columns(pl.lit(77.0).alias(BOD))
    with running(tmp_path, {"bod": sensor("bod")}) as client:
        client.send_to("bod", readings(fouled))
        draft = rebuild(client, "bod")
        client.post(f"{draft}/exclude", data={"since": "2025-05-31", "until": "2025-06-09", "column": column})
        build_as_it_stands(client, draft)
        client.post(f"{draft}/live", data={"name": "bod", "replaces": "bod"})
        client.predictions("bod")
        runner = client.service.find_runner("bod")
        assert not runner.problem
        assert 77 not in runner.sensor.engine.history[0].bins.measured


def test_a_sensor_that_another_window_has_built_since_does_not_go_live_unseen(client):
    draft = upload(client, ("lab.csv", SHEET.write_csv()))
    seen = read_form(build(client, draft, target=BOD), f"{draft}/live")
    present = read_form(build(client, draft, target=COD), f"{draft}/live")
    assert "Review it anew" in words(client.post(f"{draft}/live", data=seen))
    assert not client.service.runners
    assert client.post(f"{draft}/live", data=present).headers["location"] == "/sensors/COD"


def test_files_on_another_clock_than_the_plants_tags_are_said_to_get_tags_of_their_own(client):
    for zone, is_warned in (("Asia/Shanghai", False), ("Europe/Madrid", True)):
        draft = upload(client, ("lab.csv", SHEET.write_csv()))
        client.post(f"{draft}/timezone", data={"timezone": zone})
        assert ("tags that are local to Asia/Shanghai" in words(client.get(f"{draft}/tags"))) == is_warned
        confirm_tags(client, draft)


def test_a_form_that_was_never_filled_in_is_not_shown_as_read(client):
    draft = upload(client, ("form.csv", "Date,COD\n2025-01-01,\n2025-01-02,\n"))
    assert "dates, but no values" in words(client.get(f"{draft}/files"))
