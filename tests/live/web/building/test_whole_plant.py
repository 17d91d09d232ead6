"""A plant's files go into its record once, and several sensors are built from the tags."""

import re

import polars as pl
import pytest

from clearwell.live.record.merging import Sender
from clearwell.live.record.regroup import add_formula, rename, set_bounds
from clearwell.live.record.tags import Bound, Clues, Kind
from clearwell.live.sensors.intake import Intake
from clearwell.records import Loaded
from clearwell.sensor.alarm_rule import Side
from clearwell.timeutils import DAY
from tests.live import rig
from tests.live.rig import BOD, COD, TRAINED, running, sensor
from tests.live.web.pages import build, confirm_tags, read_form, upload, words

SHEET = rig.PLANTS["bod"][0][:TRAINED]
EVE = Sender("Eve", by_hand=True)


@pytest.fixture
def client(tmp_path):
    with running(tmp_path) as client:
        yield client


def tag(client, name):
    return client.service.record.tags.require(name).tag


def stored(client, name):
    return client.service.record.read(tag(client, name)).numbers.tolist()


def march(name, *values, time=""):
    return f"Date,{name}\n" + "".join(
        f"2025-03-{day}{time},{value}\n" for day, value in enumerate(values, 13)
    )


def delays(client, name):
    return {
        signal.name: signal.delay / DAY for signal in client.service.find_runner(name).sensor.task.signals
    }


def test_ticked_sensors_go_live_together_with_their_tags_times_and_limits(client):
    flat = SHEET.with_columns(Colour=1.0, Price=pl.col(COD).reverse())
    draft = upload(client, ("lab.csv", flat.write_csv()))
    assert client.get(f"{draft}/choices").headers["location"] == f"{draft}/tags"
    confirm_tags(client, draft, {f"takes {BOD}": "6d"})
    limits = {f"limit {BOD}": "300", f"limit {COD}": "600"}
    review = build(client, draft, target=[BOD, COD, "Colour"], waits="on", **limits)
    assert "Colour Not built" in words(review)
    assert "is typically off by" in client.get(f"{draft}/report", params={"target": COD}).text

    form = read_form(review, f"{draft}/live") | {"live": [BOD, COD]}
    assert "Two sensors are named" in words(client.post(f"{draft}/live", data=form | {f"name {COD}": "BOD5"}))
    assert client.post(f"{draft}/live", data=form).headers["location"] == "/"
    assert (delays(client, "BOD5")[BOD], delays(client, "BOD5")[COD]) == (6, 0)
    assert (delays(client, "COD")[BOD], delays(client, "COD")[COD]) == (6, 1)
    assert "Price" not in delays(client, "COD")
    assert tag(client, BOD).bounds == (Bound(Side.LIMIT, 300),)
    assert (tag(client, COD).sensors, tag(client, COD).result_time) == (["BOD5", "COD"], DAY)
    trend = client.get("/sensors/COD/trend.json").json()
    assert any(trend["results"]["value"])


def test_a_target_whose_every_result_is_left_out_is_refused_with_its_reason(client):
    draft = upload(client, ("lab.csv", march("TN,Flow", "12,900", "14,950")))
    client.post(f"{draft}/exclude", data={"since": "2025-03-01", "until": "2025-03-31", "column": "TN"})
    assert '"TN" cannot be the target' in words(build(client, draft, target="TN"))


def test_files_are_stored_without_a_sensor_or_a_copy_in_changes_and_nobody_is_asked_twice(client):
    draft = upload(client, ("lab.csv", march("TN,Flow,Row", "12,900,1", "14,950,2")))
    form = read_form(client.get(f"{draft}/tags"), f"{draft}/tags")
    assert (form["takes TN"], form["takes Flow"], form["kind Flow"]) == (["1d"], [""], ["probe"])
    assert confirm_tags(client, draft, {"takes TN": "soon"}).status_code == 422
    assert not client.service.record.tags
    for _ in range(2):  # a second click
        client.post(f"{draft}/tags", data=form | {"kind TN": "composite", "goes Row": "omit"})
    client.post(f"{draft}/finish")
    assert [(each.name, each.kind) for each in client.service.record.tags] == [
        ("TN", Kind.COMPOSITE),
        ("Flow", Kind.PROBE),
    ]
    assert stored(client, "TN") == [12, 14]
    assert not client.service.database.query("SELECT 1 FROM changes")

    again = upload(client, ("lab.csv", march("TN,TP", "12,1", "14,2")))
    asked = [name for name in read_form(client.get(f"{again}/tags"), f"{again}/tags") if "takes" in name]
    assert asked == ["takes TP"]


