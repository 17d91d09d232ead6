"""Values are converted, queried, stored once, and can be taken back."""

import re

import polars as pl
import pytest

from clearwell.live.record.tags import Clues
from tests.live import rig
from tests.live.rig import BOD, COD, running, sensor
from tests.live.web.pages import read_form, words

DAY = "2025-06-02"


@pytest.fixture
def client(tmp_path):
    sensors = {"bod": sensor("bod"), "cod": sensor("cod")}
    with running(tmp_path, sensors, clock=rig.Clock("2025-06-10T12:00")) as client:
        client.follow_redirects = True
        yield client


def type_in(client, when, values, **more):
    """Into the fields of the daily tags or, with a time of day, of the others."""
    day, _, time = when.partition("T")
    tags, clues = client.service.record.tags, Clues(dated=not time)
    fields = {f"tag {tags.require(name, clues=clues).tag.id}": text for name, text in values.items()}
    return client.post("/enter", data={"day": day, "time": time} | fields | more)


def confirm(client, review, tick="confirmed"):
    keys = re.findall(r'name="confirmed" value="(.*?)"', review.text)
    return client.post("/enter/save", data=read_form(review, "/enter/save") | {tick: keys})


def stored(client, name, column):
    table = pl.read_csv(client.get(f"/api/sensors/{name}/readings.csv").content, infer_schema=False)
    return table.select("time", column).drop_nulls().rows()


def undo_newest(client):
    return client.post("/changes/undo", data=read_form(client.get("/changes"), "/changes/undo"))


def test_an_implausible_value_is_queried_and_saved_only_if_ticked(client):
    doubts = {"-282": "cannot have this value", "1e9": "far above|cannot", "0.308": "far below the usual"}
    for text, doubt in doubts.items():
        review = type_in(client, DAY, {BOD: text, COD: "400"})
        assert re.search(doubt, words(review))
        assert "Left out 1 queried value" in words(confirm(client, review, tick="nothing"))
    assert (stored(client, "bod", BOD), stored(client, "bod", COD)) == ([], [(DAY, "400.0")])
    confirm(client, review)
    assert stored(client, "bod", BOD) == [(DAY, "0.308")]


def test_a_date_that_is_likely_wrong_is_queried_and_a_future_one_refused(client):
    assert "not yet due" in words(type_in(client, "2025-06-10", {BOD: "200"}))
    assert "373 days ago" in words(type_in(client, "2024-06-02", {BOD: "200"}))
    assert "is in the future" in words(type_in(client, "2025-07-02", {BOD: "200"}))
    assert stored(client, "bod", BOD) == []


def test_a_unit_is_converted_and_what_is_no_value_is_shown_again_with_the_reason(client):
    for text, reason in {
        "2l0": "is not a value",
        "-": "is no value",
        "3 m3/h": "cannot be converted",
    }.items():
        response = type_in(client, DAY, {BOD: text, COD: "400"})
        assert (response.status_code, f'value="{text}"' in response.text) == (422, True)
        assert reason in words(response)
    assert stored(client, "bod", COD) == []
    type_in(client, DAY, {BOD: "0,21 g/L"})
    assert stored(client, "bod", BOD) == [(DAY, "210.0")]


def test_a_days_cod_and_an_analysers_cod_stay_apart(client):
    type_in(client, DAY, {COD: "400"})
    type_in(client, f"{DAY}T00:00", {COD: "22"})
    assert [value for _, value in stored(client, "bod", COD) + stored(client, "cod", COD)] == [
        "400.0",
        "22.0",
    ]


def test_an_analysers_reading_is_not_overwritten_without_a_word_and_undo_brings_it_back(client):
    client.send_to("cod", {"time": f"{DAY}T08:00", "values": {COD: 21.5}})
    review = type_in(client, f"{DAY}T08:00", {COD: "23"})
    assert "It replaces 21.5 mg/L" in words(review)
    confirm(client, review)
    assert "stored already" in words(confirm(client, review))  # a second click
    assert stored(client, "cod", COD)[0][1] == "23.0"
    form = read_form(client.get("/changes"), "/changes/undo")
    for _ in range(2):
        assert "The change is undone" in words(client.post("/changes/undo", data=form))
        assert stored(client, "cod", COD)[0][1] == "21.5"


def test_a_daily_result_replaces_its_days_whatever_time_that_was_sent_with(client):
    client.send_to("bod", {"time": f"{DAY}T08:30", "values": {BOD: 190}})
    review = type_in(client, DAY, {BOD: ">250"})
    assert "It replaces 190 mg/L" in words(review)
    confirm(client, review)
    assert stored(client, "bod", BOD) == [(DAY, ">250.0")]


def test_a_day_that_lacks_an_input_can_be_predicted_without_it(client):
    assert "bod waits for the rest of the inputs of 10 Jun" in words(
        type_in(client, "2025-06-10", {COD: "400"})
    )
    assert client.predictions("bod") == []
    page = words(client.post("/enter/predict", data={"name": "bod"}))
    assert re.search(r"Status: input \w+ \(SS .* for 2025-06-10", page)


