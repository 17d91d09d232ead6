import re

import numpy as np
import polars as pl
import pytest

import clearwell
from clearwell.messages import format_number
from clearwell.report import charts, sensor_report
from tests.plants import plant


def test_the_verdict_comes_first_and_names_stay_text():
    names = {"y": "出水总氮 (mg/L)", "a": "<script>alert(1)</script>", "b": "$\\frac{$"}
    sensor = clearwell.fit(plant().rename(names), "出水总氮", limit=170)
    page = sensor_report(sensor, "<b>")
    error = format_number(sensor.validations[0].scores.mae)
    assert page.index(f"出水总氮 is typically off by {error} mg/L") < page.index("<svg")
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<b>|(src|href)=\"?http", page)
    for part in ("Largest relative error", "The inputs that matter", "carried the weight"):
        assert part in page


def test_a_search_shows_its_convergence_and_few_rows_prove_little():
    sensor = clearwell.fit(plant(24), "y", model="ga-svr", settings={"population": 10, "generations": 3})
    page = sensor_report(sensor, "few")
    assert "Convergence of the search" in page
    assert "Only 8 results could be tested, and so few prove little" in page


def test_beating_the_baselines_on_pure_noise_is_not_praised():
    sensor = clearwell.fit(plant(200).with_columns(y=plant(200, seed=1)["a"]), "y", model="linear")
    page = sensor_report(sensor, "noise")
    assert "follows hardly any of the variation" in page
    assert 'class="verdict good"' not in page


def test_each_input_is_shown_with_its_direction():
    sensor = clearwell.fit(plant(60).with_columns(b=100 - pl.col("b")), "y", model="linear")
    rows = re.findall(r"<td>([ab])</td>.*?(rises|falls)<", sensor_report(sensor, "s"), re.DOTALL)
    assert rows == [("a", "rises"), ("b", "falls")]


def test_a_sparkline_is_drawn_to_the_shared_scale():
    assert 'points="0.0,21.0 96.0,7.0"' in charts.sparkline(np.array([1.0, 3]), np.array([0.0, 5]), span=10)


def test_ten_years_of_hours_make_a_small_chart():
    values = np.random.default_rng(0).normal(size=87_600)
    assert (
        len(charts.trend(np.arange(87_600) * 3_600_000_000, values, values, values - 1, values + 1)) < 600_000
    )


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (0.05432, "0.0543"), (-18.24, "-18.2"), (26003.1, "26,003"), (np.nan, "–")]
)
def test_numbers_read_as_an_engineer_writes_them(value, text):
    assert format_number(value) == text