def test_what_a_file_would_replace_is_shown_first_and_can_be_undone(client):
    confirm_tags(client, upload(client, ("lab.csv", march("TN", 12, 16, 13))))
    draft = upload(client, ("lab.csv", march("TN", 12, 14, 13, 11)))
    assert "replaces 1 stored value: 16 by 14 on 2025-03-14" in words(client.get(f"{draft}/tags"))
    assert stored(client, "TN") == [12, 16, 13]
    confirm_tags(client, draft)
    assert stored(client, "TN") == [12, 14, 13, 11]
    ((change,),) = client.service.database.query("SELECT id FROM changes")
    client.post("/changes/undo", data={"change": change})
    assert stored(client, "TN") == [12, 16, 13, 11]


def take_back(client, draft):
    stored = re.findall('name="stored" value="(.*?)"', client.get(f"{draft}/files").text)[-1]
    return client.post(f"{draft}/take-back", data={"stored": stored})


def test_files_that_are_taken_back_leave_the_record_as_it_was_and_can_be_stored_again(client):
    confirm_tags(client, upload(client, ("lab.csv", march("TN", 12, 16, 13))))
    wrong = "lab.csv", march("TN,TP", "12,1", "14,2", "13,3", "11,4")
    confirm_tags(client, draft := upload(client, wrong))
    take_back(client, draft)
    assert [each.name for each in client.service.record.tags] == ["TN"]
    assert stored(client, "TN") == [12, 16, 13]

    client.post(f"{draft}/files", files={"files": wrong})
    confirm_tags(client, draft)
    assert (stored(client, "TN"), stored(client, "TP")) == ([12, 14, 13, 11], [1, 2, 3, 4])
    client.post("/api/readings", json=[{"time": "2025-03-20", "values": {"TP": 5}}])
    assert "has had readings since" in words(take_back(client, draft))
    assert (stored(client, "TN"), stored(client, "TP")) == ([12, 14, 13, 11], [1, 2, 3, 4, 5])


def test_a_sensor_does_not_remember_the_date_order_of_files_that_were_taken_back(client):
    confirm_tags(client, draft := upload(client, ("lab.csv", SHEET.write_csv())))
    client.post(f"{draft}/files", files={"files": ("other.csv", "Date,TP\n03/13/2025,1\n03/14/2025,2\n")})
    confirm_tags(client, draft)
    take_back(client, draft)
    build(client, draft, target=BOD)
    client.post(f"{draft}/live", data={"name": "bod"})
    assert client.service.find_runner("bod").sensor.conventions.day_first is None


@pytest.mark.parametrize("joins", [False, True])
def test_a_namesake_with_other_values_joins_only_when_a_person_has_seen_what_that_replaces(client, joins):
    confirm_tags(client, upload(client, ("a.csv", march("TN", *range(10, 16)))))
    first, draft = tag(client, "TN"), upload(client, ("b.csv", march("TN", *range(50, 56))))
    assert "do not show them to be one measurement" in words(client.get(f"{draft}/tags"))
    answer = confirm_tags(client, draft, {"goes TN": first.id} if joins else {})
    record = client.service.record
    assert record.read(first).numbers[0] == 10
    if joins:
        assert "replaces 6 stored values" in words(answer)
        client.post(f"{draft}/tags", data=read_form(answer, f"{draft}/tags"))
    assert [record.read(each).numbers[0] for each in record.tags] == ([50] if joins else [10, 50])


def test_a_column_that_two_files_share_is_found_in_their_next_versions(client):
    def files(year, days, *names):
        values = {"lab": 7.0, "scada": 7.5}
        return [(f"{name} {year}.csv", march("pH", *[values[name]] * days, time=" 08:00")) for name in names]

    confirm_tags(client, upload(client, *files(2024, 6, "lab", "scada")))
    confirm_tags(client, upload(client, *files(2025, 7, "lab", "scada")))
    confirm_tags(client, upload(client, *files(2026, 8, "scada")))
    tags = client.service.record.tags
    assert [stored(client, each.name) for each in tags] == [[7] * 7, [7.5] * 8]
    assert tags.require("pH", clues=Clues(file="lab May.csv")).tag.name == "lab 2024 pH"


