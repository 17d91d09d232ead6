"""Notes only save time: a sensor that has them must say what one without them says."""

from dataclasses import replace

import polars as pl
import pytest

import clearwell
from clearwell.sensor.ensemble.notebook import Notes
from clearwell.sensor.features.view import AsOfView
from tests.plants import assert_same, plant

FRAME = plant(204, "1h")


@pytest.fixture(scope="module")
def running():
    sensor = clearwell.fit(FRAME[:198], "y", horizon="1h")
    for row in range(198, 201):
        sensor.update(FRAME[row])
    return sensor


def without_notes(sensor):
    models = tuple(replace(model, notes=Notes()) for model in sensor.engine.horizon_models)
    return replace(sensor, engine=replace(sensor.engine, horizon_models=models))


def test_a_step_makes_the_features_of_its_own_row_alone(running, monkeypatch):
    counts, rows = [], AsOfView.rows
    monkeypatch.setattr(AsOfView, "rows", lambda view, times: counts.append(len(times)) or rows(view, times))
    noted = running.predict(FRAME[201])
    assert counts == [1]
    assert_same(noted, without_notes(running).predict(FRAME[201]))
    assert max(counts) > 100


@pytest.mark.parametrize("row", [150, 195, 199])
def test_a_corrected_input_is_not_read_from_the_notes(running, row):
    """The first two are too old for their steps to be issued again."""
    correction = FRAME[row].select("time", pl.col("a") + 3)
    noted, fresh = replace(running), without_notes(running)
    noted.update(correction)
    fresh.update(correction)
    corrected = noted.predict(FRAME[201])
    assert_same(corrected, without_notes(fresh).predict(FRAME[201]))
    assert corrected["prediction"][0] != pytest.approx(running.predict(FRAME[201])["prediction"][0], rel=1e-6)
