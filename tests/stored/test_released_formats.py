"""Files that a released format wrote, from simulated rows, still open whole. Never write them again."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import clearwell
from clearwell.report import sensor_report
from tests.live import rig

FORMATS = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdigit())


def contents(folder):
    rows = pl.read_csv(folder / "simulated-rows.csv", try_parse_dates=True)
    return rows, json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize(
    "path", [path for folder in FORMATS for path in sorted(folder.glob("*.cwm"))], ids=lambda path: path.name
)
def test_a_model_file_keeps_its_history_and_scores_and_goes_on(path):
    rows, expected = contents(path.parent)
    sensor = clearwell.load(path)
    assert sensor.engine.history[0].bins.measured.tolist() == rows["y"][:24].to_list()
    assert sensor.validations[0].scores.rmse == pytest.approx(expected[path.stem]["rmse"])
    assert "typically off by" in sensor_report(sensor, path.stem)
    predicted = sensor.update(rows[24:]).select("prediction", "lower", "upper")
    assert list(predicted.row(0)) == pytest.approx(expected[path.stem]["first"], rel=0.01)
    assert predicted["prediction"].count() == 10 * len(sensor.task.horizons)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_live_database_keeps_its_predictions_and_goes_on(folder, tmp_path):
    rows, expected = contents(folder)
    (tmp_path / "data").mkdir()
    shutil.copy(folder / "clearwell.db", tmp_path / "data")
    with rig.running(tmp_path, toml='data = "data"') as client:
        assert client.predictions("simulated") == expected["live"]
        client.send_to("simulated", rig.readings(rows[30:]))
        assert [row["measured"] for row in client.predictions("simulated")] == rows["y"][24:].to_list()