def test_pasted_rows_are_shown_first_and_unclear_dates_are_asked_about(client):
    pasted = {"pasted": "Date\tCOD\tColour\r\n03/06/2025\t412\t7\r\n"}
    assert "“Day first”" in words(client.post("/enter/pasted", data=pasted))
    review = client.post("/enter/pasted", data=pasted | {"order": "day"})
    assert re.search("no tag for Colour.* 3 Jun 2025 bod: COD .mg/L. 412", words(review))
    assert stored(client, "bod", COD) == []
    confirm(client, review)
    assert stored(client, "bod", COD) == [("2025-06-03", "412.0")]


def test_what_no_sensor_can_take_is_refused_with_the_reason(client):
    for pasted, reason in {"COD\n412\n": "No dates", f"Date,Colour\n{DAY},9\n": "bod takes"}.items():
        assert reason in words(client.post("/enter/pasted?sensor=bod", data={"pasted": pasted}))
    assert "did not arrive whole" in client.post("/enter/save", data={"entries": "[{"}).text


def test_an_entry_is_undone_whole_or_not_at_all(client):
    type_in(client, DAY, {BOD: "200", COD: "400"})
    entry = read_form(client.get("/changes"), "/changes/undo")
    client.send_to("bod", {"time": DAY, "values": {BOD: 210}})
    assert "has changed again since" in words(client.post("/changes/undo", data=entry))
    assert stored(client, "bod", COD) == [(DAY, "400.0")]
    undo_newest(client)
    client.post("/changes/undo", data=entry)
    assert stored(client, "bod", BOD) == stored(client, "bod", COD) == []


def test_an_entry_is_undone_in_a_sensor_that_has_since_been_stopped(client):
    client.service.install("spare", sensor("bod"))
    type_in(client, DAY, {BOD: "200", COD: "400", "SS (mg/L)": "200"})
    client.service.retire("spare")
    undo_newest(client)
    assert stored(client, "bod", BOD) == stored(client, "spare", BOD) == []
    assert len(client.get("/api/sensors/spare/predictions").json()) == 1
    client.post("/sensors/spare/start")
    assert client.predictions("spare") == []


def test_a_renamed_tag_is_taken_under_both_names_and_converted(client):
    for wrong, reason in {"SS": "already names the tag", "AI7 (m3/h)": "cannot be converted"}.items():
        assert reason in words(client.post("/sensors/bod/same", data={"old": COD, "new": wrong}))
    client.post("/sensors/bod/same", data={"old": COD, "new": "AI7"})
    client.send_to("bod", {"time": "2025-06-01", "values": {"AI7 (g/L)": 0.41}})
    type_in(client, DAY, {COD: "420"})
    confirm(client, client.post("/enter/pasted", data={"pasted": "Date,AI7\n2025-06-03,430\n"}))
    assert [float(value) for _, value in stored(client, "bod", COD)] == pytest.approx([410, 420, 430])


def paste(client, *rows):
    usual = [f"2025-06-0{day}\t40{day}" for day in range(1, 6)]
    return client.post("/enter/pasted", data={"pasted": "\n".join(["Date\tCOD", *usual, *rows])})


@pytest.mark.parametrize(
    ("row", "query"),
    [
        ("2025-06-05\t455", "Another row has the same date"),
        ("2025-06-06\t4l2", "The cell cannot be read"),
        ("2025-06-31\t412", "2025-06-31"),
        ("2023-06-06\t412", "2023"),
    ],
)
def test_a_doubtful_row_is_never_ready_to_save(client, row, query):
    assert "Ready to save" in words(paste(client))
    review = paste(client, row)
    assert query in words(review)
    assert "Ready to save" not in words(review)
    confirm(client, review, tick="nothing")
    assert {value for _, value in stored(client, "bod", COD)} <= {f"40{day}.0" for day in range(1, 6)}


def test_a_withdrawn_value_comes_back_from_a_sheet_only_if_ticked(client):
    confirm(client, client.post("/enter/pasted", data={"pasted": f"Date,BOD5\n{DAY},200\n"}))
    client.delete("/api/sensors/bod/results", params={"time": DAY})
    review = client.post("/enter/pasted", data={"pasted": f"Date,BOD5\n{DAY},200\n"})
    assert "Saving brings it back" in words(review)
    confirm(client, review, tick="nothing")
    assert stored(client, "bod", BOD) == []
    confirm(client, review)
    assert stored(client, "bod", BOD) == [(DAY, "200.0")]


def test_a_second_sample_counts_beside_the_first(client):
    type_in(client, DAY, {BOD: "200"})
    type_in(client, DAY, {BOD: "220"}, second="on")
    assert stored(client, "bod", BOD) == [(DAY, "200.0"), (DAY, "220.0")]


def test_a_date_without_a_year_is_the_latest_that_has_been(client):
    confirm(client, client.post("/enter/pasted", data={"pasted": "Date\tCOD\n30-Dec\t412\n31-Dec\t415\n"}))
    assert stored(client, "bod", COD) == [("2024-12-30", "412.0"), ("2024-12-31", "415.0")]
