"""Files that a released format wrote, from simulated rows, still open whole. Never write them again.

Every format's samples were made from the rows that lie with the first.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import clearwell
from clearwell.report import sensor_report
from clearwell.sensor.storage.model_file import FORMAT
from tests.live import rig
from tests.live.web.pages import signed_in, words

pytestmark = pytest.mark.filterwarnings("ignore:.*learned again")

FORMATS = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdigit())


def as_released(rows, released):
    """The first of `rows`, without the columns that have been added since."""
    return [{name: row[name] for name in was} for row, was in zip(rows, released, strict=False)]


def contents(folder):
    rows = pl.read_csv(FORMATS[0] / "simulated-rows.csv", try_parse_dates=True)
    return rows, json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize(
    "path",
    [path for folder in FORMATS for path in sorted(folder.glob("*.cwm"))],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_model_file_keeps_its_history_and_scores_and_goes_on(path):
    rows, expected = contents(path.parent)
    sensor = clearwell.load(path)
    assert sensor.engine.history[0].bins.measured.tolist() == rows["y"][:24].to_list()
    assert sensor.validations[0].scores.rmse == pytest.approx(expected[path.stem]["rmse"])
    assert "typically off by" in sensor_report(sensor, path.stem)
    predicted = sensor.update(rows[24:]).select("prediction", "lower", "upper")
    _, lower, upper = expected[path.stem]["first"]
    assert lower < predicted["prediction"][0] < upper
    assert predicted["prediction"].count() == 10 * len(sensor.task.horizons)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_live_database_keeps_its_predictions_and_goes_on(folder, tmp_path):
    rows, expected = contents(folder)
    (tmp_path / "data").mkdir()
    shutil.copy(folder / "clearwell.db", tmp_path / "data")
    with rig.running(tmp_path, toml='data = "data"') as client:
        assert as_released(client.predictions("simulated"), expected["live"]) == expected["live"]
        client.send_to("simulated", rig.readings(rows[30:]))
        assert [row["measured"] for row in client.predictions("simulated")] == rows["y"][24:].to_list()


def large_rows(name):
    return pl.read_csv(FORMATS[0] / "large" / f"simulated-{name}.csv", try_parse_dates=True)


def large_case(folder, name):
    return json.loads((folder / "large" / "expected.json").read_text())[name]


@pytest.mark.parametrize("name", ["daily", "daily-svr", "hourly", "mixed"])
@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_large_model_file_opens_whole_and_is_as_good_as_it_was(folder, name):
    expected = large_case(folder, name)
    files = [(large_rows(file), count) for file, count in expected["trained"].items()]
    sensor = clearwell.Sensor.from_bytes(clearwell.load(folder / "large" / f"{name}.cwm").to_bytes())
    assert [each.scores.rmse for each in sensor.validations] == pytest.approx(expected["test_rmse"])
    assert [each.coverage for each in sensor.validations] == pytest.approx(expected["test_coverage"])

    issued = sensor.predict(clearwell.read(*(rows[:count] for rows, count in files))).drop_nulls("prediction")
    totals = {"count": len(issued), "sum": issued["prediction"].sum(), "upper_sum": issued["upper"].sum()}
    assert totals == pytest.approx(expected["issued"])

    later = sensor.predict(clearwell.read(*(rows[count:] for rows, count in files)))
    by_horizon = later.partition_by("horizon") if "horizon" in later else [later]
    errors = [np.sqrt(((rows["prediction"] - rows["measured"]) ** 2).mean()) for rows in by_horizon]
    assert max(np.divide(errors, expected["later_rmse"])) < 1.1


def test_settings_that_format_1_kept_only_in_the_member_survive():
    model = clearwell.load(FORMATS[0] / "large" / "daily-svr.cwm").model
    assert (model.name, model.seed, model.settings["C"], model.settings["filter"]) == ("svr", 7, 3, False)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_database_keeps_a_withdrawal_and_the_events_after_its_checkpoint(folder, tmp_path):
    rows, expected = large_rows("daily"), large_case(folder, "live")
    (tmp_path / "data").mkdir()
    shutil.copy(folder / "large" / "clearwell.db", tmp_path / "data")
    with rig.running(tmp_path, toml='data = "data"') as client:
        found = client.predictions("daily")
    assert as_released(found, expected["issued"]) == expected["issued"]
    sent = rows[400 : expected["sent"]].select("time", "BOD5 (mg/L)").rows()
    results = [None if day.isoformat() == expected["withdrawn"] else result for day, result in sent]
    assert [row["measured"] for row in found] == results
    assert all(row["prediction"] for row in found)


def test_every_format_has_samples():
    schemas = Path(clearwell.__file__).parent / "live" / "storage" / "schema"
    newest = max(FORMAT, *(int(folder.name) for folder in schemas.iterdir()))
    assert [folder.name for folder in FORMATS] == [str(number) for number in range(1, newest + 1)]


PLANT_CLOCK = "2025-06-01T04:05"


def describe_plant(client):
    """What people have stored, as they see it."""
    sensor = "/api/sensors/NH4"
    periods = [
        (row["limit"], row["start"], row["results"], row["value"])
        for row in client.get("/api/permit").json()["periods"]
    ]
    return {
        "newest": client.predictions("NH4"),
        "first": client.get(f"{sensor}/predictions?revision=first").json(),
        "readings": client.get(f"{sensor}/readings.csv").text,
        "events": client.get("/api/alarms/history").json(),
        "periods": [list(period) for period in periods],
    }


def test_schema_2_keeps_its_people_permit_alarms_changes_and_revisions(tmp_path):
    folder = FORMATS[1]
    expected = json.loads((folder / "plant.json").read_text())
    (tmp_path / "data").mkdir()
    shutil.copy(folder / "plant.db", tmp_path / "data" / "clearwell.db")
    with rig.running(tmp_path, toml='data = "data"', clock=rig.Clock(PLANT_CLOCK)) as stranger:
        assert stranger.get("/api/sensors").status_code == 401
        client = signed_in(stranger, "Engineer")
        found = describe_plant(client)
        assert "Viewer" in words(client.get("/people"))
        assert "2.1" in words(client.get("/changes"))
        assert stranger.service.stopped() == ["spare"]
        assert stranger.service.runners["NH4"].sensor.task.limit == 4
        assert 'value="30"' in client.get("/sensors/NH4/limits").text
    for name in "newest", "first":
        assert as_released(found[name], expected[name]) == expected[name]
    assert as_released(found["events"][::-1], expected["events"][::-1]) == expected["events"][::-1]
    header, *readings = expected["readings"].splitlines()
    uploaded = ["2025-04-03T00:00:00,3.5", "2025-04-10T00:00:00,<0.1"]
    assert found["readings"].splitlines() == [header, *uploaded, *readings]
    assert found["periods"] == expected["periods"]


RECORD_CLOCK = "2025-12-29T08:00"


def describe_record(client):
    """What people have stored since schema 3, as programs see it."""
    periods = client.get("/api/permit").json()["periods"]
    return {
        "readings": client.get("/api/readings.csv").text,
        "return": hashlib.sha256(
            client.get("/permit/return/1/return.xlsx").raise_for_status().content
        ).hexdigest(),
        "tags": client.get("/api/tags").json(),
        "newest": client.predictions("tn"),
        "first": client.get("/api/sensors/tn/predictions?revision=first").json(),
        "events": client.get("/api/alarms/history").json()[::-1],
        "periods": [
            {name: row[name] for name in ("limit", "start", "results", "breached")} for row in periods
        ],
    }


@pytest.mark.parametrize("folder", FORMATS[2:], ids=lambda folder: folder.name)
def test_a_database_keeps_its_record_return_receivers_and_codes(folder, tmp_path):
    expected = json.loads((folder / "record.json").read_text("utf-8"))
    (tmp_path / "data").mkdir()
    shutil.copy(folder / "record.db", tmp_path / "data" / "clearwell.db")
    with rig.running(tmp_path, toml='data = "data"', clock=rig.Clock(RECORD_CLOCK)) as stranger:
        client = signed_in(stranger, "Engineer")
        found = describe_record(client)
        assert stranger.service.stopped() == ["spare"]
        assert client.get("/api/sensors/tn/dose").status_code == 200
        for page, stored in {
            "/people": "Viewer",
            "/changes": "14.2",
            "/alarms": "Sampled again",
            "/alarms/instructions": "Raise the carbon dose",
            "/alarms/receivers": "duty@example.org",
        }.items():
            assert stored in client.get(page).text
        assert "measured over" not in words(client.get("/alarms", headers={"accept-language": "zh"}))
        assert "measured over" in words(client.get("/alarms"))
    for name, was in expected.items():
        assert (found[name] if isinstance(was, str) else as_released(found[name], was)) == was
