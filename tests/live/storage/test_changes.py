"""Changes made by hand are kept and can be undone, and a sensor can be stopped, started and deleted."""

from dataclasses import replace

import pytest

from clearwell import ClearwellError
from clearwell.live.readings import check_readings, sampling_times
from clearwell.live.runtime.service import Service
from clearwell.sensor.online.output import as_records
from tests.live import rig
from tests.live.rig import (
    assert_same,
    expected,
    later,
    list_changes,
    live,
    predictions,
    readings,
    running,
    sensor,
    undo,
)
from tests.plants import plant

FRAME = plant(86)


@pytest.fixture(scope="module")
def model():
    return rig.fitted(FRAME[:80], target="y", limit=150)


def entering(row, model):
    return lambda edit: edit.enter(check_readings(row, model, rig.Clock()()).columns, whole_days=True)


@pytest.mark.parametrize("day", [79, 81], ids=["of the model's file", "sent live"])
def test_undoing_a_result_typed_on_the_wrong_date_brings_the_real_one_back(tmp_path, model, day):
    wrong = {"time": FRAME["time"][day].date().isoformat(), "values": {"y": "<4"}}
    with live(tmp_path, model) as runner:
        runner.accept(readings(FRAME[80:]))
        right = predictions(runner)
        (previewed,) = runner.preview(entering(wrong, model))
        assert (float(previewed.before), previewed.after) == (pytest.approx(FRAME["y"][day]), "<4")
        assert list_changes(runner) == []
        change = runner.accept(wrong, by="Ann").change
        assert predictions(runner) != right
        undo(runner, change, "Bo")
        assert_same(predictions(runner), right)
        undoing, undone = list_changes(runner)
        assert (undoing.by, undoing.undoes, undone.by, undone.undone) == ("Bo", change, "Ann", True)
        assert undone.parts[0].values == [previewed]
        with pytest.raises(ClearwellError, match="has changed again since"):
            undo(runner, change, "Bo")


def test_undoing_inputs_typed_on_the_wrong_date_takes_their_prediction_away(tmp_path, model):
    rows = readings(FRAME[80:82])
    with live(tmp_path, model) as runner:
        change = runner.accept(rows[0] | {"time": rows[1]["time"]}, by="Ann").change
        assert len(predictions(runner)) == 1
        undo(runner, change, "Ann")
        assert (predictions(runner), len(predictions(runner, as_issued=True))) == ([], 1)
        runner.accept(rows, by="Ann")
        assert_same(predictions(runner), as_records(model.predict(FRAME[80:82])))


def test_a_dated_value_replaces_its_whole_day_and_a_withdrawal_can_be_undone(tmp_path, model):
    with live(tmp_path, model) as runner:
        runner.accept({"time": "2024-03-21T08:30", "values": {"y": 100}})
        dated = entering({"time": "2024-03-21", "values": {"y": 140}}, model)
        assert runner.change_together({runner: dated}, "Ann")[0] == 2
        assert runner.withdraw(*sampling_times("2024-03-21", model), by="Ann") == 1
        undo(runner, list_changes(runner)[0].id, "Ann")
        runner.wait_until_applied()
        assert runner.queries.results(0)["measured"].to_list() == [140]


def test_new_bounds_revise_the_newest_step_and_outlast_a_restart(tmp_path, model):
    with live(tmp_path, model) as runner:
        runner.accept(readings(FRAME[80:82]))
        runner.set_bounds(1000, 900)
        rows = predictions(runner)
    assert [row["limit"] for row in rows] == [150, 1000]
    assert rows[1]["chance_over_limit"] < 0.01 < 0.99 < rows[1]["chance_under_floor"]
    with Service(tmp_path) as service:
        assert service.find_runner("s").sensor.task.limit == 1000


@pytest.mark.parametrize("state", ["running", "stopped", "damaged"])
def test_a_changed_model_file_replaces_no_bound_that_was_set_on_the_page(tmp_path, model, caplog, state):
    def start_with_file(limit, floor):
        task = replace(model.task, limit=limit, floor=floor)
        replace(model, engine=replace(model.engine, task=task)).save(tmp_path / "s.cwm")
        with Service(tmp_path) as service:
            service.install_file(tmp_path / "s.cwm")
            task = service.find_runner("s").sensor.task
        return task.limit, task.floor

    with Service(tmp_path) as service:
        service.install("s", model).set_bounds(120, None)
        if state == "stopped":
            service.retire("s")
    if state == "damaged":
        rig.alter_database(tmp_path, "DELETE FROM checkpoints")
    assert start_with_file(160, 10) == (120, 10)
    assert "its limit stays as it was set on the page (120" in caplog.text
    with Service(tmp_path) as service:
        service.install("s", model)  # as the page does, once it has shown what would change
    assert start_with_file(170, 10) == (170, 10)


def test_a_stopped_sensor_stays_stopped_keeps_its_exports_and_can_be_started_or_deleted(tmp_path):
    rows = readings(later("cod", 20))
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.service.find_runner("cod").accept(rows[:19], by="Ann")
        client.predictions("cod")
        client.service.retire("cod")
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        service, day = client.service, {"since": "2025-01-07T22:00", "until": "2025-01-07"}
        assert (service.runners, service.stopped()) == ({}, ["cod"])
        for name in ("readings", "predictions"):
            lines = client.get(f"/api/sensors/cod/{name}.csv", params=day).text.splitlines()
            assert [line[11:16] for line in lines[1:]] == ["22:00", "23:00"]
        service.start("cod").accept(rows[19:])
        assert_same(client.predictions("cod"), expected("cod", 20))
        with pytest.raises(ClearwellError, match="Stop it first"):
            service.delete("cod")
        service.retire("cod")
        service.delete("cod")
        for table in ("sensors", "models", "readings", "issued", "changes", "changed_readings", "signals"):
            assert service.database.query(f"SELECT 1 FROM {table}") == []