def test_files_that_differ_only_in_a_number_keep_their_own_tags_in_a_later_month(client):
    trains = [(f"Train {train}.csv", march("pH", *[7 + train / 10] * 6)) for train in (1, 2)]
    confirm_tags(client, upload(client, *trains))
    confirm_tags(client, upload(client, ("Train 2 April.csv", "Date,pH\n2025-04-20,7.3\n")))
    assert [stored(client, f"Train {train} pH")[-1] for train in (1, 2)] == [7.1, 7.3]


def test_a_tag_that_a_second_file_comes_to_share_keeps_its_own_file(client):
    laboratory = ("lab.csv", march("pH", *[7.0] * 6))
    confirm_tags(client, upload(client, laboratory))
    confirm_tags(client, upload(client, ("scada.csv", march("pH", *[7.5] * 6)), laboratory))
    tags = client.service.record.tags
    found = [tags.require("pH", clues=Clues(file=file)).tag.name for file in ("lab 2.csv", "scada 2.csv")]
    assert found == [each.name for each in tags] == ["pH", "scada pH"]


def test_a_model_files_limit_is_not_shown_as_a_change_where_a_person_has_set_one(tmp_path):
    with running(tmp_path, {"bod": sensor("bod")}) as client:
        rig.set_bounds(client.service.find_runner("bod"), 250, None)
        draft = upload(client, ("bod.cwm", sensor("bod").to_bytes()))
        assert "Upper limit 250 250" in words(client.post(f"{draft}/live", data={"name": "bod"}))


def test_a_sensor_is_built_and_rebuilt_from_a_calculated_tag_without_any_file(client):
    service = client.service
    Intake(service).upload([Loaded("lab.csv", SHEET.write_csv().encode())])
    with service.editing(EVE) as edit:
        ratio = add_formula(edit, "Ratio = [BOD5] / [COD]", service.record.timezone)
    draft = client.post("/new/tags").headers["location"].removesuffix("/tags")
    confirm_tags(client, draft, {f"takes tag {tag(client, BOD).id}": "7d"})
    build(client, draft, target="Ratio")
    client.post(f"{draft}/live", data={"name": "ratio"})
    assert (delays(client, "ratio")["Ratio"], delays(client, "ratio")[COD]) == (7, 1)

    with service.editing(EVE) as edit:
        rename(edit, edit.tags[ratio.id], "Biodegradability")
    draft = client.post("/sensors/ratio/rebuild").headers["location"].removesuffix("/files")
    build(client, draft, **read_form(client.get(f"{draft}/choices"), f"{draft}/choices"))
    assert client.post(f"{draft}/live", data={"name": "ratio", "replaces": "ratio"}).status_code == 303
    assert service.find_runner("ratio").target.tag.id == ratio.id


def test_a_rebuild_that_leaves_the_limit_alone_keeps_one_that_was_set_meanwhile(tmp_path):
    with running(tmp_path, {"bod": sensor("bod")}) as client:
        draft = client.post("/sensors/bod/rebuild").headers["location"].removesuffix("/files")
        form = read_form(client.get(f"{draft}/choices"), f"{draft}/choices")
        with client.service.editing(EVE) as edit:
            set_bounds(edit, tag(client, BOD), 250, None)
        bounds = tag(client, BOD).bounds
        build(client, draft, **form)
        client.post(f"{draft}/live", data={"name": "bod", "replaces": "bod"})
        assert len(client.service.find_runner("bod").queries.models()) == 2
        assert tag(client, BOD).bounds == bounds
        assert client.get("/api/sensors/bod").json()["limit"] == 250


def test_a_period_left_out_of_a_file_is_stored_but_not_learned_from_under_its_tags_name(client):
    confirm_tags(client, upload(client, ("a.csv", march("TN (mg/L)", 12))))
    draft = upload(client, ("b.csv", march("tn (g/L)", 0.012, 0.099, 0.013)))
    client.post(f"{draft}/exclude", data={"since": "2025-03-14", "until": "2025-03-14", "column": "tn"})
    confirm_tags(client, draft)
    assert stored(client, "TN") == [12, 99, 13]
    assert "TN (mg/L) 2 2025-03-13 2025-03-15 12" in words(client.get(f"{draft}/data"))
